// Which part of a graph to convert, and whether it can be.
#pragma once

#include <string>
#include <vector>

#include "tensorflow/frozen_graph.h"

namespace onnxsmith::tensorflow {

// Names as a user gave them, each once and with its port. Refuses one that the graph does not have.
std::vector<std::string> ResolveTensors(const FrozenGraph& graph, const std::vector<std::string>& names);

// The tensors that nothing reads and that depend on an input, in file order.
std::vector<std::string> FindOutputs(const FrozenGraph& graph, const TensorSet& fed);

// One refusal for everything among `nodes` that cannot be converted: variables, control flow and other operators.
void RequireConvertible(const NodeDefs& nodes);

}  // namespace onnxsmith::tensorflow
