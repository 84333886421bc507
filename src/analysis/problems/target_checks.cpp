// An accelerator's limits: which operators it has, and whether it needs static shapes.
#include <algorithm>
#include <set>

#include "analysis/problems/checks.h"
#include "graph/schemas.h"
#include "graph/types.h"

namespace onnxsmith {
namespace {

class AllowedOperators {
 public:
  explicit AllowedOperators(const std::vector<std::string>& entries) {
    for (const std::string& entry : entries) {
      const size_t mark = entry.find_last_of(":.");
      std::string domain = mark == std::string::npos ? "" : Lowercase(entry.substr(0, mark));
      if (domain.ends_with(':')) domain.pop_back();
      if (domain == "onnx") domain = "ai.onnx";
      entries_.emplace(std::move(domain), Lowercase(entry.substr(mark + 1)));
    }
  }

  // A name without a domain means ONNX's own operator, if ONNX has one of that name.
  bool Include(const Node& node) const {
    const std::string name = Lowercase(node.op_type());
    const bool is_default = IsDefaultDomain(node.domain());
    if (entries_.contains({is_default ? "ai.onnx" : Lowercase(node.domain()), name})) return true;
    return entries_.contains({"", name}) && (is_default || FindSchema(node.op_type(), "", LatestOpset()) == nullptr);
  }

 private:
  std::set<std::pair<std::string, std::string>> entries_;  // Domain and name, in lower case.
};

// A function that is not allowed as a whole is judged by its body. A Constant is a weight rather than an operator.
void CheckOperators(const Model& model, const AllowedOperators& allowed, ProblemList& problems) {
  std::map<std::string, std::vector<const Node*>> forbidden;
  std::vector<Graph*> roots = {&model.graph()};
  std::set<const Graph*> entered;
  for (size_t index = 0; index < roots.size(); ++index) {
    for (const Graph* graph : GraphsWithin(*roots[index])) {
      for (const Node* node = graph->first_node(); node != nullptr; node = node->next()) {
        if (node->Is("Constant") || allowed.Include(*node)) continue;
        if (Graph* function = model.FunctionCalledBy(*node)) {
          if (entered.insert(function).second) roots.push_back(function);
        } else {
          forbidden[IsDefaultDomain(node->domain()) ? node->op_type() : Text(node->domain(), ':', node->op_type())]
              .push_back(node);
        }
      }
    }
  }
  for (const auto& [name, nodes] : forbidden) {
    problems.Error("OPERATOR_NOT_ALLOWED", {.node = nodes[0]}, "The operator ", Printable(name),
                   " is not on the allowed list. It is used by ", Locate(*nodes[0]),
                   nodes.size() > 1 ? Text(" and ", nodes.size() - 1, " more") : "", ".");
  }
}

// Names only where dynamic shapes start, not everything downstream.
void CheckStaticShapes(const Model& model, Shapes& shapes, ProblemList& problems) {
  const auto is_dynamic = [&](const Value* value) {
    return value != nullptr && !value->is_initializer() && !shapes.StaticShapeOf(*value);
  };
  bool inputs_are_static = true;
  for (const Value* input : model.graph().FedInputs()) {
    if (!is_dynamic(input)) continue;
    inputs_are_static = false;
    problems.Error("DYNAMIC_SHAPE", {.value = input}, "Input ", Quoted(input->name()), " has no static shape: it is ",
                   TypeText(shapes.TypeOf(*input)), ". set-shapes or set-symbols gives it one.");
  }
  // Behind a dynamic input any size may have come from it, through a Shape node.
  if (!inputs_are_static) return;
  const auto check = [&](const Node& cause, const Value* value) {
    if (value == nullptr || !value->is_read() || !is_dynamic(value)) return;
    problems.Error("DYNAMIC_SHAPE", {&cause, value, {}}, "The shape of ", Quoted(value->name()), ", from ",
                   Locate(cause), ", cannot be shown to be static: it is ", TypeText(shapes.TypeOf(*value)), ".");
  };
  for (const Graph* graph : GraphsWithin(model.graph())) {
    for (const Node* node = graph->first_node(); node != nullptr; node = node->next()) {
      if (std::any_of(node->inputs().begin(), node->inputs().end(), is_dynamic)) continue;
      for (const Value* output : node->outputs()) check(*node, output);
      for (const Graph* body : node->Subgraphs()) {
        for (const Port& port : body->inputs()) check(*node, port.value);
      }
    }
  }
}

}  // namespace

void CheckTargetLimits(const Model& model, Shapes& shapes, const TargetLimits& limits, ProblemList& problems) {
  if (limits.restricts_operators) CheckOperators(model, AllowedOperators(limits.allowed_operators), problems);
  if (limits.static_shapes) CheckStaticShapes(model, shapes, problems);
}

}  // namespace onnxsmith
