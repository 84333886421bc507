// Before: a channel shuffle, Reshape [N,G,C,H,W], Transpose, Reshape. After: Reshape [N,G,C,H*W], Transpose, Reshape.
// Left alone: nodes linked to an output of too many axes, or to an operator that needs them all, as a 3-D Conv does.
#include "edits/lower/max_rank.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "edits/common/call_expansion.h"
#include "edits/common/shapes_in_calls.h"
#include "edits/common/wiring.h"
#include "edits/lower/folded_values.h"
#include "edits/model/inline_functions.h"
#include "graph/constants.h"
#include "graph/rewiring.h"

namespace onnxsmith::lower {
namespace {

bool HasTooManyAxes(const Value* value, Shapes& shapes, size_t max_rank) {
  return value != nullptr && shapes.DimsOf(*value).value_or(Dims()).size() > max_rank;
}

// Only a call shows the sizes in a function. Its callers go too, since values that it takes or gives pass through them.
void InlineWhereNeeded(Model& model, size_t max_rank) {
  std::vector<Graph*> functions;
  ShapesInCalls shapes(model);
  for (Graph* function : model.functions()) {
    const auto holds_such_value = [&](Shapes* view) {
      return std::ranges::any_of(GraphsWithin(*function), [&](const Graph* graph) {
        return std::ranges::any_of(graph->Values(),
                                   [&](const Value* one) { return HasTooManyAxes(one, *view, max_rank); });
      });
    };
    if (std::ranges::any_of(shapes.ViewsOf(*function), holds_such_value)) functions.push_back(function);
  }
  for (size_t next = 0; next < functions.size(); ++next) {
    for (Node* call : CallsOf(*functions[next])) {
      Graph& caller = call->graph().Root();
      if (caller.is_function() && std::ranges::count(functions, &caller) == 0) functions.push_back(&caller);
    }
  }
  if (!functions.empty()) InlineFunctions(model, functions);
}

// The nodes that read or make such values, in running order, grouped as those values link them.
std::vector<std::vector<Node*>> LinkedNodes(Model& model, Shapes& shapes, size_t max_rank) {
  std::vector<Id> leaders(model.node_id_limit());
  std::iota(leaders.begin(), leaders.end(), 0);
  const auto leader_of = [&leaders](Id id) {
    while (leaders[id] != id) id = leaders[id] = leaders[leaders[id]];
    return id;
  };
  std::vector<Node*> nodes;
  for (Node* node : NodesWithin(model.graph())) {
    bool is_concerned = false;
    for (const Value* output : node->outputs()) is_concerned = HasTooManyAxes(output, shapes, max_rank) || is_concerned;
    for (const Value* input : node->inputs()) {
      if (!HasTooManyAxes(input, shapes, max_rank)) continue;
      is_concerned = true;
      if (input->producer() != nullptr && !ConstantOf(input))
        leaders[leader_of(input->producer()->id())] = leader_of(node->id());
    }
    if (is_concerned && !ConstantOf(node->output())) nodes.push_back(node);
  }
  std::map<Id, size_t> places;
  std::vector<std::vector<Node*>> groups;
  for (Node* node : nodes) {
    const auto [place, is_new] = places.emplace(leader_of(node->id()), groups.size());
    if (is_new) groups.emplace_back();
    groups[place->second].push_back(node);
  }
  return groups;
}

}  // namespace

size_t LimitRank(Model& model, size_t max_rank) {
  // Older opsets broadcast in another way.
  if (model.graph().Opset() < 7) return 0;
  InlineWhereNeeded(model, max_rank);
  Shapes shapes(model, Shapes::Trust::kElementTypes);
  SizeBuilder sizes(model);
  std::vector<Value*> reads;
  size_t count = 0;
  for (const std::vector<Node*>& nodes : LinkedNodes(model, shapes, max_rank)) {
    const SizeBuilder sizes_before = sizes;
    Transaction transaction(model.journal());
    try {
      FoldedValues values(shapes, sizes, max_rank);
      for (Node* node : nodes) {
        reads.insert(reads.end(), node->inputs().begin(), node->inputs().end());
        FoldNode(*node, values);
      }
      transaction.Commit();
      count += nodes.size();
    } catch (const Error& error) {
      if (error.code() != Code::kUnsupported) throw;
      sizes = sizes_before;
    }
  }
  RemoveIfUnread(std::move(reads));
  return count;
}

}  // namespace onnxsmith::lower
