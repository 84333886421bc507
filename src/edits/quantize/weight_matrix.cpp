#include "edits/quantize/weight_matrix.h"

#include <algorithm>

#include "tensor/transforms.h"

namespace onnxsmith {
namespace {

void ReadFloats(const Tensor& tensor, uint64_t first, std::span<float> out) {
  if (tensor.type() == kFloat32) {
    return tensor.Data().Read(first * sizeof(float), {reinterpret_cast<char*>(out.data()), out.size_bytes()});
  }
  constexpr size_t kPiece = 1 << 16;
  for (size_t done = 0; done < out.size(); done += kPiece) {
    const std::vector<double> numbers = tensor.Doubles(first + done, std::min(kPiece, out.size() - done));
    std::copy(numbers.begin(), numbers.end(), out.subspan(done).begin());
  }
}

}  // namespace

void WeightMatrix::ReadTile(size_t first_row, size_t rows, size_t first_column, size_t columns, size_t stride,
                            std::vector<float>& tile) const {
  tile.resize(rows * stride);
  if (!by_columns && stride == width && columns == width) {
    ReadFloats(tensor, uint64_t{first_row} * width, tile);
  } else if (!by_columns) {
    for (size_t row = 0; row < rows; ++row)
      ReadFloats(tensor, uint64_t{first_row + row} * width + first_column,
                 std::span(tile).subspan(row * stride, columns));
  } else {
    const std::vector<float> stored = FloatsOf(tensor, uint64_t{first_column} * depth, columns * depth);
    for (size_t row = 0; row < rows; ++row) {
      for (size_t column = 0; column < columns; ++column)
        tile[row * stride + column] = stored[column * depth + first_row + row];
    }
  }
  for (size_t row = 0; row < rows; ++row) {
    const std::span<float> numbers = std::span(tile).subspan(row * stride, stride);
    std::ranges::fill(numbers.subspan(columns), 0);
    const float scale = factor * (row_factors.empty() ? 1 : row_factors[first_row + row]);
    for (size_t column = 0; scale != 1 && column < columns; ++column) numbers[column] *= scale;
  }
}

WeightMatrix MatrixOf(const Tensor& tensor, bool by_columns) {
  const auto leading = static_cast<size_t>(tensor.shape().front());
  const auto rest = static_cast<size_t>(tensor.element_count() / leading);
  // Numbers that a file spells out one by one are decoded once.
  const Tensor raw = Tensor::FromRange(tensor.type(), tensor.shape(), tensor.Data()).Replacing(tensor);
  return {raw, by_columns, by_columns ? rest : leading, by_columns ? leading : rest};
}

std::vector<float> FloatsOf(const Tensor& tensor, uint64_t first, size_t count) {
  std::vector<float> numbers(count);
  ReadFloats(tensor, first, numbers);
  return numbers;
}

Tensor TensorOfFloats(ElementType type, const Shape& shape, const std::vector<float>& numbers) {
  return Tensor::FromDoubles(type, shape, std::vector<double>(numbers.begin(), numbers.end()));
}

}  // namespace onnxsmith
