// Before, and after:
//   (x * a) / b and the like, with scalar constants    x * (a / b)
//   (x + a) - b and the like, for integers             x + (a - b)
//   Not(Not(x)), Neg(Neg(x))                           x
//   Relu(Relu(x)), and other such repeats              Relu(x)
//   Where(Not(c), x, y)                                Where(c, y, x)
// Sums of floats are not regrouped: models add and subtract a large number in order to round.
#include <cmath>

#include "edits/simplify/pass.h"

namespace onnxsmith::simplify {
namespace {

// The scalar that the node multiplies its data by, or adds to it.
std::optional<double> ScalarStep(const Node& node, const std::optional<ConstantOperand>& operand) {
  if (!operand || operand->constant.rank() != 0) return std::nullopt;
  const bool inverts = IsAnyOf(node, {"Div", "Sub"});
  const auto number = UniformNumber(node.input(operand->index));
  if (!number || (inverts && operand->index == 0)) return std::nullopt;
  return node.Is("Div") ? 1 / *number : node.Is("Sub") ? -*number : *number;
}

bool MergeScalarSteps(Node& node, Rewriter& rewriter) {
  const bool multiplies = IsAnyOf(node, {"Mul", "Div"});
  const auto outer = SplitOffConstant(node);
  const Node* first = outer ? PrivateProducerOf(outer->data) : nullptr;
  if (!outer || first == nullptr || !(multiplies ? IsAnyOf(*first, {"Mul", "Div"}) : IsAnyOf(*first, {"Add", "Sub"}))) {
    return false;
  }
  const ElementType type = outer->constant.type();
  if (multiplies ? type != kFloat32 && type != kFloat64 : type != kInt64 && type != kInt32) return false;
  const auto inner = SplitOffConstant(*first);
  const auto a = ScalarStep(*first, inner);
  const auto b = ScalarStep(node, outer);
  // Extreme factors are there to overflow, to underflow or to avoid it.
  const auto is_moderate = [&](double step) { return std::abs(step) < 1e9 && (!multiplies || std::abs(step) > 1e-9); };
  if (!inner || !a || !b || !is_moderate(*a) || !is_moderate(*b)) return false;
  Value& constant = rewriter.NewConstant(node, "operand", Tensor::Scalar(type, multiplies ? *a * *b : *a + *b));
  rewriter.Rewrite(node, multiplies ? "Mul" : "Add", {inner->data, &constant});
  return true;
}

bool CancelInvolution(Node& node, Rewriter& rewriter) {
  const Node* first = ProducerOf(node.input(0), node.op_type());
  return first != nullptr && rewriter.Forward(node, *first->input(0));
}

bool DropRepeat(Node& node, Rewriter& rewriter) {
  return ProducerOf(node.input(0), node.op_type()) != nullptr && rewriter.Forward(node, *node.input(0));
}

bool SwapNegatedWhere(Node& node, Rewriter& rewriter) {
  const Node* negation = ProducerOf(node.input(0), "Not");
  if (negation == nullptr) return false;
  rewriter.Rewrite(node, "Where", {negation->input(0), node.input(2), node.input(1)});
  return true;
}

}  // namespace

Pass ArithmeticPass() {
  return {"arithmetic",
          {
              {{"Add", "Sub", "Mul", "Div"}, MergeScalarSteps},
              {{"Not", "Neg"}, CancelInvolution},
              {{"Relu", "Abs", "Floor", "Ceil", "Round", "Sign"}, DropRepeat},
              {{"Where"}, SwapNegatedWhere},
          }};
}

}  // namespace onnxsmith::simplify
