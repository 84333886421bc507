// Before: calls of local functions. After: copies of their bodies, with the calls' attributes filled in.
// Refused: recursion, a body that cannot be converted to the caller's opset, and a result past the limits of size.
#include "edits/model/inline_functions.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "analysis/basics.h"
#include "edits/common/call_expansion.h"
#include "edits/common/wiring.h"
#include "edits/model/convert_opset.h"
#include "graph/schemas.h"
#include "graph/sorting.h"
#include "operation/operation.h"
#include "operation/selection.h"
#include "support/limits.h"
#include "support/progress.h"

namespace onnxsmith {
namespace {

using FunctionSet = std::unordered_set<const Graph*>;

int NestingDepth(const Graph& graph) {
  int depth = 0;
  for (const Graph* scope = graph.parent(); scope != nullptr; scope = scope->parent()) ++depth;
  return depth;
}

bool NestsTooDeep(const Node& call, Graph& function) {
  const std::vector<Graph*> scopes = GraphsWithin(function);
  return std::any_of(scopes.begin(), scopes.end(), [&](const Graph* scope) {
    return NestingDepth(*scope) + NestingDepth(call.graph()) > limits::kSubgraphDepth;
  });
}

// A node of the function that follows another definition under the caller's opsets, or null.
const Node* NodeOfOtherOpset(const Node& call, Graph& function) {
  for (const Node* node : NodesWithin(function)) {
    const int64_t own = function.Opset(node->domain());
    const int64_t theirs = call.graph().Opset(node->domain());
    if (theirs == 0 || own == 0 || own == theirs || call.model().FunctionCalledBy(*node) != nullptr) continue;
    const onnx::OpSchema* schema = SchemaOf(*node);
    if (schema == nullptr || schema != FindSchema(node->op_type(), node->domain(), theirs)) return node;
  }
  return nullptr;
}

void ImportMissingOpsets(Graph& caller, const Graph& function) {
  for (const auto& import : function.function_header().opset_import()) {
    const int64_t own = caller.Opset(import.domain());
    ImportDomain(caller, UsualDomain(import.domain()), own != 0 ? own : import.version());
  }
}

// Walks the calls depth-first, to refuse recursion and a blow-up before any work is done.
void RefuseEndlessExpansion(Model& model, const std::vector<Graph*>& roots, const FunctionSet& chosen) {
  struct Visit {
    Graph* graph;
    std::vector<Node*> nodes;
    uint64_t size = 0;
  };
  std::unordered_map<const Graph*, std::optional<uint64_t>> sizes;  // Nothing while it is being visited.
  uint64_t total = 0;
  for (Graph* root : roots) {
    std::vector<Visit> stack = {{root, NodesWithin(*root)}};
    while (!stack.empty()) {
      Visit& top = stack.back();
      if (top.nodes.empty()) {
        sizes[top.graph] = top.size;
        stack.pop_back();
        continue;
      }
      Graph* callee = model.FunctionCalledBy(*top.nodes.back());
      if (chosen.contains(callee) && sizes.try_emplace(callee).second) {
        stack.push_back({callee, NodesWithin(*callee)});
        continue;
      }
      const std::optional<uint64_t> inner = chosen.contains(callee) ? sizes[callee] : 0;
      if (!inner) Refuse(Code::kCycle, "Cannot inline ", Describe(*callee), ": it calls itself.");
      top.size += *inner + 1;
      top.nodes.pop_back();
      if (total + top.size > limits::kNodes)
        Refuse(Code::kLimit, "Inlining would make over ", limits::kNodes, " nodes.");
    }
    total += sizes[root].value_or(0);
  }
}

void RunInlineFunctions(Call& call) {
  Model& model = call.model();
  std::vector<Graph*> functions = call.Has("functions") ? std::vector<Graph*>() : model.functions();
  for (const std::string& name : call.Strings("functions")) {
    Graph& scope = FindScope(model, Json(name));
    if (!scope.is_function()) Refuse(Code::kBadArgument, Quoted(name), " is a graph, not a function.");
    if (std::find(functions.begin(), functions.end(), &scope) == functions.end()) functions.push_back(&scope);
  }
  if (functions.empty()) return;
  const size_t calls = InlineFunctions(model, functions);
  call.Note("Inlined ", Counted(calls, "call"), " and removed ", Counted(functions.size(), "function"), ".");
}

const Registration kInlineFunctions({
    .name = "inlineFunctions",
    .group = "Model",
    .help = "Replaces calls of the model's local functions by their bodies.",
    .parameters = {Optional("functions", Kind::kStrings, "Only these, by name or as domain:name; by default all.")},
    .run = RunInlineFunctions,
    .details = "Inner nodes and values are named after the call, and keep their metadata. A body written for another "
               "opset is converted first. A function that calls itself is refused.",
});

}  // namespace

bool CanInlineAsItIs(const Node& call, Graph& function) {
  return call.inputs().size() <= function.inputs().size() && call.outputs().size() <= function.outputs().size() &&
         !NestsTooDeep(call, function) && NodeOfOtherOpset(call, function) == nullptr;
}

std::vector<Node*> InlineCall(Node& call, Graph& function) {
  if (NestsTooDeep(call, function)) {
    Refuse(Code::kLimit, "Inlining ", Describe(call), " would nest subgraphs over ", limits::kSubgraphDepth, " deep.");
  }
  if (const Node* odd = NodeOfOtherOpset(call, function); odd != nullptr && IsDefaultDomain(odd->domain())) {
    ConvertScopeOpset(function, call.graph().Opset());
  }
  if (const Node* odd = NodeOfOtherOpset(call, function)) {
    Refuse(Code::kUnsupported, "Cannot inline ", Describe(function), ": ", Describe(*odd), " follows version ",
           function.Opset(odd->domain()), " of ", Quoted(odd->domain()), ", and the caller version ",
           call.graph().Opset(odd->domain()), ".");
  }
  ImportMissingOpsets(call.graph().Root(), function);
  TensorMasks masks(TensorMasks::Mode::kAll);
  return ExpandCall(call, ExportFunction(function, masks.Writer()), masks);
}

size_t InlineFunctions(Model& model, const std::vector<Graph*>& functions) {
  const FunctionSet chosen(functions.begin(), functions.end());
  std::vector<Graph*> roots = {&model.graph()};
  for (Graph* function : model.functions()) {
    if (!chosen.contains(function)) roots.push_back(function);
  }
  RefuseEndlessExpansion(model, roots, chosen);
  for (Graph* function : functions) SortNodes(*function);
  std::vector<Node*> pending;
  for (Graph* root : roots) {
    for (Node* node : NodesWithin(*root)) pending.push_back(node);
  }
  size_t calls = 0;
  for (size_t next = 0; next < pending.size(); ++next) {
    Node& node = *pending[next];
    Graph* function = model.NodeWithId(node.id()) != nullptr ? model.FunctionCalledBy(node) : nullptr;
    if (!chosen.contains(function)) continue;
    if (++calls % 256 == 0) ReportProgress("Inlining", static_cast<double>(calls), 0);
    for (Node* added : InlineCall(node, *function)) {
      pending.push_back(added);
      for (Graph* subgraph : added->Subgraphs()) {
        for (Node* nested : NodesWithin(*subgraph)) pending.push_back(nested);
      }
    }
  }
  for (Graph* function : functions) model.RemoveFunction(*function);
  return calls;
}

}  // namespace onnxsmith
