// Queries for nodes, values and scopes. Each answer carries the references by which edits find the same things.
#include <algorithm>

#include "edits/common/parameters.h"
#include "edits/common/shapes_in_calls.h"
#include "edits/nodes/node_json.h"
#include "graph/constants.h"
#include "graph/types.h"
#include "operation/selection.h"

namespace onnxsmith {
namespace {

Json FoundNode(const Node& node) {
  Json json = NodeToJson(node);
  json["reference"] = ReferenceTo(node);
  json["scope"] = ReferenceTo(node.graph());
  return json;
}

// Starts from the narrowest condition, so that a search by name or by value does not walk the model.
std::vector<Node*> NodesToFilter(const Call& call) {
  if (call.Has("produces")) {
    Node* producer = call.GetValue("produces").producer();
    return producer != nullptr ? std::vector<Node*>{producer} : std::vector<Node*>();
  }
  if (call.Has("reads")) return call.GetValue("reads").Consumers();
  if (call.Has("name") && !call.String("name").empty()) return call.model().NodesNamed(call.String("name"));
  std::vector<Node*> nodes;
  for (const Graph* graph : SearchedGraphs(call)) {
    for (Node* node : graph->Nodes()) nodes.push_back(node);
  }
  return nodes;
}

void RunFindNodes(Call& call) {
  const Graph* scope = call.GivenScope();
  const Value* read = call.Has("reads") ? &call.GetValue("reads") : nullptr;
  Json& found = call.result()["nodes"] = Json::array();
  for (const Node* node : NodesToFilter(call)) {
    if (scope != nullptr && !call.Has("produces") && !scope->Encloses(node->graph())) continue;
    if (call.Has("name") && node->name() != call.String("name")) continue;
    if (call.Has("opType") && node->op_type() != call.String("opType")) continue;
    if (call.Has("namePattern") && !MatchesPattern(node->name(), call.String("namePattern"))) continue;
    if (read != nullptr && std::count(node->inputs().begin(), node->inputs().end(), read) == 0) continue;
    found.push_back(FoundNode(*node));
  }
}

void RunGetNode(Call& call) { call.result() = FoundNode(call.GetNode("node")); }

void RunGetValue(Call& call) {
  const Value& value = call.GetValue("name");
  const onnx::TypeProto type = ShapesInCalls(call.model()).TypeOf(value);
  Json& json = call.result();
  json["name"] = value.name();
  json["scope"] = ReferenceTo(value.graph());
  json["type"] = TypeText(type);
  json["dtype"] = ElementTypeOf(type) != kUndefined ? Json(NameOf(ElementTypeOf(type))) : Json();
  json["shape"] = DimsToJson(type);
  json["isInput"] = value.is_input();
  json["isOutput"] = value.is_output();
  json["isInitializer"] = value.is_initializer();
  json["isConstant"] = ConstantOf(&value).has_value();
  const auto slot = [](const Node& node, size_t index) {
    return Json::object({{"node", FoundNode(node)}, {"index", index}});
  };
  json["producer"] = value.producer() != nullptr ? slot(*value.producer(), value.output_index()) : Json();
  json["consumers"] = Json::array();
  for (const Use& use : value.uses()) json["consumers"].push_back(slot(*use.node, use.index));
}

Json PortNames(const std::vector<Port>& ports) {
  Json names = Json::array();
  for (const Port& port : ports) names.push_back(port.value->name());
  return names;
}

void RunListScopes(Call& call) {
  Json& scopes = call.result()["scopes"] = Json::array();
  for (const Graph* graph : SearchedGraphs(call)) {
    Json json = Json::object({{"scope", ReferenceTo(*graph)}, {"name", graph->name()}});
    json["kind"] = graph->is_main() ? "main" : graph->is_function() ? "function" : "subgraph";
    json["description"] = Describe(*graph);
    json["parent"] = graph->parent() != nullptr ? ReferenceTo(*graph->parent()) : Json();
    json["nodeCount"] = graph->node_count();
    json["inputs"] = PortNames(graph->inputs());
    json["outputs"] = PortNames(graph->outputs());
    scopes.push_back(std::move(json));
  }
}

const Registration kFindNodes({
    .name = "findNodes",
    .kind = OperationKind::kQuery,
    .group = "Inspecting",
    .help = "Lists the nodes that meet every given condition.",
    .parameters =
        {
            Optional("name", Kind::kString, "With exactly this name."),
            Optional("namePattern", Kind::kString, "With a name like this: * is any text and ? one character."),
            Optional("opType", Kind::kString, "Of this operator."),
            Optional("produces", Kind::kValue, "That make this value."),
            Optional("reads", Kind::kValue, "That read this value."),
            Optional("scope", Kind::kScope, "Within this subgraph or function; by default everywhere."),
        },
    .run = RunFindNodes,
    .result = "FoundNodes",
    .details = "Finding none is no error. getValue gives the readers of a value with their input indices.",
});

const Registration kGetNode({
    .name = "getNode",
    .kind = OperationKind::kQuery,
    .group = "Inspecting",
    .help = "Describes one node: its operator, inputs, outputs and attributes.",
    .parameters = {Positional(Required("node", Kind::kNode, "The node.")), ScopeParameter()},
    .run = RunGetNode,
    .result = "FoundNode",
});

const Registration kGetValue({
    .name = "getValue",
    .kind = OperationKind::kQuery,
    .group = "Inspecting",
    .help = "Describes any value: its type and shape, its producer and its consumers.",
    .parameters = {Positional(Required("name", Kind::kValue, "The value.")), ScopeParameter()},
    .run = RunGetValue,
    .result = "ValueDescription",
    .details = "The type and shape are inferred, and null where they cannot be known.",
});

const Registration kListScopes({
    .name = "listScopes",
    .kind = OperationKind::kQuery,
    .group = "Inspecting",
    .help = "Lists the main graph, every subgraph depth-first, and every function.",
    .parameters = {Optional("scope", Kind::kScope, "List only this scope and those within it.")},
    .run = RunListScopes,
    .result = "ScopeList",
    .details = "Each entry's scope can be given as the scope argument of other operations.",
});

}  // namespace
}  // namespace onnxsmith
