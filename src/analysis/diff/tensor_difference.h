#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tensor/sparse_tensor.h"
#include "tensor/tensor.h"

namespace onnxsmith {

struct TensorDifference {
  std::string summary;
  // These two are known where the shapes agree and the data can be read.
  std::optional<uint64_t> differing;
  std::optional<double> largest;  // Among finite numbers.
};

// Nothing if type, shape and bytes are equal. Reads both in pieces. Data that cannot be read is never equal.
std::optional<TensorDifference> CompareTensors(const Tensor& before, const Tensor& after);
std::optional<TensorDifference> CompareTensors(const SparseTensor& before, const SparseTensor& after);

}  // namespace onnxsmith
