// Before: (x - mean(x)) / sqrt(mean((x - mean(x))^2) + epsilon) over the last axes, then perhaps a scale and a bias.
// After: LayerNormalization, from opset 17. The sizes of those axes must be known.
#include <algorithm>

#include "edits/simplify/pass.h"
#include "graph/constants.h"
#include "operators/operands.h"

namespace onnxsmith::simplify {
namespace {

constexpr uint64_t kMostNormalizedElements = uint64_t{1} << 16;

// How many of the last axes a ReduceMean covers, keeping them; 0 if it does anything else.
size_t TrailingAxesOfMean(const Node* mean, size_t rank) {
  if (mean == nullptr || mean->Int("keepdims", 1) == 0) return 0;
  const auto axes = NormalizedAxes(Operands(*mean).ConstantList("axes"), rank);
  if (!axes || axes->empty()) return 0;
  return static_cast<size_t>(*std::min_element(axes->begin(), axes->end())) == rank - axes->size() ? axes->size() : 0;
}

std::optional<double> ScalarOperand(const Node& node, const ConstantOperand& operand, size_t rank) {
  const bool is_scalar = operand.constant.element_count() == 1 && operand.constant.rank() <= rank;
  return is_scalar ? UniformNumber(node.input(operand.index)) : std::nullopt;
}

bool IsSquareOf(const Value* square, const Value* value, size_t rank) {
  if (const Node* mul = ProducerOf(square, "Mul")) return mul->input(0) == value && mul->input(1) == value;
  const Node* pow = ProducerOf(square, "Pow");
  const auto exponent = pow != nullptr && pow->input(0) == value ? SplitOffConstant(*pow) : std::nullopt;
  return exponent && ScalarOperand(*pow, *exponent, rank) == 2;
}

bool FuseNormalization(Node& node, const Value* centred, const Value* deviation, Rewriter& rewriter) {
  const Node* sub = ProducerOf(centred, "Sub");
  const Node* sqrt = PrivateProducerOf(deviation, "Sqrt");
  const Node* add = sqrt != nullptr ? PrivateProducerOf(sqrt->input(0), "Add") : nullptr;
  if (sub == nullptr || add == nullptr) return false;
  Value* x = sub->input(0);
  const auto dims = rewriter.DimsOf(x);
  const auto operand = SplitOffConstant(*add);
  if (!dims || !operand) return false;
  const Node* mean = ProducerOf(sub->input(1), "ReduceMean");
  const Node* variance = PrivateProducerOf(operand->data, "ReduceMean");
  const size_t axes = TrailingAxesOfMean(mean, dims->size());
  const auto epsilon = ScalarOperand(*add, *operand, dims->size());
  if (!epsilon || axes == 0 || axes != TrailingAxesOfMean(variance, dims->size()) || mean->input(0) != x ||
      !IsSquareOf(variance->input(0), centred, dims->size())) {
    return false;
  }
  Shape shape;
  for (size_t axis = dims->size() - axes; axis < dims->size(); ++axis)
    shape.push_back((*dims)[axis].constant().value_or(0));
  const uint64_t count = ElementCount(shape);
  const ElementType type = operand->constant.type();
  if (count == 0 || count > kMostNormalizedElements || (type != kFloat32 && type != kFloat16)) return false;
  const Tensor ones = Tensor::FromDoubles(type, shape, std::vector<double>(static_cast<size_t>(count), 1));
  rewriter.Rewrite(
      node, "LayerNormalization", {x, &rewriter.NewConstant(node, "scale", ones)},
      {IntAttribute("axis", -static_cast<int64_t>(axes)), FloatAttribute("epsilon", static_cast<float>(*epsilon))});
  return true;
}

bool FuseQuotient(Node& node, Rewriter& rewriter) {
  return FuseNormalization(node, node.input(0), node.input(1), rewriter);
}

bool FuseProductWithReciprocal(Node& node, Rewriter& rewriter) {
  for (const size_t index : {size_t{0}, size_t{1}}) {
    const Node* reciprocal = PrivateProducerOf(node.input(index), "Reciprocal");
    if (reciprocal != nullptr && FuseNormalization(node, node.input(1 - index), reciprocal->input(0), rewriter))
      return true;
  }
  return false;
}

bool FuseScaleOrBias(Node& node, Rewriter& rewriter) {
  const auto operand = SplitOffConstant(node);
  Node* norm = operand ? PrivateProducerOf(operand->data, "LayerNormalization") : nullptr;
  const auto scale = norm != nullptr && norm->input(2) == nullptr ? DenseConstant(norm->input(1)) : std::nullopt;
  if (!operand || !scale || scale->type() != operand->constant.type()) return false;
  Shape shape = operand->constant.shape();
  if (!rewriter.BroadcastsInto(shape, operand->data)) return false;
  while (shape.size() > scale->rank() && shape[0] == 1) shape.erase(shape.begin());
  if (shape != scale->shape() || (node.Is("Mul") && UniformNumber(norm->input(1)) != 1)) return false;
  const size_t slot = node.Is("Mul") ? 1 : 2;
  if (shape == operand->constant.shape() && IsAvailableAt(*node.input(operand->index), *norm)) {
    rewriter.SetInput(*norm, slot, *node.input(operand->index));
  } else {
    rewriter.SetConstant(*norm, slot, operand->constant.WithShape(shape), node.Is("Mul") ? "scale" : "bias");
  }
  rewriter.Absorb(*norm, node);
  return true;
}

}  // namespace

Pass LayerNormPass() {
  return {
      "layerNorm",
      {{{"Div"}, FuseQuotient, 17}, {{"Mul"}, FuseProductWithReciprocal, 17}, {{"Mul", "Add"}, FuseScaleOrBias, 17}}};
}

}  // namespace onnxsmith::simplify
