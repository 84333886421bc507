// Before: two nodes with the same operator, inputs and attributes. After: readers of the second read the first.
// Random operators, control flow and opaque nodes are never merged.
#include <algorithm>

#include "edits/simplify/pass.h"
#include "graph/rewiring.h"
#include "tensor/compare.h"

namespace onnxsmith::simplify {
namespace {

bool IsRepeatable(const Node& node) {
  const Operator* row = node.inputs().empty() || node.output() == nullptr ? nullptr : OperatorOf(node);
  if (row == nullptr || (row->traits & trait::kRandom) != 0) return false;
  if (IsOneOf(node, "Dropout Identity")) return false;
  return std::all_of(node.attributes().begin(), node.attributes().end(), [](const Attribute& attribute) {
    return attribute.graphs.empty() && attribute.sparse_tensors.empty();
  });
}

std::vector<Value*> CanonicalInputs(const Node& node) {
  std::vector<Value*> inputs = node.inputs();
  if (inputs.size() == 2 && inputs[0] != nullptr && inputs[1] != nullptr && inputs[0]->id() > inputs[1]->id() &&
      node.attributes().empty() && HasTrait(node, trait::kCommutative)) {
    std::swap(inputs[0], inputs[1]);
  }
  return inputs;
}

size_t ExpressionHash(const Node& node) {
  const std::hash<std::string> hash_text;
  size_t hash = hash_text(node.op_type()) + node.outputs().size();
  for (const Value* input : CanonicalInputs(node)) hash = hash * 1000003 + (input != nullptr ? input->id() + 1 : 0);
  for (const Attribute& attribute : node.attributes()) {
    hash += hash_text(attribute.proto.SerializeAsString());
    for (const Tensor& tensor : attribute.tensors) hash += tensor.readable() ? ContentFingerprint(tensor) : 0;
  }
  return hash;
}

bool HasSameAttribute(const Node& node, const Attribute& attribute) {
  const Attribute* other = node.attribute(attribute.name());
  return other != nullptr && other->proto.SerializeAsString() == attribute.proto.SerializeAsString() &&
         std::equal(attribute.tensors.begin(), attribute.tensors.end(), other->tensors.begin(), other->tensors.end(),
                    HaveSameContent);
}

bool CanStandIn(const Node& first, Node& second) {
  if (first.removed() || first.op_type() != second.op_type() || first.domain() != second.domain()) return false;
  if (first.outputs().size() != second.outputs().size() || first.attributes().size() != second.attributes().size()) {
    return false;
  }
  for (size_t index = 0; index < first.outputs().size(); ++index) {
    if ((first.output(index) == nullptr) != (second.output(index) == nullptr)) return false;
  }
  return CanonicalInputs(first) == CanonicalInputs(second) && IsAvailableAt(*first.output(), second) &&
         std::all_of(first.attributes().begin(), first.attributes().end(),
                     [&](const Attribute& attribute) { return HasSameAttribute(second, attribute); });
}

bool MergeWithEarlierTwin(Node& node, Rewriter& rewriter) {
  if (!IsRepeatable(node)) return false;
  auto& seen = rewriter.memory().expressions;
  const size_t hash = ExpressionHash(node);
  for (const Graph* graph = &node.graph(); graph != nullptr; graph = SharingParent(*graph)) {
    const auto twin = seen.find({graph->id(), hash});
    if (twin == seen.end() || !CanStandIn(*twin->second, node)) continue;
    for (size_t index = 0; index < node.outputs().size(); ++index) {
      if (Value* output = node.output(index)) Bypass(*output, *twin->second->output(index));
    }
    RemoveWithUnreadInputs(node);
    return true;
  }
  seen[{node.graph().id(), hash}] = &node;
  return false;
}

}  // namespace

Pass SubexpressionsPass() { return {"subexpressions", {{{}, MergeWithEarlierTwin, 0}}}; }

}  // namespace onnxsmith::simplify
