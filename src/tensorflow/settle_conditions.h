#pragma once

#include "tensorflow/frozen_graph.h"

namespace onnxsmith::tensorflow {

// Before: the Switch and Merge nodes of a tf.cond on a constant, such as Keras's learning phase.
// After: they pass their data through, and the nodes of the branch that is never taken are NoOps.
// A condition that depends on a tensor in `fed` is left alone, as are loops.
void SettleConditions(FrozenGraph& graph, const TensorSet& fed);

}  // namespace onnxsmith::tensorflow
