#include "report/view/view_support.h"

#include "operation/selection.h"
#include "report/layout/families.h"

namespace onnxsmith {

Operation ViewQuery(std::string_view name, std::string_view help, std::vector<Parameter> parameters,
                    void (*run)(Call& call)) {
  return {.name = name,
          .kind = OperationKind::kQuery,
          .group = "Page",
          .help = help,
          .parameters = std::move(parameters),
          .run = run,
          .internal = true};
}

Parameter GraphIdParameter() { return Optional("graph", Kind::kInteger, "A graph's id; the main graph by default."); }

Graph& ViewedGraph(const Call& call) {
  Graph* graph = call.Has("graph") ? call.model().GraphWithId(static_cast<Id>(call.Integer("graph"))) : nullptr;
  return graph != nullptr ? *graph : call.model().graph();
}

Value& ViewedValue(const Call& call) { return FindValue(call.model(), call.String("name"), &ViewedGraph(call)); }

std::vector<Node*> ViewedNodes(const Call& call, std::string_view argument) {
  std::vector<Node*> nodes;
  for (const int64_t id : call.Integers(argument)) {
    if (Node* node = call.model().NodeWithId(static_cast<Id>(id))) nodes.push_back(node);
  }
  return nodes;
}

Json NodeLink(const Node& node) {
  Json link;
  link["id"] = node.id();
  link["graph"] = node.graph().id();
  link["name"] = node.name();
  link["opType"] = node.op_type();
  link["color"] = TraitsOf(FamilyOf(node)).color;
  return link;
}

}  // namespace onnxsmith
