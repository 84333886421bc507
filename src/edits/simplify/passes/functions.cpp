// Before: a call of a local function that is called only there, or that has at most one operator.
// After: the function's nodes, where other passes can see their inputs. Other functions stay, and are simplified
// inside.
#include "edits/model/inline_functions.h"
#include "edits/simplify/pass.h"

namespace onnxsmith::simplify {
namespace {

bool HasOneOperatorAtMost(const Graph& function) {
  size_t operators = 0;
  for (const Node* node = function.first_node(); node != nullptr && operators <= 1; node = node->next()) {
    if (!node->Subgraphs().empty() || !IsDefaultDomain(node->domain())) return false;
    if (!IsA(*node, "Constant")) ++operators;
  }
  return operators <= 1;
}

bool InlineSmallOrSingleCall(Node& node, Rewriter& rewriter) {
  Model& model = node.model();
  Graph* function = model.functions().empty() ? nullptr : model.FunctionCalledBy(node);
  // A runtime may have a kernel of its own for these, with the function as a fallback.
  if (function == nullptr || IsDefaultDomain(node.domain()) || node.domain() == "com.microsoft") return false;
  auto& counts = rewriter.memory().call_counts;
  if (counts.empty()) {
    for (const Node* each : model.AllNodes()) ++counts[model.FunctionCalledBy(*each)];
  }
  // Inlining only into the main graph ends even if functions call each other in a ring.
  if (!node.graph().Root().is_main()) return false;
  // The second test walks the whole body, so it must not run for every call of a function that stays.
  if ((counts[function] != 1 && !HasOneOperatorAtMost(*function)) || !CanInlineAsItIs(node, *function)) return false;
  const bool is_last_call = --counts[function] == 0;
  for (Node* added : InlineCall(node, *function)) rewriter.Revisit(*added);
  if (is_last_call) model.RemoveFunction(*function);
  return true;
}

}  // namespace

Pass FunctionsPass() { return {"functions", {{{}, InlineSmallOrSingleCall, 0}}}; }

}  // namespace onnxsmith::simplify
