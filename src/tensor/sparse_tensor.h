#pragma once

#include "tensor/tensor.h"

namespace onnxsmith {

struct SparseTensor {
  onnx::SparseTensorProto header;  // Its dims and unknown fields; `values` and `indices` are empty messages.
  Tensor values;
  Tensor indices;

  Shape shape() const { return {header.dims().begin(), header.dims().end()}; }
  // Derived, so a large dense form takes no memory. Damage becomes its defect, or shows when a large one is read.
  Tensor Dense() const;
};

}  // namespace onnxsmith
