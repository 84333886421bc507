#pragma once

#include <cstddef>
#include <vector>

#include "graph/model.h"

namespace onnxsmith {

// Replaces every call of these local functions by its body, and removes them. Returns the number of calls.
size_t InlineFunctions(Model& model, const std::vector<Graph*>& functions);
inline size_t InlineFunctions(Model& model) { return InlineFunctions(model, std::vector(model.functions())); }

// Whether the function's operators mean the same under the caller's opsets, and its subgraphs would not lie too deep.
bool CanInlineAsItIs(const Node& call, Graph& function);

// Inlines one call, and gives the new nodes of its scope. The function stays.
std::vector<Node*> InlineCall(Node& call, Graph& function);

}  // namespace onnxsmith
