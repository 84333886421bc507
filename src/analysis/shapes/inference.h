// Inference of one node: facts about its inputs in, facts about its outputs out.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/shapes/fact.h"
#include "graph/model.h"

namespace onnxsmith {

// The attributes of a function call, by name.
using AttributeBindings = std::map<std::string, const Attribute*, std::less<>>;

// Two sizes that must be equal for the node to run.
struct Requirement {
  Dim left;
  Dim right;
  bool broadcasts = false;  // Or one of them is 1.
};

class Inference {
 public:
  // `inputs` has a null for each empty slot. `bindings` is null outside a function call.
  Inference(const Node& node, std::vector<const Fact*> inputs, const AttributeBindings* bindings = nullptr);

  // Applies our rule for the operator, or else ONNX's. Not for nodes with subgraphs or calls of local functions.
  void Run();
  // Makes List(…, index) give `list`, to see what the node would do with it.
  void OverrideList(size_t index, Dims list) { overrides_[index] = std::move(list); }

  std::vector<Fact> outputs;
  std::vector<Requirement> requirements;
  // Why the node cannot run; empty if no reason is known.
  std::string conflict;

  const Node& node() const { return *node_; }
  int64_t opset() const { return node_->graph().Opset(node_->domain()); }
  size_t input_count() const { return inputs_.size(); }
  bool Has(size_t index) const { return index < inputs_.size() && inputs_[index] != nullptr; }
  // An empty fact for an empty slot.
  const Fact& In(size_t index) const;
  // Null if the rank is unknown.
  const Dims* DimsIn(size_t index) const { return In(index).dims ? &*In(index).dims : nullptr; }
  // The same, and a conflict if the rank is below `rank`.
  const Dims* DimsIn(size_t index, size_t rank) const;
  // Writing past the node's last output has no effect.
  Fact& Out(size_t index = 0) { return index < outputs.size() ? outputs[index] : discarded_; }

  const Attribute* FindAttribute(std::string_view name) const;
  int64_t Int(std::string_view name, int64_t fallback) const;
  std::string String(std::string_view name, std::string_view fallback = "") const;
  std::vector<int64_t> Ints(std::string_view name, std::vector<int64_t> fallback = {}) const;

  // A list that is an attribute in old opsets and an input in new ones. Elements that are not traced are unknown
  // numbers; nothing if it is absent or its length is unknown.
  std::optional<Dims> List(std::string_view attribute, size_t index) const;
  bool HasList(std::string_view attribute, size_t index) const;
  // That list as axes counted from 0; nothing unless it is constant.
  std::optional<std::vector<size_t>> Axes(std::string_view attribute, size_t index, size_t rank) const;

  // Notes that the two must be equal, and gives the better known.
  Dim Unify(const Dim& left, const Dim& right);
  Dims BroadcastDims(const Dims& left, const Dims& right);

 private:
  void Require(Requirement requirement);

  const Node* node_;
  std::vector<const Fact*> inputs_;
  const AttributeBindings* bindings_;
  std::map<size_t, Dims> overrides_;
  Fact discarded_;
};

// These two throw, which Run turns into a conflict.
size_t NormalAxis(int64_t axis, size_t rank);
void ExpectThat(bool condition, std::string_view otherwise);

Dims UnknownDims(size_t rank);

// One axis of a Slice node, as written.
struct SliceRange {
  size_t axis;
  Dim start;
  Dim end;
  Dim step;
};
std::optional<std::vector<SliceRange>> SliceRangesOf(const Inference& slice);

// The axes that a Reduce node reduces; nothing if they are not constant.
std::optional<std::vector<size_t>> ReducedAxesOf(const Inference& reduce, size_t rank);

// A label for each axis of each input and, last, of the output. Nothing if a rank is unknown.
std::optional<std::vector<std::vector<int>>> EinsumLabelsOf(const Inference& einsum);

// The scale of each axis of a Resize or Upsample node; nothing if it is given sizes or they are not constant.
std::optional<std::vector<double>> ResizeScalesOf(const Inference& resize, size_t rank);

// Whether each output element depends only on the input elements at its own place, after broadcasting.
bool IsElementwise(const Node& node);

}  // namespace onnxsmith
