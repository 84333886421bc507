// Puts the body of a function, the model's own or one from an operator's schema, in the place of a call.
#pragma once

#include <span>
#include <vector>

#include "graph/model.h"
#include "graph/tensor_masks.h"

namespace onnxsmith {

// The nodes of `graph` and of the graphs nested in it.
std::vector<Node*> NodesWithin(Graph& graph);

// Gives the new nodes of the call's scope, in order. The body must suit the opsets in force there. `masks` holds its
// masked tensors.
std::vector<Node*> ExpandCall(Node& call, onnx::FunctionProto body, TensorMasks& masks);

// Whatever read the node's outputs reads `results`, which are matched by position and may repeat. `body` is
// the nodes that have taken its place.
void BypassResults(Node& node, std::vector<Value*> results, std::span<Node* const> body);

}  // namespace onnxsmith
