// What reaches no output.
#include "analysis/problems/checks.h"

namespace onnxsmith {
namespace {

// By value id. Each scope is judged by its own outputs.
std::vector<bool> NeededValues(const Model& model, std::vector<bool>& needed_nodes) {
  std::vector<bool> needed(model.value_id_limit());
  std::vector<const Value*> pending;
  for (const Graph* graph : model.AllGraphs()) {
    for (const Port& port : graph->outputs()) pending.push_back(port.value);
  }
  while (!pending.empty()) {
    const Value* value = pending.back();
    pending.pop_back();
    if (value == nullptr) continue;
    needed[value->id()] = true;
    const Node* producer = value->producer();
    if (producer == nullptr || needed_nodes[producer->id()]) continue;
    needed_nodes[producer->id()] = true;
    pending.insert(pending.end(), producer->inputs().begin(), producer->inputs().end());
  }
  return needed;
}

}  // namespace

void CheckUse(const Model& model, ProblemList& problems) {
  if (model.graph().outputs().empty()) {
    problems.Error("NO_OUTPUTS", {.needs = "An output, through addOutput."}, "The model has no outputs.");
    return;
  }
  std::vector<bool> needed_nodes(model.node_id_limit());
  const std::vector<bool> needed = NeededValues(model, needed_nodes);
  std::vector<const Node*> nodes;
  std::vector<std::string> initializers;
  for (const Graph* graph : model.AllGraphs()) {
    for (const Node* node = graph->first_node(); node != nullptr; node = node->next()) {
      if (!needed_nodes[node->id()]) nodes.push_back(node);
    }
    for (const Value* value : graph->Initializers()) {
      if (!needed[value->id()]) initializers.push_back(value->name());
    }
  }
  if (!nodes.empty()) {
    problems.Warning("UNUSED_NODES", {.node = nodes[0], .repair = Step("removeUnused")}, "No output depends on ",
                     Locate(*nodes[0]),
                     nodes.size() > 1 ? Text(", nor on ", Counted(nodes.size() - 1, "other node")) : "", ".");
  }
  // Training graphs read initializers too.
  if (!initializers.empty() && model.header().training_info().empty()) {
    problems.Warning("UNUSED_INITIALIZERS", {.repair = Step("removeUnused")}, "No output depends on ",
                     Counted(initializers.size(), "initializer"), ": ", QuotedList(initializers, 3), ".");
  }
  for (const Value* input : model.graph().FedInputs()) {
    if (input->is_read()) continue;
    problems.Warning("UNUSED_INPUT",
                     {.value = input,
                      .repair = Step("removeInputs", {{"names", Json::array({input->name()})}}),
                      .caution = "Callers must stop feeding it."},
                     "Nothing reads the input ", Quoted(input->name()), ".");
  }
}

}  // namespace onnxsmith
