#pragma once

#include <cstddef>

#include "tensor/tensor.h"

namespace onnxsmith {

// Equal type, shape and bytes, read in pieces up to the first difference. False if either has a defect.
bool HaveSameContent(const Tensor& left, const Tensor& right);

// Equal for tensors of the same content. Reads a few kilobytes at most, so confirm with HaveSameContent.
size_t ContentFingerprint(const Tensor& tensor);

}  // namespace onnxsmith
