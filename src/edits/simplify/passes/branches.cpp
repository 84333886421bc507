// Before: an If whose condition is constant. After: the nodes of the branch that it takes.
#include <algorithm>

#include "edits/common/call_expansion.h"
#include "edits/simplify/pass.h"
#include "graph/rewiring.h"

namespace onnxsmith::simplify {
namespace {

bool CanDissolve(const Graph& branch, const Node& node) {
  const std::vector<Value*> initializers = branch.Initializers();
  return branch.inputs().empty() && branch.outputs().size() == node.outputs().size() &&
         std::all_of(initializers.begin(), initializers.end(),
                     [](const Value* value) { return value->initializer().has_value(); });
}

// So that they move with the other nodes.
void TurnInitializersIntoNodes(Graph& branch) {
  for (Value* value : branch.Initializers()) {
    const std::optional<Tensor> tensor = value->initializer();
    if (!tensor) continue;
    Node& constant = branch.AddNode({"Constant", {}, {TensorAttribute("value", *tensor)}}, branch.first_node());
    value->SetInitializer(std::nullopt);
    constant.SetOutput(0, value);
  }
}

bool TakeConstantBranch(Node& node, Rewriter& rewriter) {
  const auto condition = UniformNumber(node.input(0));
  const Attribute* taken = condition ? node.attribute(*condition != 0 ? "then_branch" : "else_branch") : nullptr;
  if (taken == nullptr || taken->graphs.size() != 1 || !CanDissolve(*taken->graphs[0], node)) return false;
  Graph& branch = *taken->graphs[0];
  Model& model = node.model();
  const std::vector<Value*> reads = node.Reads();
  // Frees its names for the branch that stays.
  node.RemoveAttribute(*condition != 0 ? "else_branch" : "then_branch");
  TurnInitializersIntoNodes(branch);
  std::vector<Value*> results;
  for (const Port& port : branch.outputs()) results.push_back(port.value);
  const std::vector<Node*> body = branch.Nodes();
  for (Node* moved : body) {
    moved->MoveTo(node.graph(), &node);
    if (!moved->name().empty() && model.NodesNamed(moved->name(), 2).size() > 1) {
      moved->SetName(model.FreshNodeName(moved->name()));
    }
    rewriter.Revisit(*moved);
  }
  while (!branch.outputs().empty()) branch.RemoveOutput(branch.outputs().size() - 1);
  BypassResults(node, std::move(results), body);
  node.Remove();
  RemoveIfUnread(reads);
  return true;
}

}  // namespace

Pass BranchesPass() { return {"branches", {{{"If"}, TakeConstantBranch, 1}}}; }

}  // namespace onnxsmith::simplify
