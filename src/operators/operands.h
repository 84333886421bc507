// One reader for a node's arguments, which are attributes in old opsets and inputs in new ones. It sees the graph's
// constants; inference and evaluation derive readers that see more.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "operators/traits.h"
#include "tensor/dim.h"

namespace onnxsmith {

// 0, 1, ..., rank - 1.
std::vector<size_t> AllAxes(size_t rank);

// The input that the node's row calls `name`, whether or not the node's opset has it; nothing if the row lacks it.
std::optional<size_t> OperandIndex(const Node& node, std::string_view name);

class Operands {
 public:
  explicit Operands(const Node& node) : node_(&node) {}
  Operands(const Operands&) = default;
  Operands& operator=(const Operands&) = default;
  virtual ~Operands() = default;

  const Node& node() const { return *node_; }
  int64_t opset() const;

  virtual bool Has(size_t index) const { return node_->input(index) != nullptr; }
  // Null if it is absent. It may be a reference to a caller's attribute, which List, Number and Axis see as unknown.
  virtual const Attribute* FindAttribute(std::string_view name) const { return node_->attribute(name); }
  // Nothing unless the input is known and can be read.
  virtual std::optional<Tensor> ConstantAt(size_t index) const;
  // The elements of an integer input, some of which may be symbolic or unknown; nothing if even their count is unknown.
  virtual std::optional<Dims> ListAt(size_t index) const;
  // Gives `condition`. If it is false the node is malformed, and inference reports `otherwise` as its conflict.
  virtual bool Expect(bool condition, [[maybe_unused]] std::string_view otherwise) const { return condition; }

  // Attributes alone.
  int64_t Int(std::string_view name, int64_t fallback) const;
  std::string String(std::string_view name, std::string_view fallback = "") const;
  std::vector<int64_t> Ints(std::string_view name, std::vector<int64_t> fallback = {}) const;

  // The attribute or the input of that name. These give nothing both if it is absent and if it is unknown.
  bool IsGiven(std::string_view name) const;
  std::optional<Dims> List(std::string_view name) const;
  std::optional<std::vector<int64_t>> ConstantList(std::string_view name) const;
  std::optional<std::vector<double>> Numbers(std::string_view name) const;
  // `fallback` if it is absent.
  std::optional<double> Number(std::string_view name, double fallback) const;
  // The list `axes`, counted from the front. No axis may come twice.
  std::optional<std::vector<size_t>> Axes(size_t rank) const;
  // The operand `axis`, or the row's default, counted from the front.
  std::optional<size_t> Axis(size_t rank) const;

 private:
  std::optional<size_t> InputNamed(std::string_view name) const;
  std::optional<size_t> Normalized(int64_t axis, size_t rank) const;

  const Node* node_;
};

}  // namespace onnxsmith
