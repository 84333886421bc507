// How users point at nodes, values and scopes. A miss is refused, with the nearest name where there is one.
#pragma once

#include <string_view>
#include <vector>

#include "graph/model.h"
#include "support/json.h"

namespace onnxsmith {

// A scope is "main", a function's name (or "domain:name"), a graph's name, or {node, attribute, index?, scope?}.
Graph& FindScope(const Model& model, const Json& scope);

// With a `scope`, looks where its nodes look. Without, the main graph's value wins, and any other must be the only one
// of its name.
Value& FindValue(const Model& model, std::string_view name, const Graph* scope = nullptr);

// `reference` is a name (which must be unique), {output}, or a selector {opType?, namePattern?, expect?}. In a pattern
// * matches any text and ? one character. A selector must match `expect` nodes, or without that at least one. An object
// may carry its own `scope`. Nodes come in file order.
std::vector<Node*> FindNodes(const Model& model, const Json& reference, const Graph* scope = nullptr);
Node& FindNode(const Model& model, const Json& reference, const Graph* scope = nullptr);

// The plainest forms that the functions above resolve to exactly this: for reports, repairs and the page.
Json ReferenceTo(const Node& node);
Json ReferenceTo(const Graph& scope);

bool MatchesPattern(std::string_view text, std::string_view pattern);

}  // namespace onnxsmith
