// Steps in which an operator gained element types, or attributes that say how to convert between them.
#include <algorithm>

#include "analysis/basics.h"
#include "edits/model/opset/conversion.h"
#include "tensor/element_codec.h"

namespace onnxsmith::opset {
namespace {

bool IsHalf(const Conversion& c) { return c.InputType(0) == kFloat16 || c.InputType(0) == kBfloat16; }

bool IsOtherThanFloat32(const Conversion& c) { return c.InputType(0) != kFloat32; }

bool FloorsFloats(const Conversion& c) { return c.Int("fmod", 0) == 0 && IsFloat(c.KnownType(0)); }

// These attributes matter only for types that the older version lacks, which are refused.
void DropSaturate(const Conversion& c) { c.Drop("saturate"); }
void DropRoundMode(const Conversion& c) { c.Drop("round_mode"); }
void DropStashType(const Conversion& c) { c.Drop("stash_type"); }

void CastLikeToCast(const Conversion& c) {
  const ElementType type = c.KnownType(1);
  // ONNX Runtime cannot load a Cast from float16 to float16 beside its own inserted ones.
  c.subject().SetOpType(type == c.InputType(0) ? "Identity" : "Cast");
  if (c.node().Is("Cast")) c.Set(IntAttribute("to", type));
  c.ClearInput(1);
}

void RetypeExponent(const Conversion& c) {
  const ElementType type = c.InputType(0);
  const std::optional<Tensor> exponent = c.ConstantAt(1);
  if (!IsFloat(type) || !exponent || exponent->type() == type) return;
  const std::vector<double> numbers = exponent->Doubles();
  if (std::all_of(numbers.begin(), numbers.end(), [&](double number) { return RoundTo(type, number) == number; }))
    c.SetConstant(1, "exponent", Tensor::FromDoubles(type, exponent->shape(), numbers));
}

void WidenIndices(const Conversion& c) {
  if (c.InputType(1) != kInt64)
    c.SetInput(1, &c.AddBefore({"Cast", {c.node().input(1)}, {IntAttribute("to", kInt64)}}));
}

bool TakesMean(const Conversion& c) { return c.String("reduction") == "mean"; }

// From opset 28 a shift by the type's width or more gives 0; before, it is undefined.
void ZeroLongShifts(const Conversion& c) {
  const ElementType type = c.KnownType(1);
  const int bits = TraitsOf(type).bits;
  if (const auto amounts = c.ConstantAt(1)) {
    const std::vector<double> numbers = amounts->Doubles();
    if (std::all_of(numbers.begin(), numbers.end(), [&](double amount) { return amount < bits; })) return;
  }
  Value& is_short = c.AddBefore({"Less", {c.node().input(1), &c.Constant("width", Tensor::Scalar(type, bits))}});
  c.AddAfter({"Mul", {&c.AddBefore({"Cast", {&is_short}, {IntAttribute("to", type)}})}});
}

void RequireOneScale(const Conversion& c) {
  c.Require(c.InputRank(1) == 0 || c.InputSize(1, 0) == 1, "it has one scale for the whole tensor before opset 13");
  c.Drop("axis");
}

// Before opset 21, only the zero point says which type to make.
void OutputTypeToZeroPoint(const Conversion& c) {
  const ElementType type = KnownElementType(c.Int("output_dtype", 0));
  if (type != kUndefined && type != kUint8 && !c.Has(2) && c.Int("block_size", 0) == 0) {
    const auto shape = c.InputDims(1) ? ConstantsOf(*c.InputDims(1)) : std::nullopt;
    c.Require(shape && shape->size() < 2, "it needs a zero point there, and the shape of its scale is not known");
    c.SetConstant(2, "zero_point", ZeroTensor(type, *shape));
  }
  c.Drop("output_dtype");
}

void DropTypeOfScale(const Conversion& c) {
  const std::string_view name = c.node().Is("QuantizeLinear") ? "precision" : "output_dtype";
  if (c.Int(name, 0) == c.InputType(1)) c.Drop(name);
}

}  // namespace

std::vector<Step> TypeSteps() {
  return {
      {{"Pow"}, 12, nullptr, RetypeExponent},
      {{"QuantizeLinear", "DequantizeLinear"}, 13, nullptr, RequireOneScale},
      {{"CastLike"}, 15, nullptr, CastLikeToCast},
      {{"Cast", "CastLike", "QuantizeLinear"}, 19, nullptr, DropSaturate},
      {{"QuantizeLinear"}, 21, nullptr, OutputTypeToZeroPoint},
      {{"QuantizeLinear", "DequantizeLinear"}, 23, nullptr, DropTypeOfScale},
      {{"Cast", "CastLike"}, 24, nullptr, DropRoundMode},
      {{"Range"}, 27, nullptr, DropStashType, IsHalf},
      {{"BitShift"}, 28, nullptr, ZeroLongShifts},
      {{"Celu"}, 28, nullptr, nullptr, IsOtherThanFloat32},
      {{"Mod"}, 28, nullptr, nullptr, FloorsFloats},
      {{"GatherND"}, 29, nullptr, WidenIndices},
      {{"ScatterElements"}, 29, nullptr, nullptr, TakesMean},
      {{"ScatterND"}, 29, nullptr, WidenIndices, TakesMean},
  };
}

}  // namespace onnxsmith::opset
