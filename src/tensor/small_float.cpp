#include "tensor/small_float.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace onnxsmith {
namespace {

struct FloatFormat {
  int mantissa_bits;
  int bias;
  uint32_t sign;
  uint32_t largest;   // The bits of the largest finite number.
  uint32_t nan;       // Where this is the sign bit alone, there is no negative zero.
  uint32_t infinity;  // 0 if there is none.
};

FloatFormat FormatOf(ElementType type) {
  switch (type) {
    case kFloat16:
      return {10, 15, 0x8000, 0x7BFF, 0x7E00, 0x7C00};
    case kBfloat16:
      return {7, 127, 0x8000, 0x7F7F, 0x7FC0, 0x7F80};
    case onnx::TensorProto::FLOAT8E4M3FN:
      return {3, 7, 0x80, 0x7E, 0x7F, 0};
    case onnx::TensorProto::FLOAT8E4M3FNUZ:
      return {3, 8, 0x80, 0x7F, 0x80, 0};
    case onnx::TensorProto::FLOAT8E5M2:
      return {2, 15, 0x80, 0x7B, 0x7E, 0x7C};
    case onnx::TensorProto::FLOAT8E5M2FNUZ:
      return {2, 16, 0x80, 0x7F, 0x80, 0};
    // These three have no NaN either.
    case onnx::TensorProto::FLOAT6E2M3:
      return {3, 1, 0x20, 0x1F, 0x1F, 0};
    case onnx::TensorProto::FLOAT6E3M2:
      return {2, 3, 0x20, 0x1F, 0x1F, 0};
    default:  // FLOAT4E2M1.
      return {1, 1, 0x8, 0x7, 0x7, 0};
  }
}

double PowerOfTwo(int exponent) { return std::bit_cast<double>(static_cast<uint64_t>(exponent + 1023) << 52); }

// FLOAT8E8M0 is an unsigned power of two.
constexpr uint32_t kExponentOnlyNan = 0xFF;

uint32_t EncodeExponentOnly(double number) {
  if (std::isnan(number)) return kExponentOnlyNan;
  const double magnitude = std::clamp(std::fabs(number), PowerOfTwo(-127), PowerOfTwo(127));
  const int exponent = std::ilogb(magnitude);
  return static_cast<uint32_t>(exponent + 127 + (magnitude >= 1.5 * PowerOfTwo(exponent) ? 1 : 0));
}

}  // namespace

double DecodeSmallFloat(ElementType type, uint32_t bits) {
  constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
  if (type == onnx::TensorProto::FLOAT8E8M0) {
    return bits == kExponentOnlyNan ? kNan : PowerOfTwo(static_cast<int>(bits) - 127);
  }
  const FloatFormat format = FormatOf(type);
  if (bits == format.sign && format.nan == format.sign) return kNan;
  const uint32_t magnitude = bits & (format.sign - 1);
  const double sign = (bits & format.sign) != 0 ? -1 : 1;
  if (magnitude > format.largest) {
    return magnitude == format.infinity ? sign * std::numeric_limits<double>::infinity() : kNan;
  }
  const int exponent = std::max(static_cast<int>(magnitude >> format.mantissa_bits), 1);
  const uint32_t significand = magnitude - (static_cast<uint32_t>(exponent - 1) << format.mantissa_bits);
  return sign * significand * PowerOfTwo(exponent - format.bias - format.mantissa_bits);
}

uint32_t EncodeSmallFloat(ElementType type, double number) {
  if (type == onnx::TensorProto::FLOAT8E8M0) return EncodeExponentOnly(number);
  const FloatFormat format = FormatOf(type);
  if (std::isnan(number)) return format.nan;
  const double magnitude = std::min(std::fabs(number), PowerOfTwo(200));
  const int exponent = std::max(static_cast<int>(std::bit_cast<uint64_t>(magnitude) >> 52) - 1023, 1 - format.bias);
  // A significand that rounds up to the next power of two carries into the exponent by itself.
  const auto significand = static_cast<uint32_t>(std::rint(magnitude * PowerOfTwo(format.mantissa_bits - exponent)));
  uint32_t bits = (static_cast<uint32_t>(exponent + format.bias - 1) << format.mantissa_bits) + significand;
  if (bits > format.largest) bits = format.sign == 0x8000 ? format.infinity : format.largest;
  if (bits == 0 && format.nan == format.sign) return 0;
  return std::signbit(number) ? bits | format.sign : bits;
}

double LargestSmallFloat(ElementType type) {
  return DecodeSmallFloat(type, type == onnx::TensorProto::FLOAT8E8M0 ? kExponentOnlyNan - 1 : FormatOf(type).largest);
}

}  // namespace onnxsmith
