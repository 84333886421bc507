#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "analysis/shapes.h"
#include "edits/simplify/constant_pool.h"
#include "edits/simplify/simplify.h"
#include "graph/model.h"
#include "support/limits.h"

namespace onnxsmith::simplify {

// In place of an unknown rank. An axis that counts from its end lies past every real one.
inline constexpr size_t kStandInRank = size_t{2} * limits::kRank;

// What rules have seen so far in one sweep. An entry may have been changed or removed since: check before using it.
struct SweepMemory {
  using Key = std::pair<Id, size_t>;  // Graph and hash.

  ConstantPool constants;
  std::vector<bool> pooled;  // By value id.
  std::map<Key, Node*> expressions;
  std::map<Key, Value*> sizes;
  std::unordered_map<Id, std::vector<Value*>> shape_results;  // By graph.
  std::unordered_map<const Graph*, size_t> call_counts;
};

// What rules know of the model, and the changes they make to it. Every change removes what it leaves unread.
class Rewriter {
 public:
  Rewriter(Model& model, SimplifyOptions options, int64_t growth_budget);

  const SimplifyOptions& options() const { return options_; }
  Shapes& shapes() { return *shapes_; }
  SweepMemory& memory() { return memory_; }
  // Forgets shapes and what was seen.
  void BeginSweep();
  // Has the sweep visit a new or moved node next. Call in running order.
  void Revisit(Node& node) { revisits_.push_back(&node); }
  std::vector<Node*> TakeRevisits() { return std::exchange(revisits_, {}); }

  // As in Shapes; null is unknown.
  ElementType TypeOf(const Value* value);
  std::optional<Dims> DimsOf(const Value* value);
  std::optional<size_t> RankOf(const Value* value);
  std::optional<int64_t> SizeOf(const Value* value, size_t axis);
  std::optional<Dims> ContentsOf(const Value* value);
  // The node's `axis` or `axes`, counted from the front of `data`. Its rank need be known only if they are negative.
  std::optional<size_t> AxisOf(const Node& node, const Value* data);
  std::optional<std::vector<size_t>> AxesOf(const Node& node, const Value* data);
  // Whether broadcasting `data` with a tensor of this shape is known to leave its shape as it is.
  bool BroadcastsInto(const Shape& shape, const Value* data);

  // Readers of the node's result read `source`, and the node goes. False if an Identity must stay as it is.
  bool Forward(Node& node, Value& source);
  // The node becomes another operator, keeping its name, metadata and first output.
  void Rewrite(Node& node, std::string_view op_type, const std::vector<Value*>& inputs,
               std::vector<Attribute> attributes = {});
  void SetInput(Node& node, size_t index, Value& value);
  // Never in place, since Shapes remembers the old contents. The new constant inherits the name if the old one goes.
  void SetConstant(Node& node, size_t index, const Tensor& tensor, std::string_view role);
  // As an input or as an attribute, whichever the node's opset has.
  void SetList(Node& node, std::string_view operand, const std::vector<int64_t>& list);
  Value& NewConstant(Node& reader, std::string_view role, const Tensor& tensor);
  // `producer` now computes what `reader` did: it takes over the result, and `reader` goes.
  void Absorb(Node& producer, Node& reader);
  // The node's outputs become these constants, and the node goes.
  void ReplaceByConstants(Node& node, std::span<const Tensor> results);

  // How much more the file may grow. A few bytes are always allowed.
  int64_t affordable_bytes() const;
  void Spend(int64_t bytes) { growth_budget_ -= bytes; }
  // Charges for the copy that changing this input's constant makes if others read it too; false if it is too dear.
  bool PayForCopy(const Node& node, size_t index);
  // Call for a tensor derived from the constant inputs of `node`. Long chains of derivations would be slow to read and
  // deep on the stack, so now and then the tensor is computed at once. Nothing if it is too large for that.
  std::optional<Tensor> Derived(const Tensor& tensor, const Node& node);

 private:
  size_t StepsBehind(const Node& node) const;
  void RecordDerivation(const Value& constant, const Tensor& tensor, size_t steps);

  Model* model_;
  SimplifyOptions options_;
  int64_t growth_budget_;
  std::unique_ptr<Shapes> shapes_;
  SweepMemory memory_;
  std::vector<Node*> revisits_;
  // How many derivations lie behind a constant, by value id.
  std::unordered_map<Id, size_t> derivation_steps_;
};

// Whether the node is the last of a Gelu that is spelled out. Runtimes fuse that, but only if its 0.5 stays.
bool EndsGelu(Node& node, Rewriter& rewriter);

// Of a Transpose; nothing if it is unknown or no permutation.
std::optional<std::vector<int64_t>> PermutationOf(const Node& transpose, Rewriter& rewriter);

// Whether `value` still exists and is computed before `reader`, in a scope that it can read.
bool IsAvailableAt(const Value& value, Node& reader);

}  // namespace onnxsmith::simplify
