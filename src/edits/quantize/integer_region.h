// The nodes and values that the static mode puts on integers: the chosen layers, and what lies between them. What
// follows the last layers stays float, since heads mix numbers of very different sizes.
#pragma once

#include <functional>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "edits/quantize/layers.h"

namespace onnxsmith {

// Whether the node's results lie on the levels of its first input.
bool KeepsLevels(const Node& node);

class IntegerRegion {
 public:
  IntegerRegion(const Model& model, const std::unordered_set<const Node*>& layers,
                std::function<bool(const Value&)> may_quantize);

  // In running order.
  const std::vector<Value*>& values() const { return values_; }
  // The value whose range gives this one its levels.
  const Value& SourceOf(const Value& value) const { return *sources_.at(&value); }
  // Whether that use reads the value's rounded form. All read that of an integer node's result, or it cannot be fused.
  bool ReadsRounded(const Use& use, const Value& value) const;

 private:
  void Consider(Node& node, bool is_layer);
  void Add(Value& value, const Value& source);

  std::function<bool(const Value&)> may_quantize_;
  std::unordered_set<const Value*> feeds_layer_;
  std::unordered_set<const Value*> results_;
  std::unordered_set<const Node*> nodes_;
  std::unordered_map<const Value*, const Value*> sources_;
  std::vector<Value*> values_;
};

}  // namespace onnxsmith
