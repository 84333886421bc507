// Inference of one node: facts about its inputs in, facts about its outputs out.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/shapes/fact.h"
#include "graph/model.h"
#include "operators/operands.h"

namespace onnxsmith {

// The attributes of a function call, by name.
using AttributeBindings = std::map<std::string, const Attribute*, std::less<>>;

// Two sizes that must be equal for the node to run.
struct Requirement {
  Dim left;
  Dim right;
  bool broadcasts = false;  // Or one of them is 1.
};

class Inference final : public Operands {
 public:
  // `inputs` has a null for each empty slot. `bindings` is null outside a function call.
  Inference(const Node& node, std::vector<const Fact*> inputs, const AttributeBindings* bindings = nullptr);

  // Applies our rule for the operator, or else ONNX's. Not for nodes with subgraphs or calls of local functions.
  void Run();
  // Makes ListAt(index) give `list`, to see what the node would do with it.
  void OverrideList(size_t index, Dims list) { overrides_[index] = std::move(list); }

  std::vector<Fact> outputs;
  std::vector<Requirement> requirements;
  // Why the node cannot run; empty if no reason is known.
  std::string conflict;

  size_t input_count() const { return inputs_.size(); }
  bool Has(size_t index) const override;
  // An empty fact for an empty slot.
  const Fact& In(size_t index) const;
  // Null if the rank is unknown.
  const Dims* DimsIn(size_t index) const { return In(index).dims ? &*In(index).dims : nullptr; }
  // The same, and a conflict if the rank is below `rank`.
  const Dims* DimsIn(size_t index, size_t rank) const;
  // Writing past the node's last output has no effect.
  Fact& Out(size_t index = 0) { return index < outputs.size() ? outputs[index] : discarded_; }

  const Attribute* FindAttribute(std::string_view name) const override;
  std::optional<Tensor> ConstantAt(size_t index) const override;
  std::optional<Dims> ListAt(size_t index) const override;
  // Throws, as ExpectThat does.
  bool Expect(bool condition, std::string_view otherwise) const override;
  // Nothing if the rank of an input is unknown.
  std::optional<std::vector<size_t>> Ranks() const;

  // Notes that the two must be equal, and gives the better known.
  Dim Unify(const Dim& left, const Dim& right);
  Dims BroadcastDims(const Dims& left, const Dims& right);

 private:
  void Require(Requirement requirement);

  std::vector<const Fact*> inputs_;
  const AttributeBindings* bindings_;
  std::map<size_t, Dims> overrides_;
  Fact discarded_;
};

// These two throw, which Run turns into a conflict.
size_t NormalAxis(int64_t axis, size_t rank);
void ExpectThat(bool condition, std::string_view otherwise);

Dims UnknownDims(size_t rank);

}  // namespace onnxsmith
