#pragma once

#include <vector>

#include "graph/graph.h"

namespace onnxsmith {

// Producers before readers, counting what subgraphs read, and otherwise in file order. Refuses a cycle, naming it.
std::vector<Node*> TopologicalOrder(const Graph& graph);

// The nodes of one cycle in this scope; empty if it has none.
std::vector<Node*> FindCycle(const Graph& graph);

// Puts this scope's nodes in TopologicalOrder. Returns whether any moved.
bool SortNodes(Graph& graph);

}  // namespace onnxsmith
