// A layer's weights as a matrix of `depth` rows, one for each number of its input, and `width` columns.
#pragma once

#include <cstddef>
#include <vector>

#include "tensor/tensor.h"

namespace onnxsmith {

struct WeightMatrix {
  Tensor tensor;
  // Stored column after column, as the weights of a convolution or an embedding table are.
  bool by_columns;
  size_t depth;
  size_t width;
  // Multiplies every weight: Gemm's alpha.
  float factor = 1;
  // Multiplies each row; empty for none.
  std::vector<float> row_factors;

  // Row after row, each `stride` floats long and padded with zeros. Only whole rows or whole columns read fast, as the
  // tensor is stored.
  void ReadTile(size_t first_row, size_t rows, size_t first_column, size_t columns, size_t stride,
                std::vector<float>& tile) const;
};

// For a tensor whose first axis is that of the columns or, if not `by_columns`, a matrix.
WeightMatrix MatrixOf(const Tensor& tensor, bool by_columns);

// The kernels take columns eight at a time.
inline size_t PaddedWidth(size_t columns) { return (columns + 7) / 8 * 8; }

std::vector<float> FloatsOf(const Tensor& tensor, uint64_t first, size_t count);
Tensor TensorOfFloats(ElementType type, const Shape& shape, const std::vector<float>& numbers);

}  // namespace onnxsmith
