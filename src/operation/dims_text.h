#pragma once

#include "support/json.h"

namespace onnxsmith {

// A size or a symbol. "?", "None" and null become -1.
Json NormalizeDim(const Json& given);

// From an array, or from text such as `[1, 3, N]`, `(1,3)` or `1x3x224x224`.
Json NormalizeDims(const Json& given);

}  // namespace onnxsmith
