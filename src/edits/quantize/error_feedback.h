// Spreads each row's rounding error over the rows that are rounded later, so that the errors cancel on inputs like the
// samples. This is GPTQ, in the form that needs one Cholesky factor and no inverse.
#pragma once

#include <cstddef>
#include <functional>
#include <vector>

namespace onnxsmith {

class ErrorFeedback {
 public:
  // `gram` is the upper triangle of XᵀX, row after row, for inputs X of `depth` columns.
  ErrorFeedback(const std::vector<float>& gram, size_t depth);

  // Each input's sum of squares.
  const std::vector<float>& importance() const { return importance_; }

  // Gives `round(row, target, rest)` each row of the tile, the most important first. It rounds `target`, and leaves in
  // `rest` by how much that misses the tile's own row. Returns the squared error of the layer's results.
  double Round(const float* tile, size_t stride, size_t columns,
               const std::function<void(size_t row, const float* target, float* rest)>& round) const;

 private:
  size_t depth_;
  size_t stride_;
  std::vector<float> importance_;
  // The rows, least important first. The members below follow this order.
  std::vector<size_t> order_;
  // Upper triangular: how much of each later row's error a row takes over.
  std::vector<float> shares_;
  // What a squared error costs after later rows have made up for it.
  std::vector<float> costs_;
};

}  // namespace onnxsmith
