// Rounds a matrix of weights to levels of 4 or 8 bits, with a scale for each block of rows in each column.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "edits/quantize/error_feedback.h"
#include "edits/quantize/weight_matrix.h"

namespace onnxsmith {

enum class Grid {
  // The zero is the middle level. The largest weight takes the lowest level, so the scale may be negative.
  kFull,
  // The zero is the middle level, with as many levels in use on either side. Integer kernels need this.
  kBalanced,
  // The zero is wherever the weights' range puts it.
  kShifted,
};

struct RoundingScheme {
  int bits;
  // Rows to a scale: a multiple of 8, or 0 for the whole column.
  size_t block;
  Grid grid;
  // What a squared error costs in each row. If it is given, ranges are narrowed where that costs less.
  std::vector<float> importance;
  std::shared_ptr<const ErrorFeedback> feedback;
  // For each column; empty for none.
  std::vector<float> least_scales;
};

struct RoundedWeights {
  size_t blocks;
  size_t column_bytes;
  // Column after column, each padded to whole blocks. Unsigned, and of two in a byte the low one comes first.
  std::string levels;
  // [width, blocks].
  std::vector<float> scales;
  std::vector<uint8_t> zeros;
  // Noise power over signal power in the layer's results, as far as the scheme tells what its inputs are like.
  double error = 0;

  int Level(int bits, size_t row, size_t column) const {
    const auto byte = static_cast<uint8_t>(levels[column * column_bytes + row * bits / 8]);
    return bits == 8 ? byte : byte >> (row % 2 * 4) & 15;
  }
};

// Rounds only when a tensor is read, and keeps only the latest results, so that memory does not grow with the model.
// A scheme with feedback takes too long for that, and is carried out at once. Rounding refuses weights that are not
// finite, and calls them `name`.
class StoredLevels {
 public:
  StoredLevels(WeightMatrix matrix, RoundingScheme scheme, std::string name);

  // Exact if the scheme has feedback, and otherwise from the first rows or columns.
  double error() const { return error_; }
  size_t blocks() const;
  std::shared_ptr<const RoundedWeights> Rounded() const;

  // As MatMulNBits has them: uint8 [width, blocks, bytes of a block], and zeros packed within each column.
  Tensor PackedLevels() const;
  Tensor PackedZeros() const;
  // One element for each weight or block, [width, ...] if `by_columns` and else [..., width]. A signed type is centred.
  Tensor Levels(ElementType type, bool by_columns) const;
  Tensor Zeros(ElementType type, bool by_columns) const;
  Tensor Scales(bool by_columns) const;

 private:
  struct Job;
  Tensor Derive(ElementType type, size_t length, bool by_columns,
                std::function<double(const RoundedWeights&, size_t row, size_t column)> element) const;

  std::shared_ptr<Job> job_;
  double error_;
};

}  // namespace onnxsmith
