// An accelerator's limits: which operators it has, and whether it needs static shapes.
#include <algorithm>

#include "analysis/problems/checks.h"
#include "analysis/targets/fit.h"
#include "graph/types.h"

namespace onnxsmith {
namespace {

void CheckOperators(const Model& model, Shapes& shapes, const std::vector<std::string>& allowed,
                    ProblemList& problems) {
  OperatorList listed;
  for (const std::string& entry : allowed) listed.Add(entry);
  for (const Problem& problem : ProblemsOf(FitOf(model, shapes, Target("", std::move(listed)))))
    problems.Error(problem.code, {.node = problem.node}, problem.message);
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
  if (limits.restricts_operators) CheckOperators(model, shapes, limits.allowed_operators, problems);
  if (limits.static_shapes) CheckStaticShapes(model, shapes, problems);
}

}  // namespace onnxsmith
