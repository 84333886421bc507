#pragma once

#include <cstddef>

#include "graph/model.h"

namespace onnxsmith::lower {

// Makes nodes compute and index in int32 where their int64 values provably fit. Inputs and outputs keep their types,
// and so do operands that ONNX wants in int64. Gives how many nodes were changed.
size_t NarrowIntegers(Model& model);

}  // namespace onnxsmith::lower
