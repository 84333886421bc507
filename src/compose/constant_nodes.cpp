#include "compose/constant_nodes.h"

#include <algorithm>
#include <unordered_set>

#include "analysis/basics.h"
#include "graph/sorting.h"
#include "operators/traits.h"

namespace onnxsmith {
namespace {

// Looks into subgraphs and functions. Of an operator without a schema nothing is known.
bool IsRepeatable(const Node& root) {
  std::vector<const Node*> pending{&root};
  std::unordered_set<const Graph*> entered;
  while (!pending.empty()) {
    const Node& node = *pending.back();
    pending.pop_back();
    std::vector<Graph*> bodies = node.Subgraphs();
    if (Graph* function = node.model().FunctionCalledBy(node)) {
      bodies.push_back(function);
    } else if (!node.Is("Constant") &&
               (HasTrait(node, trait::kRandom) || node.Is("Dropout") || OperatorOf(node) == nullptr)) {
      return false;
    }
    for (const Graph* body : bodies) {
      if (!entered.insert(body).second) continue;
      for (const Node* inner : body->Nodes()) pending.push_back(inner);
    }
  }
  return true;
}

}  // namespace

ConstantNodes::ConstantNodes(const Model& model) : constant_(model.node_id_limit()) {
  for (const Node* node : TopologicalOrder(model.graph())) {
    const std::vector<Value*> reads = node->Reads();
    const auto is_constant = [&](const Value* value) { return IsConstant(*value); };
    constant_[node->id()] = std::all_of(reads.begin(), reads.end(), is_constant) && IsRepeatable(*node);
  }
}

bool ConstantNodes::IsConstant(const Value& value) const {
  return value.producer() != nullptr ? Contains(*value.producer()) : value.is_initializer();
}

}  // namespace onnxsmith
