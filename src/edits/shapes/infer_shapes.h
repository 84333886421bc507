#pragma once

#include <cstddef>

#include "graph/model.h"

namespace onnxsmith {

struct InferredCounts {
  size_t recorded = 0;  // New value_info entries.
  size_t revised = 0;   // Declarations that were there and changed.
  size_t unknown = 0;   // Values whose rank stays unknown.
};

InferredCounts InferShapes(Model& model);

}  // namespace onnxsmith
