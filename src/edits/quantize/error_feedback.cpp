#include "edits/quantize/error_feedback.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "edits/quantize/weight_matrix.h"
#include "tensor/rounding_kernels.h"

namespace onnxsmith {
namespace {

// Correlations from few samples are partly chance, so they are trusted only this far.
constexpr float kTrust = 0.9F;
// An input that the samples left at zero may be used by other data. It counts as this share of the median one.
constexpr float kLeastImportance = 0.02F;
constexpr size_t kPanelRows = 32;

size_t TriangleIndex(size_t row, size_t column, size_t depth) {
  if (row > column) std::swap(row, column);
  return row * depth - row * (row + 1) / 2 + column;
}

// Replaces the upper triangle of a correlation matrix by R, where RᵀR is that matrix.
void Factorize(std::vector<float>& matrix, size_t depth, size_t stride) {
  for (size_t first = 0; first < depth; first += kPanelRows) {
    float* const panel = &matrix[first * stride + first];
    const size_t rows = std::min(kPanelRows, depth - first);
    const size_t columns = stride - first;
    kernels::AddProduct(panel, stride, -1, {&matrix[first], 1, stride}, {&matrix[first], stride}, rows, first, columns);
    for (size_t row = 0; row < rows; ++row) {
      float* const line = panel + row * stride;
      kernels::AddProduct(line, stride, -1, {panel + row, 1, stride}, {panel, stride}, 1, row, columns);
      // Exact arithmetic would never go below this.
      const float pivot = std::sqrt(std::max(line[row], 1 - kTrust));
      for (size_t column = row + 1; column < columns; ++column) line[column] /= pivot;
      line[row] = pivot;
    }
  }
}

}  // namespace

ErrorFeedback::ErrorFeedback(const std::vector<float>& gram, size_t depth)
    : depth_(depth), stride_(PaddedWidth(depth)), order_(depth), shares_(depth * stride_), costs_(depth) {
  for (size_t row = 0; row < depth; ++row) importance_.push_back(gram[TriangleIndex(row, row, depth)]);
  std::iota(order_.begin(), order_.end(), 0);
  std::ranges::stable_sort(order_, {}, [this](size_t row) { return importance_[row]; });
  const float least =
      std::max({kLeastImportance * importance_[order_[depth / 2]], 1e-9F * importance_[order_.back()], 1e-30F});
  for (float& importance : importance_) importance += least;
  std::vector<float> norms;
  for (const size_t row : order_) norms.push_back(std::sqrt(importance_[row]));
  for (size_t row = 0; row < depth; ++row) {
    shares_[row * stride_ + row] = 1;
    for (size_t column = row + 1; column < depth; ++column) {
      const float product = gram[TriangleIndex(order_[row], order_[column], depth)];
      shares_[row * stride_ + column] = kTrust * (product / norms[row]) / norms[column];
    }
  }
  Factorize(shares_, depth, stride_);
  for (size_t row = 0; row < depth; ++row) {
    const float pivot = shares_[row * stride_ + row] * norms[row];
    costs_[row] = pivot * pivot;
    for (size_t column = row; column < depth; ++column) shares_[row * stride_ + column] *= norms[column] / pivot;
  }
}

double ErrorFeedback::Round(const float* tile, size_t stride, size_t columns,
                            const std::function<void(size_t, const float*, float*)>& round) const {
  std::vector<float> rests(depth_ * columns);
  std::vector<float> targets(kPanelRows * columns);
  double error = 0;
  for (size_t end = depth_; end > 0; end -= std::min(end, kPanelRows)) {
    const size_t first = end - std::min(end, kPanelRows);
    for (size_t row = first; row < end; ++row)
      std::copy_n(tile + order_[row] * stride, columns, &targets[(row - first) * columns]);
    kernels::AddProduct(targets.data(), columns, 1, {shares_.data() + first * stride_ + end, stride_},
                        {rests.data() + end * columns, columns}, end - first, depth_ - end, columns);
    for (size_t row = end; row-- > first;) {
      float* const target = &targets[(row - first) * columns];
      float* const rest = &rests[row * columns];
      kernels::AddProduct(target, columns, 1, {shares_.data() + row * stride_ + row + 1, stride_},
                          {rest + columns, columns}, 1, end - row - 1, columns);
      round(order_[row], target, rest);
      const float* const weights = tile + order_[row] * stride;
      float squares = 0;
      for (size_t column = 0; column < columns; ++column) {
        const float missed = target[column] - weights[column] + rest[column];
        squares += missed * missed;
      }
      error += static_cast<double>(costs_[row]) * squares;
    }
  }
  return error;
}

}  // namespace onnxsmith
