#include "analysis/runtime/lift_value.h"

#include "analysis/basics.h"
#include "graph/constants.h"
#include "graph/types.h"
#include "operators/traits.h"
#include "support/error.h"

namespace onnxsmith {
namespace {

void AppendSubgraphOutput(Graph& graph, Value& value, ElementType type) {
  Value& copy = *graph.AddNode({.op_type = "Identity", .inputs = {&value}}, nullptr).output();
  graph.InsertOutput(graph.outputs().size(), Port(copy, TensorTypeFromDims(type, Json())));
}

}  // namespace

Value& LiftOneScope(Value& value, ElementType type) {
  Graph& scope = value.graph();
  Node& owner = *scope.owner();
  for (Graph* graph : owner.Subgraphs()) {
    if (graph == &scope) {
      AppendSubgraphOutput(scope, value, type);
    } else {
      AppendSubgraphOutput(*graph, AddConstant(*graph, "not_taken", ZeroTensor(type, {0})), type);
    }
  }
  if (owner.Is("Scan")) ExtendScanLists(owner);
  // A Loop's body returns its condition first, which the node does not.
  const size_t slot = scope.outputs().size() - (owner.Is("Loop") && scope.outputs().size() > 1 ? 2 : 1);
  Value& lifted = owner.graph().NewValue(value.name());
  owner.SetOutput(slot, &lifted);
  return lifted;
}

Value& LiftToMainGraph(Value& value, ElementType type) {
  Value* lifted = &value;
  while (!lifted->graph().is_main()) {
    const Node* owner = lifted->graph().owner();
    if (owner == nullptr || !HasTrait(*owner, trait::kRunsBodies)) {
      Refuse(Code::kUnsupported, Quoted(value.name()), " cannot be returned, as it lies in ", Describe(lifted->graph()),
             owner == nullptr ? ". Apply inlineFunctions first." : ".");
    }
    if (type == kUndefined) {
      Refuse(Code::kUnsupported, Quoted(value.name()), " cannot be returned from ", Describe(value.graph()),
             ", as it is not known to be a tensor of a certain type.");
    }
    lifted = &LiftOneScope(*lifted, type);
  }
  return *lifted;
}

}  // namespace onnxsmith
