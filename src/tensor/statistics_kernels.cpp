#include "tensor/statistics_kernels.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

namespace onnxsmith::kernels {
namespace {

using U8x16 = uint8_t __attribute__((vector_size(16)));
using U16x8 = uint16_t __attribute__((vector_size(16)));
using U32x4 = uint32_t __attribute__((vector_size(16)));
using I32x4 = int32_t __attribute__((vector_size(16)));
using F32x4 = float __attribute__((vector_size(16)));
using F64x2 = double __attribute__((vector_size(16)));
using F64x4 = double __attribute__((vector_size(32)));

template <typename Vector>
Vector LoadVector(const char* bytes) {
  Vector vector;
  std::memcpy(&vector, bytes, sizeof vector);
  return vector;
}

class FloatLanes {
 public:
  void Add(F32x4 numbers) {
    min_ = numbers < min_ ? numbers : min_;
    max_ = max_ < numbers ? numbers : max_;
    const F64x4 wide = __builtin_convertvector(numbers, F64x4);
    low_sum_ += __builtin_shufflevector(wide, wide, 0, 1);
    high_sum_ += __builtin_shufflevector(wide, wide, 2, 3);
  }

  // Floats cannot overflow a double, so only a NaN or an infinity makes the sum other than finite.
  std::optional<Totals> Finish() const {
    const double sum = (low_sum_[0] + low_sum_[1]) + (high_sum_[0] + high_sum_[1]);
    if (!std::isfinite(sum)) return std::nullopt;
    return Totals{std::min({min_[0], min_[1], min_[2], min_[3]}), std::max({max_[0], max_[1], max_[2], max_[3]}), sum};
  }

 private:
  F32x4 min_ = F32x4{} + std::numeric_limits<float>::infinity();
  F32x4 max_ = F32x4{} - std::numeric_limits<float>::infinity();
  F64x2 low_sum_ = {};
  F64x2 high_sum_ = {};
};

// Subnormals are converted as integers and scaled: arithmetic on subnormal floats is very slow on most processors.
template <int kBits>
std::optional<Totals> TotalSmallFloatsOf(std::string_view bytes, const SmallFloat& format) {
  constexpr uint32_t kSign = uint32_t{1} << 31;
  constexpr uint32_t kTopElement = ~uint32_t{0} << (32 - kBits);
  const int fraction_bits = 31 - format.exponent_bits;
  const int exponent_shift = 8 - format.exponent_bits;
  const I32x4 smallest_normal = I32x4{} + (1 << fraction_bits);
  const I32x4 rebias = I32x4{} + ((127 - format.bias) << 23);
  const F32x4 subnormal_scale = F32x4{} + std::ldexp(1.0F, 1 - format.bias - fraction_bits);
  const I32x4 largest = I32x4{} + static_cast<int32_t>(format.largest_finite << (32 - kBits));
  // No element has low bits set, so 1 matches none.
  const U32x4 nan_pattern = U32x4{} + (format.negative_zero_is_nan ? kSign : 1U);

  FloatLanes lanes;
  I32x4 special = {};
  for (size_t at = 0; at < bytes.size(); at += kVectorBytes) {
    const auto packed = LoadVector<U32x4>(bytes.data() + at);
    for (int shift = 0; shift < 32; shift += kBits) {
      const U32x4 element = (packed << shift) & kTopElement;
      const auto magnitude = std::bit_cast<I32x4>(element & ~kSign);
      special |= magnitude > largest;
      if constexpr (kBits == 8) special |= element == nan_pattern;
      const I32x4 normal = (magnitude >> exponent_shift) + rebias;
      const auto subnormal = std::bit_cast<I32x4>(__builtin_convertvector(magnitude, F32x4) * subnormal_scale);
      const I32x4 unsigned_bits = magnitude < smallest_normal ? subnormal : normal;
      lanes.Add(std::bit_cast<F32x4>(std::bit_cast<U32x4>(unsigned_bits) | (element & kSign)));
    }
  }
  if ((special[0] | special[1] | special[2] | special[3]) != 0) return std::nullopt;
  return lanes.Finish();
}

}  // namespace

std::optional<Totals> TotalFloat32(std::string_view bytes) {
  // Two sets of lanes keep two additions in flight.
  FloatLanes even;
  FloatLanes odd;
  size_t at = 0;
  for (; at + kVectorBytes < bytes.size(); at += 2 * kVectorBytes) {
    even.Add(LoadVector<F32x4>(bytes.data() + at));
    odd.Add(LoadVector<F32x4>(bytes.data() + at + kVectorBytes));
  }
  if (at < bytes.size()) even.Add(LoadVector<F32x4>(bytes.data() + at));
  const std::optional<Totals> first = even.Finish();
  const std::optional<Totals> second = odd.Finish();
  if (!first || !second) return std::nullopt;
  return Totals{std::min(first->min, second->min), std::max(first->max, second->max), first->sum + second->sum};
}

std::optional<Totals> TotalBfloat16(std::string_view bytes) {
  FloatLanes lanes;
  for (size_t at = 0; at < bytes.size(); at += kVectorBytes) {
    const auto pairs = LoadVector<U32x4>(bytes.data() + at);
    lanes.Add(std::bit_cast<F32x4>(pairs << 16));
    lanes.Add(std::bit_cast<F32x4>(pairs & 0xFFFF0000U));
  }
  return lanes.Finish();
}

std::optional<Totals> TotalSmallFloats(std::string_view bytes, const SmallFloat& format) {
  return format.bits == 16 ? TotalSmallFloatsOf<16>(bytes, format) : TotalSmallFloatsOf<8>(bytes, format);
}

Totals TotalBytes(std::string_view bytes, bool is_signed) {
  // A 16-bit lane holds the sum of 128 pairs of bytes.
  constexpr size_t kRunBytes = 128 * kVectorBytes;
  // Flipping the top bit adds 128 to a signed byte.
  const uint8_t offset = is_signed ? 128 : 0;
  U8x16 min = ~U8x16{};
  U8x16 max = {};
  uint64_t sum = 0;
  for (size_t start = 0; start < bytes.size(); start += kRunBytes) {
    const size_t end = std::min(start + kRunBytes, bytes.size());
    U16x8 sums = {};
    for (size_t at = start; at < end; at += kVectorBytes) {
      const U8x16 numbers = LoadVector<U8x16>(bytes.data() + at) ^ offset;
      min = numbers < min ? numbers : min;
      max = max < numbers ? numbers : max;
      const auto pairs = std::bit_cast<U16x8>(numbers);
      sums += (pairs & 0xFF) + (pairs >> 8);
    }
    for (int lane = 0; lane < 8; ++lane) sum += sums[lane];
  }
  Totals totals{255, 0, static_cast<double>(sum) - static_cast<double>(bytes.size()) * offset};
  for (int lane = 0; lane < 16; ++lane) {
    totals.min = std::min<double>(totals.min, min[lane]);
    totals.max = std::max<double>(totals.max, max[lane]);
  }
  totals.min -= offset;
  totals.max -= offset;
  return totals;
}

}  // namespace onnxsmith::kernels
