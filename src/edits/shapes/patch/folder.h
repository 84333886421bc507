#pragma once

#include <optional>
#include <unordered_map>

#include "graph/model.h"

namespace onnxsmith::tracing {

// Computes values that depend on constants alone, and remembers them.
class Folder {
 public:
  // Nothing if it depends on an input, is very large, or cannot be read or computed.
  std::optional<Tensor> Of(const Value* value) { return Compute(value, 0); }

 private:
  std::optional<Tensor> Compute(const Value* value, int depth);

  std::unordered_map<const Value*, std::optional<Tensor>> known_;
};

}  // namespace onnxsmith::tracing
