// The SIMD loops behind statistics.h. Each takes whole 16-byte vectors, and none depends on the order of the elements.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace onnxsmith::kernels {

inline constexpr size_t kVectorBytes = 16;

struct Totals {
  double min;
  double max;
  double sum;
};

// A float of 8 or 16 bits with a sign and subnormals.
struct SmallFloat {
  int bits;
  int exponent_bits;
  int bias;
  uint32_t largest_finite;  // The bits of that magnitude.
  bool negative_zero_is_nan;
};

// These give nothing if they meet a NaN or an infinity.
std::optional<Totals> TotalFloat32(std::string_view bytes);
std::optional<Totals> TotalBfloat16(std::string_view bytes);
std::optional<Totals> TotalSmallFloats(std::string_view bytes, const SmallFloat& format);

Totals TotalBytes(std::string_view bytes, bool is_signed);

}  // namespace onnxsmith::kernels
