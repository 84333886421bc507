// Statistics of tensors of any numeric type, read piece by piece and summed in double. NaNs and infinities are counted
// and otherwise left out. Complex numbers count by their magnitude.
#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "tensor/tensor.h"

namespace onnxsmith {

struct Summary {
  uint64_t finite = 0;
  uint64_t nans = 0;
  uint64_t infinities = 0;
  double min = std::numeric_limits<double>::infinity();
  double max = -std::numeric_limits<double>::infinity();
  double sum = 0;

  double mean() const { return sum / static_cast<double>(finite); }
};

struct Distribution {
  Summary summary;
  double standard_deviation = 0;
  uint64_t zeros = 0;
  // Integers get bins of a whole width. There are no bins if no element is finite.
  double first_bin_start = 0;
  double bin_width = 0;
  std::vector<uint64_t> bins;
};

bool HasStatistics(ElementType type);

// One pass. For a sparse tensor, give its stored values and the number of zeros that it leaves out.
Summary Summarize(const Tensor& tensor, uint64_t implicit_zeros = 0);

// Two passes.
Distribution DistributionOf(const Tensor& tensor, size_t most_bins, uint64_t implicit_zeros = 0);

}  // namespace onnxsmith
