#pragma once

#include <string>
#include <vector>

#include "edits/common/size_builder.h"
#include "edits/shapes/patch/quantity.h"

namespace onnxsmith::tracing {

// Adds the nodes that a patch needs, before the node that is patched. Sizes are given in the trace's variables, and
// become constants, or are read from the model's inputs at run time.
class Builder {
 public:
  Builder(Model& model, const Variables& sizes) : sizes_(sizes), size_builder_(model) {}

  void MoveTo(Node& node) { node_ = &node; }
  Node& node() const { return *node_; }
  const Variables& sizes() const { return sizes_; }
  int64_t opset() const { return node_->graph().Opset(); }

  Value& Add(std::string op_type, std::vector<Value*> inputs, std::vector<Attribute> attributes = {});
  Value& Constant(Tensor tensor, std::string_view stem = "sizes");
  // An int64 list. A size that no input of the model tells is read from `source`, whose sizes or elements are `known`.
  Value& List(const Dims& list, Value* source = nullptr, const Dims& known = {}, bool source_is_list = false);
  // Scalars.
  Value& Size(const Dim& size);
  Value& Number(const Quantity& quantity, ElementType type);
  // 0, 1, ..., size - 1, in int64.
  Value& Count(const Dim& size);

  // These give `value` itself where there is nothing to do.
  Value& Typed(Value& value, ElementType from, ElementType to);
  Value& Reshaped(Value& value, const Dims& from, const Dims& to);
  // Repeats the axes of size 1.
  Value& Spread(Value& value, const Dims& from, const Dims& to);
  // A constant in its place, if it depends on no input.
  Value& Folded(Value& value);
  Value& Transposed(Value& value, const std::vector<int64_t>& perm);

  void Replace(size_t index, Value& value);
  // Keeps only the first input, and no attribute.
  void ReplaceOperator(const std::string& op_type);
  [[noreturn]] void RefuseOldOpset(std::string_view need) const;
  // Removes what the patches have left unread.
  void Finish();

 private:
  const Variables& sizes_;
  SizeBuilder size_builder_;
  Node* node_ = nullptr;
  std::vector<Value*> replaced_;
};

// Says as much of a Reshape's target as can be said with -1 and 0; nothing if that leaves it no constant.
std::optional<Dims> ConstantTarget(const Dims& input, const Dims& result);

}  // namespace onnxsmith::tracing
