#pragma once

#include <span>

#include "compose/split/flow.h"

namespace onnxsmith {

// A part ends at each of `values`. Those that do not depend on each other end the same part; with `together`, all do.
// Refuses a value that is not computed from the inputs in the main graph, and a cut after which nothing follows.
Stages StagesAt(const Flow& flow, std::span<Value* const> values, bool together);

}  // namespace onnxsmith
