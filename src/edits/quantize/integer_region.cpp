#include "edits/quantize/integer_region.h"

#include <algorithm>
#include <ranges>

#include "operators/matching.h"
#include "operators/traits.h"

namespace onnxsmith {
namespace {

// An integer kernel does a Relu or a Clip on the way, by the range of its result.
Value& AfterClipping(Value& result) {
  const Node* reader = result.SoleConsumer();
  const bool clips = reader != nullptr && &reader->graph() == &result.graph() && IsOneOf(*reader, "Relu Clip") &&
                     reader->input(0) == &result && reader->output() != nullptr;
  return clips ? *reader->output() : result;
}

}  // namespace

bool KeepsLevels(const Node& node) {
  return HasTrait(node, trait::kReshapes) || IsOneOf(node, "Transpose Slice Split DepthToSpace") ||
         (node.Is("MaxPool") && node.output(1) == nullptr) ||
         (node.Is("Resize") && node.String("mode") != "cubic" && node.attribute("extrapolation_value") == nullptr);
}

IntegerRegion::IntegerRegion(const Model& model, const std::unordered_set<const Node*>& layers,
                             std::function<bool(const Value&)> may_quantize)
    : may_quantize_(std::move(may_quantize)) {
  const std::vector<Node*> nodes = QuantizableNodes(model.graph());
  const auto feeds = [this](const Value* output) { return output != nullptr && feeds_layer_.contains(output); };
  for (const Node* node : std::views::reverse(nodes)) {
    if (layers.contains(node) || std::any_of(node->outputs().begin(), node->outputs().end(), feeds))
      feeds_layer_.insert(node->inputs().begin(), node->inputs().end());
  }
  feeds_layer_.erase(nullptr);
  for (Node* node : nodes) Consider(*node, layers.contains(node));
}

void IntegerRegion::Consider(Node& node, bool is_layer) {
  const auto is_quantized = [this](const Value* value) { return sources_.contains(value); };
  const bool keeps_levels = KeepsLevels(node) && is_quantized(node.input(0));
  const bool computes = HasTrait(node, trait::kIntegerKernel) && feeds_layer_.contains(node.output()) &&
                        std::all_of(node.inputs().begin(), node.inputs().end(), is_quantized) &&
                        may_quantize_(AfterClipping(*node.output()));
  if (!is_layer && !computes && !keeps_levels) return;
  if (is_layer) Add(*node.input(0), *node.input(0));
  for (Value* output : node.outputs()) {
    if (!feeds_layer_.contains(output)) continue;
    Value& result = keeps_levels ? *output : AfterClipping(*output);
    if (!keeps_levels && !may_quantize_(result)) continue;
    Add(result, keeps_levels ? SourceOf(*node.input(0)) : result);
    results_.insert(&result);
    nodes_.insert(&node);
  }
  if (is_layer) nodes_.insert(&node);
}

void IntegerRegion::Add(Value& value, const Value& source) {
  if (sources_.try_emplace(&value, &source).second) values_.push_back(&value);
}

bool IntegerRegion::ReadsRounded(const Use& use, const Value& value) const {
  return results_.contains(&value) ||
         (nodes_.contains(use.node) && (use.index == 0 || HasTrait(*use.node, trait::kIntegerKernel)));
}

}  // namespace onnxsmith
