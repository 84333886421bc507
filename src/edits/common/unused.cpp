#include "edits/common/unused.h"

#include <vector>

#include "graph/constants.h"
#include "graph/port_lists.h"
#include "support/error.h"

namespace onnxsmith {
namespace {

// What the main graph's outputs depend on.
class Liveness {
 public:
  explicit Liveness(const Model& model) : values_(model.value_id_limit()), nodes_(model.node_id_limit()) {
    Enter(model.graph());
    while (!pending_.empty()) {
      const Node* node = pending_.back();
      pending_.pop_back();
      for (const Value* input : node->inputs()) Mark(input);
      for (const Graph* subgraph : node->Subgraphs()) Enter(*subgraph);
      if (const Graph* function = model.FunctionCalledBy(*node)) Enter(*function);
    }
  }

  bool Has(const Value& value) const { return values_[value.id()]; }
  bool Has(const Node& node) const { return nodes_[node.id()]; }
  bool Has(const Graph& graph) const { return graphs_.contains(&graph); }

 private:
  void Enter(const Graph& graph) {
    if (!graphs_.insert(&graph).second) return;
    for (const Port& port : graph.outputs()) Mark(port.value);
    for (const std::string& name : AnnotationParameters(graph)) Mark(graph.Resolve(name));
  }

  void Mark(const Value* value) {
    if (value == nullptr) return;
    values_[value->id()] = true;
    const Node* producer = value->producer();
    if (producer == nullptr || nodes_[producer->id()]) return;
    nodes_[producer->id()] = true;
    pending_.push_back(producer);
  }

  std::vector<bool> values_;
  std::vector<bool> nodes_;
  std::unordered_set<const Graph*> graphs_;
  std::vector<const Node*> pending_;
};

}  // namespace

void RefuseTrainingModel(const Model& model) {
  if (model.header().training_info_size() == 0) return;
  Refuse(Code::kUnsupported, "The model has training information, which depends on values that this would change.");
}

std::unordered_set<std::string> AnnotationParameters(const Graph& graph) {
  std::unordered_set<std::string> names;
  for (const auto& annotation : graph.header().quantization_annotation()) {
    for (const auto& parameter : annotation.quant_parameter_tensor_names()) names.insert(parameter.value());
  }
  return names;
}

RemovedCounts RemoveUnused(Model& model) {
  const Liveness live(model);
  RemovedCounts removed;
  std::vector<Graph*> graphs = model.AllGraphs();
  std::erase_if(graphs, [&](const Graph* graph) { return !live.Has(*graph); });
  for (const Graph* graph : graphs) {
    for (Node* node : graph->Nodes()) {
      if (live.Has(*node)) continue;
      node->Remove();
      ++removed.nodes;
    }
  }
  RemoveInputsIf(model.graph(), [&live](const Value& input) { return input.is_initializer() && !live.Has(input); });
  for (const Graph* graph : graphs) {
    for (Value* initializer : graph->Initializers()) {
      // A subgraph's inputs are matched by position.
      if (live.Has(*initializer) || (initializer->is_input() && !graph->is_main())) continue;
      RemoveConstant(*initializer);
      ++removed.initializers;
    }
  }
  for (Graph* function : std::vector(model.functions())) {
    if (live.Has(*function)) continue;
    model.RemoveFunction(*function);
    ++removed.functions;
  }
  return removed;
}

}  // namespace onnxsmith
