#pragma once

#include <cstdint>

#include "support/byte_source.h"
#include "tensor/tensor.h"
#include "tensorflow/graph_def.pb.h"

namespace onnxsmith::tensorflow {

// From TensorFlow's DataType number. A quantized or reference type maps as the type that stores it.
ElementType MapDataType(int64_t data_type);

// Reads no large data: content stays in `file`, and a repeated last value is written out only when it is read.
Tensor ReadTensor(const TensorProto& proto, const SourcePtr& file);

}  // namespace onnxsmith::tensorflow
