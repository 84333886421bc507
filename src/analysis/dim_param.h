#pragma once

#include <string_view>

#include "tensor/dim.h"

namespace onnxsmith {

// Reads a dim_param such as "past+seq" or "floor(H/2)" as an expression. Any other text is one symbol.
Dim ParseDimParam(std::string_view text);

}  // namespace onnxsmith
