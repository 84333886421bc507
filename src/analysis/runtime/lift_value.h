#pragma once

#include "graph/model.h"

namespace onnxsmith {

// One step of LiftToMainGraph.
Value& LiftOneScope(Value& value, ElementType type);

// Passes a value of a subgraph out through each node that encloses it, and returns it as the main graph sees it. It is
// empty when its branch is not taken, and a Loop or a Scan stacks its iterations along a new first axis. Refuses a
// value in a function or in any other operator's subgraph. `type` is its element type.
Value& LiftToMainGraph(Value& value, ElementType type);

}  // namespace onnxsmith
