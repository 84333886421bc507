#pragma once

#include <onnx/onnx_pb.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace onnxsmith {

using ElementType = onnx::TensorProto::DataType;

inline constexpr ElementType kUndefined = onnx::TensorProto::UNDEFINED;
inline constexpr ElementType kFloat16 = onnx::TensorProto::FLOAT16;
inline constexpr ElementType kBfloat16 = onnx::TensorProto::BFLOAT16;
inline constexpr ElementType kFloat32 = onnx::TensorProto::FLOAT;
inline constexpr ElementType kFloat64 = onnx::TensorProto::DOUBLE;
inline constexpr ElementType kInt8 = onnx::TensorProto::INT8;
inline constexpr ElementType kUint8 = onnx::TensorProto::UINT8;
inline constexpr ElementType kInt32 = onnx::TensorProto::INT32;
inline constexpr ElementType kInt64 = onnx::TensorProto::INT64;
inline constexpr ElementType kUint64 = onnx::TensorProto::UINT64;
inline constexpr ElementType kBool = onnx::TensorProto::BOOL;
inline constexpr ElementType kString = onnx::TensorProto::STRING;

enum class ElementClass { kUnknown, kFloat, kSigned, kUnsigned, kBool, kComplex, kString };

struct ElementTraits {
  ElementType type;
  std::string_view name;  // As NumPy and ml_dtypes spell it: "float32", "float8_e4m3fn".
  ElementClass kind;
  int bits;  // 0 for strings and unknown types.
};

// A number that ONNX does not define has the traits of kUndefined.
const ElementTraits& TraitsOf(ElementType type);
std::span<const ElementTraits> AllElementTypes();

inline ElementType ToElementType(int64_t number) { return static_cast<ElementType>(number); }
inline std::string_view NameOf(ElementType type) { return TraitsOf(type).name; }
inline bool IsFloat(ElementType type) { return TraitsOf(type).kind == ElementClass::kFloat; }
inline bool IsComplex(ElementType type) { return TraitsOf(type).kind == ElementClass::kComplex; }
inline bool IsInteger(ElementType type) {
  return TraitsOf(type).kind == ElementClass::kSigned || TraitsOf(type).kind == ElementClass::kUnsigned;
}

// Takes NumPy's, ONNX's and PyTorch's spellings in any case: "float32", "FLOAT", "fp16", "np.int64", "half".
ElementType ParseElementType(std::string_view text);

// The length of `count` elements in raw_data. Types of under 8 bits are packed, low bits first.
uint64_t PackedSize(ElementType type, uint64_t count);

// The first IR version that has this type.
int64_t MinimumIrVersion(ElementType type);

}  // namespace onnxsmith
