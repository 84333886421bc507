// The SIMD loops behind quantization. Each works on `count` columns at once, which have a grid of levels each.
#pragma once

#include <cstddef>
#include <cstdint>

namespace onnxsmith::kernels {

// A weight is (level - zero) * scale, with a whole level from `lowest` to `highest`.
struct Grids {
  const float* scale;
  const float* inverse;
  const float* zero;
  float lowest;
  float highest;
};

void WidenRanges(const float* row, float* low, float* high, size_t count);
void RoundToLevels(const float* row, const Grids& grids, float* levels, size_t count);
// Adds `weight` times the square of what rounding takes from each element.
void AddRoundingErrors(const float* row, const Grids& grids, float weight, float* totals, size_t count);
// What is left of each element once its level is taken away.
void TakeLevels(const float* row, const float* levels, const Grids& grids, float* rests, size_t count);
// Sets each level's bits in its word.
void PackLevels(const float* levels, int shift, uint32_t* words, size_t count);

// Strides count floats.
struct Strided {
  const float* data;
  size_t row_stride;
  size_t column_stride = 1;
};

// out[rows, columns] += factor * left[rows, depth] * right[depth, columns]. The rows of `right` must be contiguous, and
// `columns` a multiple of 8.
void AddProduct(float* out, size_t out_stride, float factor, Strided left, Strided right, size_t rows, size_t depth,
                size_t columns);

}  // namespace onnxsmith::kernels
