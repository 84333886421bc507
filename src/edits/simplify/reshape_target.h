#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "tensor/dim.h"

namespace onnxsmith::simplify {

// A constant Reshape target that takes `from` to `to` at every size: 0 where a size stays in its place, and -1 for at
// most one other. `from` is empty if it is unknown. `had_open_size` says that the model already infers a size here.
std::optional<std::vector<int64_t>> ConstantReshapeTarget(const Dims& from, const Dims& to, bool had_open_size);

}  // namespace onnxsmith::simplify
