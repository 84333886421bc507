// What quantization-aware training and weight compression leave in a float graph. Both become float arithmetic.
#include <algorithm>
#include <cmath>

#include "tensorflow/mapping.h"

namespace onnxsmith::tensorflow {
namespace {

Operand MapFakeQuant(Builder& b, Site& node) {
  const auto bound = [&](size_t index, std::string_view name, float fallback) {
    if (node.def.op() != "FakeQuantWithMinMaxArgs") return b.Require(node.Plain(index), "range");
    return Tensor::Scalar(kFloat32, FloatAttr(node.def, name, fallback));
  };
  const Tensor minimum = bound(1, "min", -6);
  std::vector<double> lows = minimum.Doubles();
  std::vector<double> highs = bound(2, "max", 6).Doubles();
  const int64_t bits = IntAttr(node.def, "num_bits", 8);
  if (bits < 2 || bits > 16 || lows.size() != highs.size()) Refuse(Code::kBadModel, "Its range is malformed.");
  const float first = BoolAttr(node.def, "narrow_range") ? 1 : 0;
  const auto last = static_cast<float>((1 << bits) - 1);
  // The range is nudged until zero is one of its steps. In float, as TensorFlow does it, since a rounding decides.
  std::vector<double> steps;
  for (size_t i = 0; i < lows.size(); ++i) {
    const auto low = static_cast<float>(lows[i]);
    const float step = (static_cast<float>(highs[i]) - low) / (last - first);
    const float zero = step > 0 ? std::round(std::clamp(first - low / step, first, last)) : first;
    lows[i] = (first - zero) * step;
    highs[i] = (last - zero) * step;
    steps.push_back(step > 0 ? step : 1);
  }
  const auto constant = [&](const std::vector<double>& numbers) {
    return b.Constant(Tensor::FromDoubles(kFloat32, minimum.shape(), numbers));
  };
  return Formula(b, "Add(Mul(Floor(Add(Mul(Sub(Max(Min(x,z),y),y),Reciprocal(w)),0.5)),w),y)",
                 {node.input(0), constant(lows), constant(highs), constant(steps)});
}

Operand MapDequantize(Builder& b, Site& node) {
  const Operand& x = node.input(0);
  const ElementTraits& traits = TraitsOf(b.TypeOf(x.value));
  const std::string& mode = Attr(node.def, "mode").s();
  if (IntAttr(node.def, "axis", -1) != -1 || traits.bits > 16 || mode == "SCALED") {
    Refuse(Code::kUnsupported, "Only one range for 8 or 16 bits, in the mode MIN_FIRST or MIN_COMBINED, is supported.");
  }
  Value* codes = b.Cast(x.value, kFloat32);
  const double levels = std::ldexp(1.0, traits.bits);
  if (traits.kind == ElementClass::kSigned) codes = b.Op("Add", {codes, b.ScalarLike(codes, levels / 2)});
  const Operand step = Formula(b, "Div(Sub(y,x),z)", {node.input(1), node.input(2), b.ScalarLike(codes, levels - 1)});
  Operand low = node.input(1);
  // MIN_FIRST rounds the minimum to a whole number of steps, with halves away from zero.
  if (mode == "MIN_FIRST") {
    low = Formula(b, "Where(Equal(y,0),x,Mul(Mul(Sign(x),Floor(Add(Abs(Div(x,y)),0.5))),y))", {low, step});
  }
  const Operand y = Formula(b, "Add(Mul(x,y),z)", {{codes, x.order}, step, low});
  return {b.Cast(y.value, TypeAttr(node.def, "dtype", kFloat32)), y.order};
}

constexpr Mapping kQuantization[] = {
    {"FakeQuantWithMinMaxArgs FakeQuantWithMinMaxVars FakeQuantWithMinMaxVarsPerChannel", MapFakeQuant},
    {"Dequantize", MapDequantize},
};

}  // namespace

std::span<const Mapping> QuantizationMappings() { return kQuantization; }

}  // namespace onnxsmith::tensorflow
