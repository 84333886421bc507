// A quantized model holds a float model's value `x` as integers. Its twin is those integers, dequantized: the thing to
// compare with `x`.
#pragma once

#include <optional>
#include <string>

#include "graph/model.h"

namespace onnxsmith {

// The name of the float value that `value` is the twin of, or would be once dequantized:
//   x -> QuantizeLinear -> DequantizeLinear -> value    gives "x" (the QDQ form),
//   QLinearConv -> value, named "x_quantized"           gives "x" (the operator form).
std::optional<std::string> FloatNameOf(const Value& value);

// `value` itself, or in the operator form the result of a new DequantizeLinear.
Value& Dequantized(Value& value);

}  // namespace onnxsmith
