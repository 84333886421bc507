#pragma once

#include "tensorflow/graph_def.pb.h"

namespace onnxsmith::tensorflow {

// Before: a call to a function of the graph's library, which freezing leaves where XLA was asked for, as in Keras's
// grouped convolutions. After: the body's nodes, named "<call>/body/<node>", and in the call's place an IdentityN of
// the results. Refuses recursion.
void InlineCalls(GraphDef& graph);

}  // namespace onnxsmith::tensorflow
