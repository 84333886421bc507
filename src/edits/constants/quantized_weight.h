#pragma once

#include "graph/model.h"

namespace onnxsmith {

// The float32 weight that a quantized one stands for, derived. `value` is the quantized constant, or the result of its
// DequantizeLinear. The scale and zero point are found through its readers or the graph's quantization annotations.
Tensor DequantizedWeight(const Value& value);

}  // namespace onnxsmith
