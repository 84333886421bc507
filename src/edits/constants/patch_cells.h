#pragma once

#include <optional>

#include "support/json.h"
#include "tensor/tensor.h"

namespace onnxsmith {

// `tensor` with other values in some cells; nothing if it holds them already. A cell is a flat index or a list of
// coordinates, and there is a value for each or one for all. Only those cells are read, whatever the tensor's size.
std::optional<Tensor> WithCells(const Tensor& tensor, const Json& cells, const Tensor& values);

}  // namespace onnxsmith
