// The queries in this folder serve the page, which points at graphs and nodes by id. ts/results/view.ts has their
// results.
#pragma once

#include <string_view>
#include <vector>

#include "operation/operation.h"

namespace onnxsmith {

// An internal query.
Operation ViewQuery(std::string_view name, std::string_view help, std::vector<Parameter> parameters,
                    void (*run)(Call& call));

Parameter GraphIdParameter();

// The graph that the argument "graph" names; the main one if there is none, or it has left the model.
Graph& ViewedGraph(const Call& call);

// The value that the argument "name" means in that graph.
Value& ViewedValue(const Call& call);

// Those of the argument's ids that are still in the model.
std::vector<Node*> ViewedNodes(const Call& call, std::string_view argument);

// `{id, graph, name, opType, color}`.
Json NodeLink(const Node& node);

}  // namespace onnxsmith
