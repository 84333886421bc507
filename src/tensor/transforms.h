// Derived tensors: each reads nothing now, and a bounded piece of its source whenever it is read or saved.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "tensor/tensor.h"

namespace onnxsmith {

// `produce(first, count)` gives the raw_data of those elements. `first` is a multiple of 8, so packed types align.
Tensor DeriveTensor(ElementType type, const Shape& shape,
                    std::function<std::string(uint64_t first, size_t count)> produce);

// `change(first, numbers)` rewrites in place the elements that start at flat index `first`. It must own all it uses.
Tensor MapElements(const Tensor& source, ElementType type,
                   std::function<void(uint64_t first, std::span<double> numbers)> change);

// As ONNX's Cast, between numeric types and bool.
Tensor CastTensor(const Tensor& source, ElementType type);

// Refuses a `perm` that is not a permutation of the axes.
Tensor TransposeTensor(const Tensor& source, std::span<const int64_t> perm);

}  // namespace onnxsmith
