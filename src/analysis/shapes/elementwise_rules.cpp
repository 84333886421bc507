// Operators that work element by element, and the arithmetic that they do on traced contents.
#include "analysis/basics.h"
#include "analysis/shapes/rules.h"

namespace onnxsmith {
namespace {

using MaybeDim = std::optional<Dim>;

MaybeDim TruthOfLess(const Dim& left, const Dim& right) {
  if (left.constant() && right.constant()) return Dim(left.constant() < right.constant() ? 1 : 0);
  if ((right - left - 1).IsNonNegative()) return Dim(1);
  if ((left - right).IsNonNegative()) return Dim(0);
  return std::nullopt;
}

MaybeDim TruthOfEqual(const Dim& left, const Dim& right) {
  if (left == right) return Dim(1);
  // This settles the comparison of each size with -1 that PyTorch puts before an Expand.
  if (TruthOfLess(left, right) == Dim(1) || TruthOfLess(right, left) == Dim(1)) return Dim(0);
  return std::nullopt;
}

MaybeDim NegatedTruth(const MaybeDim& truth) { return truth ? MaybeDim(Dim(1) - *truth) : std::nullopt; }

MaybeDim QuotientOfElements(const Dim& left, const Dim& right, bool integers) {
  if (auto exact = DivideExactly(left, right)) return exact;
  if (!integers || right == 0 || !right.LooksLikeSize()) return std::nullopt;
  if (left.LooksLikeSize()) return FloorDivide(left, right);
  // Div cuts toward zero.
  if ((Dim(0) - left).IsNonNegative()) return Dim(0) - FloorDivide(Dim(0) - left, right);
  return std::nullopt;
}

MaybeDim CombineElements(const Inference& node, const Dim& left, const Dim& right) {
  const std::string& op = node.node().op_type();
  if (op == "Add" || op == "Sum") return left + right;
  if (op == "Sub") return left - right;
  if (op == "Mul" || op == "And") return left * right;
  if (op == "Or") return left + right - left * right;
  if (op == "Div") return QuotientOfElements(left, right, IsInteger(node.In(0).type));
  if (op == "Min") return Min(left, right);
  if (op == "Max") return Max(left, right);
  if (op == "Equal") return TruthOfEqual(left, right);
  if (op == "Less") return TruthOfLess(left, right);
  if (op == "Greater") return TruthOfLess(right, left);
  if (op == "LessOrEqual") return NegatedTruth(TruthOfLess(right, left));
  if (op == "GreaterOrEqual") return NegatedTruth(TruthOfLess(left, right));
  if (op == "Mod" && right != 0 && right.LooksLikeSize() && (node.Int("fmod", 0) == 0 || left.LooksLikeSize())) {
    return left - right * FloorDivide(left, right);
  }
  return std::nullopt;
}

// Sums, products, quotients and extremes of sizes are sizes, whatever constant term they come to have.
MaybeDim CombineSizes(const Inference& node, const Dim& left, const Dim& right) {
  MaybeDim result = CombineElements(node, left, right);
  if (!result || result->constant() || node.node().Is("Sub") || !left.LooksLikeSize() || !right.LooksLikeSize())
    return result;
  const bool shrinks = node.node().Is("Div") || node.node().Is("Mod");
  return result->AtLeast(!shrinks && (left - 1).LooksLikeSize() && (right - 1).LooksLikeSize() ? 1 : 0);
}

// An element that is not traced leaves the others known. With floats it may be a fraction, so nothing stays known.
void SetTracedElements(Inference& node, const std::function<MaybeDim(const Shape&)>& element) {
  bool complete = true;
  FillContents(node.Out(), [&](const Shape& position) {
    const MaybeDim result = element(position);
    complete = complete && result;
    return result ? *result : Dim::UnknownNumber();
  });
  if (!complete && IsFloat(node.Out().type)) node.Out().contents.reset();
}

// Gives whether every input has contents.
bool InferBroadcastShape(Inference& node) {
  if (node.opset() < 7 && node.Int("broadcast", 0) != 0) {
    InferSameShape(node);
    return false;
  }
  Dims dims;
  bool traced = node.input_count() > 0;
  for (size_t i = 0; i < node.input_count(); ++i) {
    const Dims* operand = node.DimsIn(i);
    if (operand == nullptr) return false;
    dims = i == 0 ? *operand : node.BroadcastDims(dims, *operand);
    traced = traced && node.In(i).contents;
  }
  node.Out().dims = std::move(dims);
  return traced;
}

void InferWhere(Inference& node) {
  node.Out().type = node.In(1).type != kUndefined ? node.In(1).type : node.In(2).type;
  if (!InferBroadcastShape(node)) return;
  SetTracedElements(node, [&node](const Shape& position) -> MaybeDim {
    const Dim yes = ElementAt(node.In(1), position);
    const Dim no = ElementAt(node.In(2), position);
    const auto condition = ElementAt(node.In(0), position).constant();
    if (!condition && yes != no) return std::nullopt;
    return condition == 0 ? no : yes;
  });
}

void InferTracedUnary(Inference& node) {
  InferSameShape(node);
  if (!node.In(0).contents) return;
  SetTracedElements(node, [&node](const Shape& position) -> MaybeDim {
    Dim element = ElementAt(node.In(0), position);
    if (node.node().Is("Neg")) return Dim(0) - element;
    if (node.node().Is("Not")) return Dim(1) - element;
    if (node.node().Is("Abs")) return Max(element, Dim(0) - element);
    if (node.node().Is("Relu")) return Max(element, 0);
    return element;
  });
}

void InferCast(Inference& node) {
  InferSameShape(node);
  const ElementType type = node.node().Is("Cast") ? KnownElementType(node.Int("to", 0)) : node.In(1).type;
  node.Out().type = type;
  if (!node.In(0).contents) return;
  SetTracedElements(node, [&](const Shape& position) {
    const Dim element = ElementAt(node.In(0), position);
    return type == kBool && node.In(0).type != kBool ? NegatedTruth(TruthOfEqual(element, 0)) : element;
  });
}

void InferDropout(Inference& node) {
  InferSameShape(node);
  node.Out(1).dims = node.In(0).dims;
  if (node.opset() >= 10) node.Out(1).type = kBool;
}

void InferPRelu(Inference& node) {
  InferSameShape(node);
  if (node.opset() >= 7 && node.DimsIn(0) != nullptr && node.DimsIn(1) != nullptr) {
    node.BroadcastDims(*node.DimsIn(0), *node.DimsIn(1));
  }
}

// Scales along an axis pin that axis.
void InferScaledShape(Inference& node) {
  InferSameShape(node);
  const Dims* data = node.DimsIn(0);
  const Dims* scale = node.DimsIn(1);
  if (data == nullptr || scale == nullptr || scale->size() != 1 || node.Int("block_size", 0) != 0) return;
  const Dim& count = scale->front();
  if (count.constant().value_or(1) != 1) node.Unify((*data)[NormalAxis(node.Int("axis", 1), data->size())], count);
}

constexpr ShapeRule kElementwiseRules[] = {
    {"Where", InferWhere},        {"Neg Not Abs Relu Floor Ceil Round", InferTracedUnary},
    {"Cast CastLike", InferCast}, {"Dropout", InferDropout},
    {"PRelu", InferPRelu},        {"Identity", [](Inference& node) { node.Out() = node.In(0); }},
};

}  // namespace

void InferSameShape(Inference& node) {
  node.Out().dims = node.In(0).dims;
  // Operands such as Clip's bounds are scalars, and do not broadcast.
  if (!HasTrait(node.node(), trait::kUnary) || *OperatorOf(node.node())->operands == '\0') return;
  for (size_t i = 1; i < node.input_count(); ++i) {
    for (const Dim& dim : node.In(i).dims.value_or(Dims())) node.Unify(dim, 1);
  }
}

void InferArithmetic(Inference& node) {
  if (node.Out().type == kUndefined && !node.node().Is("Pow")) node.Out().type = node.In(1).type;
  if (!InferBroadcastShape(node)) return;
  SetTracedElements(node, [&node](const Shape& position) {
    MaybeDim result = ElementAt(node.In(0), position);
    for (size_t i = 1; result && i < node.input_count(); ++i) {
      result = CombineSizes(node, *result, ElementAt(node.In(i), position));
    }
    return result;
  });
}

void InferQuantize(Inference& node) {
  const ElementType chosen = KnownElementType(node.Int("output_dtype", kUint8));
  node.Out().type = node.Has(2) ? node.In(2).type : chosen == kUndefined ? kUint8 : chosen;
  InferScaledShape(node);
}

void InferDequantize(Inference& node) {
  const ElementType chosen = KnownElementType(node.Int("output_dtype", 0));
  node.Out().type = chosen != kUndefined ? chosen : node.In(1).type;
  InferScaledShape(node);
}

std::span<const ShapeRule> ElementwiseRules() { return kElementwiseRules; }

}  // namespace onnxsmith
