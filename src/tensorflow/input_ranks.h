#pragma once

#include <string>

#include "tensorflow/frozen_graph.h"

namespace onnxsmith::tensorflow {

// ONNX wants a rank of every input, and early graphs declare none. Gives the one that the readers among `nodes`
// suggest.
size_t LikelyRank(const FrozenGraph& graph, const NodeDefs& nodes, const std::string& input);

}  // namespace onnxsmith::tensorflow
