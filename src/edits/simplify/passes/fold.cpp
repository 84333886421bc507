// Before: a node whose inputs are all constant. After: its results as constants.
// It stays if the evaluator does not cover it, or if the file would grow by more than is allowed.
#include <algorithm>

#include "analysis/evaluate/evaluate.h"
#include "edits/simplify/pass.h"
#include "operators/matching.h"

namespace onnxsmith::simplify {
namespace {

// A larger weight that a Cast widens was stored narrow on purpose.
constexpr uint64_t kMostWidenedBytes = uint64_t{16} << 10;
constexpr size_t kMostReadersExamined = 16;
constexpr size_t kMostOperandsExamined = 64;

bool ReadsOnlyConstants(const Node& node) {
  return std::all_of(node.inputs().begin(), node.inputs().end(),
                     [](const Value* input) { return input == nullptr || IsConstant(input); });
}

// Whether folding is likely to remove every reader, as when a weight is cut into three.
bool WillBeUnread(const Value& constant, const Node& folded) {
  if (constant.is_output() || constant.uses().size() > kMostReadersExamined) return false;
  return std::all_of(constant.uses().begin(), constant.uses().end(), [&](const Use& use) {
    const Node& reader = *use.node;
    return &reader == &folded ||
           (reader.inputs().size() <= kMostOperandsExamined && CanEvaluate(reader) && ReadsOnlyConstants(reader));
  });
}

struct FreedBytes {
  int64_t now = 0;
  int64_t in_the_end = 0;  // This node's share.
};

FreedBytes BytesFreedBy(const Node& node, std::span<const std::optional<Tensor>> inputs) {
  FreedBytes freed;
  for (size_t index = 0; index < inputs.size(); ++index) {
    const std::optional<Tensor>& input = inputs[index];
    if (!input || !WillBeUnread(*node.input(index), node)) continue;
    const auto bytes = static_cast<int64_t>(input->byte_size());
    const int64_t readers = std::ssize(node.input(index)->uses());
    freed.in_the_end += bytes / readers;
    if (readers == 1) freed.now += bytes;
  }
  return freed;
}

// Before opset 9 a Constant node holds only floats.
bool CanHold(const Value* output, const Tensor& result) {
  return output == nullptr || !output->is_output() || output->graph().Opset() >= 9 || IsFloat(result.type());
}

Tensor StoredLike(const Tensor& result, std::span<const std::optional<Tensor>> inputs) {
  for (const auto& input : inputs) {
    if (input && input->prefers_external()) return result.Replacing(*input);
  }
  return result;
}

bool FoldConstantNode(Node& node, Rewriter& rewriter) {
  if (!IsConstant(node.input(0)) || !ReadsOnlyConstants(node) || !CanEvaluate(node)) return false;
  const bool dequantizes = IsA(node, "DequantizeLinear");
  if (dequantizes && !rewriter.options().dequantize) return false;
  std::vector<std::optional<Tensor>> inputs;
  for (const Value* input : node.inputs()) {
    inputs.push_back(DenseConstant(input));
    if (input != nullptr && !inputs.back()) return false;
  }
  const FreedBytes freed = BytesFreedBy(node, inputs);
  const auto room = static_cast<uint64_t>(freed.in_the_end + rewriter.affordable_bytes());
  auto results = Evaluate(node, inputs, room);
  if (!results) return false;
  uint64_t made = 0;
  for (size_t index = 0; index < results->size(); ++index) {
    const auto result = rewriter.Derived((*results)[index], node);
    if (!result || !CanHold(node.output(index), *result)) return false;
    made += result->byte_size();
    (*results)[index] = StoredLike(*result, inputs);
  }
  const bool widens = IsA(node, "Cast") && made > kMostWidenedBytes && std::cmp_greater(made, freed.in_the_end);
  // A weight that serves in two layouts, as a tied embedding table does, was stored once on purpose.
  const bool copies =
      IsOneOf(node, "Transpose Reshape") && made > kSmallTensorBytes && !WillBeUnread(*node.input(0), node);
  if (made > room || ((widens || copies) && !rewriter.options().max_growth)) return false;
  rewriter.Spend(static_cast<int64_t>(made) - freed.now);
  rewriter.ReplaceByConstants(node, *results);
  return true;
}

}  // namespace

Pass FoldPass() { return {"fold", {{{}, FoldConstantNode, 1}}}; }

}  // namespace onnxsmith::simplify
