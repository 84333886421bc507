#include "edits/shapes/patch/folder.h"

#include "analysis/evaluate/evaluate.h"
#include "graph/constants.h"

namespace onnxsmith::tracing {
namespace {

constexpr int kLongestChain = 100;
constexpr uint64_t kLargestFoldedBytes = uint64_t{64} << 20;

}  // namespace

std::optional<Tensor> Folder::Compute(const Value* value, int depth) {
  if (auto constant = ConstantOf(value)) return constant->readable() ? constant : std::nullopt;
  const Node* node = value != nullptr ? value->producer() : nullptr;
  if (node == nullptr || depth > kLongestChain || !CanEvaluate(*node)) return std::nullopt;
  if (const auto [entry, added] = known_.try_emplace(value); !added) return entry->second;
  std::vector<std::optional<Tensor>> inputs;
  for (const Value* input : node->inputs()) {
    inputs.push_back(Compute(input, depth + 1));
    if (input != nullptr && !inputs.back()) return std::nullopt;
  }
  const auto results = Evaluate(*node, inputs, kLargestFoldedBytes);
  if (!results) return std::nullopt;
  return known_[value] = (*results)[value->output_index()];
}

}  // namespace onnxsmith::tracing
