#include "tensor/rounding_kernels.h"

#include <cstring>

namespace onnxsmith::kernels {
namespace {

using Floats = float __attribute__((vector_size(16)));

Floats LoadFloats(const float* numbers) {
  Floats vector;
  std::memcpy(&vector, numbers, sizeof vector);
  return vector;
}

// A NaN gives the lowest level.
inline float LevelOf(float number, float inverse, float zero, float lowest, float highest) {
  // Floats of this size have no fraction, so the sum rounds to nearest even.
  constexpr float kRounder = 0x1.8p23F;
  float level = number * inverse + zero;
  level = lowest < level ? level : lowest;
  level = level < highest ? level : highest;
  return (level + kRounder) - kRounder;
}

template <size_t kRows>
void AddTile(float* out, size_t out_stride, float factor, Strided left, Strided right, size_t depth) {
  Floats sums[kRows][2] = {};
  for (size_t step = 0; step < depth; ++step) {
    const Floats first = LoadFloats(right.data + step * right.row_stride);
    const Floats second = LoadFloats(right.data + step * right.row_stride + 4);
    for (size_t row = 0; row < kRows; ++row) {
      const float number = left.data[row * left.row_stride + step * left.column_stride];
      sums[row][0] += number * first;
      sums[row][1] += number * second;
    }
  }
  for (size_t row = 0; row < kRows; ++row) {
    for (size_t half = 0; half < 2; ++half) {
      float* place = out + row * out_stride + 4 * half;
      const Floats total = LoadFloats(place) + factor * sums[row][half];
      std::memcpy(place, &total, sizeof total);
    }
  }
}

}  // namespace

void WidenRanges(const float* __restrict row, float* __restrict low, float* __restrict high, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    // Zero times a NaN or an infinity is NaN, which then stays in the range.
    const float spoiler = row[i] * 0;
    low[i] = (row[i] < low[i] ? row[i] : low[i]) + spoiler;
    high[i] = high[i] < row[i] ? row[i] : high[i];
  }
}

void RoundToLevels(const float* __restrict row, const Grids& grids, float* __restrict levels, size_t count) {
  const auto [scale, inverse, zero, lowest, highest] = grids;
  for (size_t i = 0; i < count; ++i) levels[i] = LevelOf(row[i], inverse[i], zero[i], lowest, highest);
}

void AddRoundingErrors(const float* __restrict row, const Grids& grids, float weight, float* __restrict totals,
                       size_t count) {
  const auto [scale, inverse, zero, lowest, highest] = grids;
  for (size_t i = 0; i < count; ++i) {
    const float error = row[i] - (LevelOf(row[i], inverse[i], zero[i], lowest, highest) - zero[i]) * scale[i];
    totals[i] += weight * error * error;
  }
}

void TakeLevels(const float* __restrict row, const float* __restrict levels, const Grids& grids,
                float* __restrict rests, size_t count) {
  const auto [scale, inverse, zero, lowest, highest] = grids;
  for (size_t i = 0; i < count; ++i) rests[i] = row[i] - (levels[i] - zero[i]) * scale[i];
}

void PackLevels(const float* __restrict levels, int shift, uint32_t* __restrict words, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    // The low bits of a float just above 2^23 are its distance from there.
    const float lifted = levels[i] + 0x1p23F;
    uint32_t bits = 0;
    std::memcpy(&bits, &lifted, sizeof bits);
    words[i] |= (bits & 0xff) << shift;
  }
}

void AddProduct(float* out, size_t out_stride, float factor, Strided left, Strided right, size_t rows, size_t depth,
                size_t columns) {
  for (size_t column = 0; column < columns; column += 8) {
    const Strided strip = {right.data + column, right.row_stride};
    for (size_t row = 0; row < rows; row += rows - row >= 4 ? 4 : 1) {
      const Strided part = {left.data + row * left.row_stride, left.row_stride, left.column_stride};
      (rows - row >= 4 ? AddTile<4> : AddTile<1>)(out + row * out_stride + column, out_stride, factor, part, strip,
                                                  depth);
    }
  }
}

}  // namespace onnxsmith::kernels
