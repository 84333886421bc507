// Before: constants of equal type, shape and bytes. After: their readers share one.
#include "edits/simplify/pass.h"
#include "graph/rewiring.h"

namespace onnxsmith::simplify {
namespace {

bool ShareConstant(Value& constant, Rewriter& rewriter) {
  std::vector<bool>& pooled = rewriter.memory().pooled;
  if (constant.id() >= pooled.size()) pooled.resize(2 * size_t{constant.id()} + 1);
  if (pooled[constant.id()]) return false;
  pooled[constant.id()] = true;
  const auto tensor = DenseConstant(&constant);
  Value* first = tensor && !constant.is_output() ? rewriter.memory().constants.Intern(constant) : nullptr;
  if (!tensor || first == nullptr) return false;
  // A Constant node has no inputs, so at the front it precedes its new readers.
  if (Node* producer = first->producer(); producer != nullptr && producer->previous() != nullptr) {
    producer->MoveTo(first->graph(), first->graph().first_node());
  }
  constant.RedirectUses(*first);
  RemoveIfUnread({&constant});
  rewriter.Spend(-static_cast<int64_t>(tensor->byte_size()));
  return true;
}

bool ShareConstantInputs(Node& node, Rewriter& rewriter) {
  bool changed = false;
  for (size_t index = 0; index < node.inputs().size(); ++index) {
    if (IsConstant(node.input(index)) && ShareConstant(*node.input(index), rewriter)) changed = true;
  }
  return changed;
}

}  // namespace

Pass DuplicatesPass() { return {"duplicates", {{{}, ShareConstantInputs, 0}}}; }

}  // namespace onnxsmith::simplify
