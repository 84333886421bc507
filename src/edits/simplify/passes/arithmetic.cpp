// Before, and after:
//   (x * a) / b and the like, if a or b is a power of two    x * (a / b), or x / (b / a)
//   (x + a) - b and the like, for integers                   x + (a - b)
//   Not(Not(x)), Neg(Neg(x))                                 x
//   Relu(Relu(x)), and other such repeats                    Relu(x)
// Nothing else is regrouped, as it would round differently: 27 * 7 / 3 is 63, and 27 * (7 / 3) is less.
#include <cmath>

#include "edits/simplify/pass.h"
#include "rules/pattern.h"

namespace onnxsmith::simplify {
namespace {

// Data times, over, plus or minus a scalar.
struct ScalarStep {
  Value* data;
  double number;
  bool inverse;
};

std::optional<ScalarStep> ScalarStepOf(const Node& node) {
  const auto operand = SplitOffConstant(node);
  const bool inverse = IsOneOf(node, "Div Sub");
  if (!operand || operand->constant.rank() != 0 || (inverse && operand->index == 0)) return std::nullopt;
  const auto number = UniformNumber(node.input(operand->index));
  // Extreme numbers are there to overflow, to underflow or to avoid it.
  if (!number || !(std::abs(*number) < 1e9 && std::abs(*number) > 1e-9)) return std::nullopt;
  return ScalarStep{operand->data, *number, inverse};
}

bool IsPowerOfTwo(double number) {
  int exponent = 0;
  return std::abs(std::frexp(number, &exponent)) == 0.5;
}

bool MergeScalarSteps(Node& node, Rewriter& rewriter) {
  const bool multiplies = IsOneOf(node, "Mul Div");
  Node* first = PrivateProducerOf(node.input(IsConstant(node.input(0)) ? 1 : 0));
  if (first == nullptr || !(multiplies ? IsOneOf(*first, "Mul Div") : IsOneOf(*first, "Add Sub"))) return false;
  const ElementType type = rewriter.TypeOf(node.output());
  if (multiplies ? type != kFloat32 && type != kFloat64 : type != kInt64 && type != kInt32) return false;
  const auto inner = ScalarStepOf(*first);
  const auto outer = ScalarStepOf(node);
  if (!inner || !outer || EndsGelu(*first, rewriter)) return false;
  // The step that rounds keeps its operator, and takes in the one that does not.
  const bool keeps_inner = IsPowerOfTwo(outer->number);
  if (multiplies && !keeps_inner && !IsPowerOfTwo(inner->number)) return false;
  const ScalarStep& kept = keeps_inner ? *inner : *outer;
  const double number = rules::Combined(!multiplies, kept.number, (keeps_inner ? outer : inner)->number,
                                        inner->inverse != outer->inverse);
  const std::string op_type = keeps_inner ? first->op_type() : node.op_type();
  rewriter.Rewrite(node, op_type, {inner->data, &rewriter.NewConstant(node, "operand", Tensor::Scalar(type, number))});
  return true;
}

bool CancelInvolution(Node& node, Rewriter& rewriter) {
  const Node* first = ProducerOf(node.input(0), node.op_type());
  return first != nullptr && rewriter.Forward(node, *first->input(0));
}

bool DropRepeat(Node& node, Rewriter& rewriter) {
  return ProducerOf(node.input(0), node.op_type()) != nullptr && rewriter.Forward(node, *node.input(0));
}

}  // namespace

Pass ArithmeticPass() {
  return {"arithmetic",
          {
              {{"Add", "Sub", "Mul", "Div"}, MergeScalarSteps},
              {.apply = CancelInvolution, .traits = trait::kInvolution},
              {.apply = DropRepeat, .traits = trait::kIdempotent},
          }};
}

}  // namespace onnxsmith::simplify
