#include "edits/common/staleness.h"

#include <vector>
#include "operators/traits.h"

namespace onnxsmith {
namespace {

constexpr size_t kFollowedReads = 128;

// Sizes are never computed with these.
bool IsLayer(const Node& node) {
  if (HasTrait(node, trait::kProduct | trait::kConvolves | trait::kRecurrent)) return true;
  const Operator* row = OperatorOf(node);
  if (row == nullptr) return false;
  if (row->family == Family::kActivation) return !HasTrait(node, trait::kPassesRange);
  return row->family == Family::kNormalization || (HasTrait(node, trait::kPerSample) && *row->operands == '\0');
}

// Whether the node may pass sizes on from that input, but takes none there.
bool OnlyPassesOn(const Use& use) {
  const Node& node = *use.node;
  if (node.outputs().size() != 1) return false;
  if (HasTrait(node, trait::kPointwise) || node.Is("Concat")) return true;
  return use.index == 0 && (HasTrait(node, trait::kReshapes | trait::kKeepsShape) || node.Is("Transpose"));
}

// False if its elements plainly depend on those of an input, so that no shape can be known from them.
bool MayComeFromSizes(const Value& value) {
  std::vector<const Value*> reached = {&value};
  for (size_t next = 0; next < reached.size() && next < kFollowedReads; ++next) {
    if (reached[next] == nullptr) continue;
    const Value& current = *reached[next];
    const Node* node = current.producer();
    if (node != nullptr ? IsLayer(*node) : current.graph().is_main() && !current.is_initializer()) return false;
    if (node == nullptr || HasTrait(*node, trait::kReadsShape)) continue;
    reached.insert(reached.end(), node->inputs().begin(), node->inputs().end());
  }
  return true;
}

}  // namespace

void MarkResultsStale(const Node& node) {
  for (Value* output : node.outputs()) {
    if (output != nullptr) output->MarkStale();
  }
  for (const Graph* body : node.Subgraphs()) {
    for (const Port& input : body->inputs()) input.value->MarkStale();
  }
}

bool KeepsTypeAndShape(const Node& node) {
  return node.outputs().size() == 1 && HasTrait(node, trait::kKeepsShape) &&
         !HasTrait(node, trait::kRetypes | trait::kGivesBool);
}

bool LeavesShapesAlone(const Node& node) {
  if (!KeepsTypeAndShape(node) || node.output() == nullptr) return false;
  return !MayComeFromSizes(*node.output()) || !MayDecideShapes(*node.output());
}

bool MayDecideShapes(const Value& value) {
  std::vector<const Value*> reached = {&value};
  size_t reads = 0;
  while (!reached.empty()) {
    const Value* current = reached.back();
    reached.pop_back();
    if (current == nullptr) continue;
    if (current->is_output() && !current->graph().is_main()) return true;
    for (const Use& use : current->uses()) {
      const Node& node = *use.node;
      if (++reads > kFollowedReads) return true;
      if (IsLayer(node)) continue;
      if (!OnlyPassesOn(use)) return true;
      reached.push_back(node.output());
    }
  }
  return false;
}

}  // namespace onnxsmith
