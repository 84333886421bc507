// Changes to long lists of inputs and outputs. Taking entries out one at a time would shift the rest for each.
#pragma once

#include <functional>
#include <vector>

#include "graph/graph.h"

namespace onnxsmith {

enum class Side { kInput, kOutput };

const std::vector<Port>& PortsOn(const Graph& graph, Side side);

// Keeps the ports at these places, in this order. Linear.
void KeepPorts(Graph& graph, Side side, const std::vector<size_t>& kept);

// Gives how many inputs went. Before many initializers are removed, take them off the inputs with this.
size_t RemoveInputsIf(Graph& graph, const std::function<bool(const Value&)>& goes);

// The place of an input. Constant time where inputs are asked for in about their order.
size_t PlaceOfInput(const Value& input);

}  // namespace onnxsmith
