// What the rewrites of single nodes share: choosing the nodes, and deriving new weights from old ones.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>

#include "edits/common/node_builder.h"
#include "edits/common/shapes_in_calls.h"
#include "operation/operation.h"

namespace onnxsmith {

// Why a node does not qualify, or nothing once it is rewritten.
using Hindrance = std::optional<std::string>;

// Tries `rewrite` on the nodes in the `nodes` argument and refuses at an obstacle; or without that argument on every
// node of `op_type`, and reports those left alone. `rewrite` must change nothing before it gives an obstacle. What only
// the rewritten nodes read is removed at the end.
void RewriteNodes(Call& call, std::string_view op_type, const std::function<Hindrance(Node& node)>& rewrite);

// `nodes` and `scope`.
std::vector<Parameter> RewrittenNodesParameters();

// Replaces `node` by the builder's nodes, and reports `main` as the one that stands for it.
void FinishRewrite(Call& call, NodeBuilder& builder, Node& node, Value& result, Node& main);

// Refuses unless the builder's nodes take the types that reach them, in every call of their function.
void RequireTypesFit(const NodeBuilder& builder, ShapesInCalls& shapes);

// For an edit that may change shapes: warns if `node` can no longer run on those that reach it. `shapes` must
// have been made after the edit.
void WarnOfShapeConflict(Call& call, const Node& node, ShapesInCalls& shapes);

// Whether a Conv may stand for a product of this type.
Hindrance ConvTypeObstacle(const Call& call, const Graph& graph, ElementType type);

// A constant, also behind the Identity, Transpose and Reshape nodes that exporters leave on weights. Reads no weight.
std::optional<Tensor> WeightOf(Value* value);

// New constants made from old ones. Nodes that shared a weight share the new one.
class DerivedWeights {
 public:
  explicit DerivedWeights(Call& call) : call_(&call) {}

  // `form` tells different derivations of one source apart.
  Value& Get(Value& source, Graph& reader, std::string_view form,
             const std::function<Tensor(const Tensor& weight)>& derive);
  // Sources can no longer be fed, and each new constant takes its source's name if nothing needs that any more.
  void Finish();

 private:
  Call* call_;
  std::vector<Value*> defaults_;  // The sources that could be fed.
  std::map<std::tuple<Id, Id, std::string>, Value*> made_;
  std::vector<std::pair<const Value*, Value*>> in_order_;
};

}  // namespace onnxsmith
