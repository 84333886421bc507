#pragma once

#include <cstddef>
#include <cstdint>

#include "graph/model.h"

namespace onnxsmith {

struct DedupeResult {
  size_t removed = 0;
  uint64_t bytes = 0;
};

DedupeResult DedupeInitializers(Model& model);

}  // namespace onnxsmith
