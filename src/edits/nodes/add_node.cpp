// After: a new node reads existing values; nothing reads its results yet. makeNode tries the same and keeps nothing.
// Refused: what the operator's schema forbids at the model's opset, and names that are taken.
#include "edits/common/node_builder.h"
#include "edits/common/parameters.h"
#include "edits/nodes/node_description.h"
#include "edits/nodes/node_json.h"

namespace onnxsmith {
namespace {

Node& AddGivenNode(Call& call) {
  const Json description = GivenNodeDescription(call);
  Graph& graph = call.ScopeOrMain();
  ShapesInCalls shapes(call.model());
  return AddDescribedNode(call, description, DescribedInputs(call, description, graph), graph, nullptr, shapes);
}

void RunAddNode(Call& call) { ReportNodes(call.result(), {&AddGivenNode(call)}); }

void RunMakeNode(Call& call) { call.result() = NodeToJson(AddGivenNode(call)); }

std::vector<Parameter> AddNodeParameters() {
  return Concatenated(
      {NodeDescriptionParameters(), {Optional("scope", Kind::kScope, "The subgraph or function that it goes in.")}});
}

const Registration kAddNode({
    .name = "addNode",
    .group = "Nodes",
    .help = "Adds a node that reads existing values.",
    .parameters = AddNodeParameters(),
    .run = RunAddNode,
    .result = "NewNodes",
    .details = "The node is checked against its schema at the model's opset, which also gives the attributes their "
               "types. A plain number among the inputs becomes a constant of the type that the other inputs call for. "
               "A custom domain is imported if need be. Use connect or addOutput to put its results to use, or "
               "insertNode to do it all at once.",
});

const Registration kMakeNode({
    .name = "makeNode",
    .kind = OperationKind::kQuery,
    .group = "Nodes",
    .help = "Checks a node against its schema and describes it, without adding it.",
    .parameters = AddNodeParameters(),
    .run = RunMakeNode,
    .result = "NodeDescription",
});

}  // namespace
}  // namespace onnxsmith
