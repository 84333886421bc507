#pragma once

#include <cstddef>

#include "graph/model.h"

namespace onnxsmith::lower {

// Computes what has more axes than `max_rank` in fewer. Nodes that such values link change together or, if one of them
// cannot, not at all. Functions that hold such values are inlined. It leaves chains of Reshapes for the simplifier.
// Gives how many nodes were rewritten.
size_t LimitRank(Model& model, size_t max_rank);

}  // namespace onnxsmith::lower
