#include "edits/simplify/pointwise_chain.h"

#include <algorithm>

#include "edits/simplify/matching.h"

namespace onnxsmith::simplify {
namespace {

constexpr size_t kLongestChain = 8;

Value* PointwiseData(const Node& node, bool any_constants, Rewriter& rewriter) {
  // What a Dropout draws in training depends on the layout.
  if (HasTrait(node, trait::kUnary)) return IsA(node, "Dropout") ? nullptr : node.input(0);
  const auto operand = BroadcastsFreely(node) ? SplitOffConstant(node) : std::nullopt;
  if (operand && operand->constant.type() == kString) return nullptr;
  if (!operand || (!any_constants && operand->constant.rank() > 0)) return nullptr;
  const bool fits = operand->constant.byte_size() <= uint64_t{16} << 10 &&
                    rewriter.BroadcastsInto(operand->constant.shape(), operand->data);
  return fits ? operand->data : nullptr;
}

}  // namespace

PointwiseChain PointwiseChainBefore(Value& value, bool any_constants, Rewriter& rewriter) {
  PointwiseChain chain{{}, &value};
  while (chain.nodes.size() < kLongestChain) {
    Node* node = PrivateProducerOf(chain.source);
    Value* data = node != nullptr ? PointwiseData(*node, any_constants, rewriter) : nullptr;
    if (data == nullptr) break;
    chain.nodes.push_back(node);
    chain.source = data;
  }
  std::reverse(chain.nodes.begin(), chain.nodes.end());
  return chain;
}

Value& RunChainOn(const PointwiseChain& chain, Value& source, Rewriter& rewriter) {
  Value* old_data = chain.source;
  Value* new_data = &source;
  for (Node* node : chain.nodes) {
    rewriter.SetInput(*node, node->input(0) == old_data ? 0 : 1, *new_data);
    old_data = node->output();
    new_data = &node->graph().NewValue(old_data->name());
    node->SetOutput(0, new_data);
  }
  return *new_data;
}

}  // namespace onnxsmith::simplify
