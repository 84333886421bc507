#include "tensor/element_type.h"

#include <array>
#include <utility>
#include <vector>

#include "support/error.h"

namespace onnxsmith {
namespace {

using Proto = onnx::TensorProto;

// Indexed by the type's number.
constexpr auto kTraits = std::to_array<ElementTraits>({
    {kUndefined, "undefined", ElementClass::kUnknown, 0},
    {kFloat32, "float32", ElementClass::kFloat, 32},
    {kUint8, "uint8", ElementClass::kUnsigned, 8},
    {kInt8, "int8", ElementClass::kSigned, 8},
    {Proto::UINT16, "uint16", ElementClass::kUnsigned, 16},
    {Proto::INT16, "int16", ElementClass::kSigned, 16},
    {kInt32, "int32", ElementClass::kSigned, 32},
    {kInt64, "int64", ElementClass::kSigned, 64},
    {kString, "string", ElementClass::kString, 0},
    {kBool, "bool", ElementClass::kBool, 8},
    {kFloat16, "float16", ElementClass::kFloat, 16},
    {kFloat64, "float64", ElementClass::kFloat, 64},
    {Proto::UINT32, "uint32", ElementClass::kUnsigned, 32},
    {kUint64, "uint64", ElementClass::kUnsigned, 64},
    {Proto::COMPLEX64, "complex64", ElementClass::kComplex, 64},
    {Proto::COMPLEX128, "complex128", ElementClass::kComplex, 128},
    {kBfloat16, "bfloat16", ElementClass::kFloat, 16},
    {Proto::FLOAT8E4M3FN, "float8_e4m3fn", ElementClass::kFloat, 8},
    {Proto::FLOAT8E4M3FNUZ, "float8_e4m3fnuz", ElementClass::kFloat, 8},
    {Proto::FLOAT8E5M2, "float8_e5m2", ElementClass::kFloat, 8},
    {Proto::FLOAT8E5M2FNUZ, "float8_e5m2fnuz", ElementClass::kFloat, 8},
    {Proto::UINT4, "uint4", ElementClass::kUnsigned, 4},
    {Proto::INT4, "int4", ElementClass::kSigned, 4},
    {Proto::FLOAT4E2M1, "float4_e2m1fn", ElementClass::kFloat, 4},
    {Proto::FLOAT8E8M0, "float8_e8m0fnu", ElementClass::kFloat, 8},
    {Proto::UINT2, "uint2", ElementClass::kUnsigned, 2},
    {Proto::INT2, "int2", ElementClass::kSigned, 2},
    {Proto::FLOAT6E2M3, "float6_e2m3fn", ElementClass::kFloat, 6},
    {Proto::FLOAT6E3M2, "float6_e3m2fn", ElementClass::kFloat, 6},
});
static_assert(kTraits.size() == Proto::DataType_ARRAYSIZE);

// ONNX's own names (FLOAT, DOUBLE) are matched apart from these.
constexpr auto kTypeAliases = std::to_array<std::pair<std::string_view, ElementType>>({
    {"fp32", kFloat32},
    {"f32", kFloat32},
    {"fp16", kFloat16},
    {"f16", kFloat16},
    {"half", kFloat16},
    {"bf16", kBfloat16},
    {"fp64", kFloat64},
    {"f64", kFloat64},
    {"long", kInt64},
    {"str", kString},
    {"boolean", kBool},
});

}  // namespace

const ElementTraits& TraitsOf(ElementType type) {
  const auto index = static_cast<size_t>(type);
  return kTraits[index < kTraits.size() ? index : 0];
}

std::span<const ElementTraits> AllElementTypes() { return std::span(kTraits).subspan(1); }

ElementType ParseElementType(std::string_view text) {
  std::string name = Lowercase(Trim(text));
  if (name.starts_with("tensor(") && name.ends_with(')')) name = name.substr(7, name.size() - 8);
  name.erase(0, name.rfind('.') + 1);
  std::vector<std::string> known;
  for (const ElementTraits& traits : AllElementTypes()) {
    if (name == traits.name || name == Lowercase(Proto::DataType_Name(traits.type))) return traits.type;
    known.emplace_back(traits.name);
  }
  for (const auto& [alias, type] : kTypeAliases) {
    if (name == alias) return type;
  }
  Refuse(Code::kBadValue, Quoted(text), " is not an element type.", Suggestion(name, known), " The types are ",
         Join(known), ".");
}

uint64_t PackedSize(ElementType type, uint64_t count) {
  const auto bits = static_cast<uint64_t>(TraitsOf(type).bits);
  return bits >= 8 ? count * (bits / 8) : (count * bits + 7) / 8;
}

int64_t MinimumIrVersion(ElementType type) {
  if (type >= Proto::FLOAT6E2M3) return 14;
  if (type >= Proto::UINT2) return 13;
  if (type >= Proto::FLOAT8E8M0) return 12;
  if (type >= Proto::FLOAT4E2M1) return 11;
  if (type >= Proto::UINT4) return 10;
  if (type >= Proto::FLOAT8E4M3FN) return 9;
  return type == kBfloat16 ? 4 : 1;
}

}  // namespace onnxsmith
