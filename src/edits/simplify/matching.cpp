#include "edits/simplify/matching.h"

#include <algorithm>

#include "analysis/basics.h"
#include "graph/constants.h"
#include "support/limits.h"

namespace onnxsmith::simplify {

bool IsPlain(const Node& node) {
  return IsDefaultDomain(node.domain()) && node.input(0) != nullptr && node.output() != nullptr &&
         !node.HasAttributeReference();
}

bool IsAnyOf(const Node& node, std::initializer_list<std::string_view> op_types) {
  return std::any_of(op_types.begin(), op_types.end(), [&](std::string_view op_type) { return node.Is(op_type); });
}

Node* ProducerOf(const Value* value, std::string_view op_type) {
  Node* producer = value != nullptr && value->output_index() == 0 ? value->producer() : nullptr;
  return producer != nullptr && (op_type.empty() || producer->Is(op_type)) && IsPlain(*producer) ? producer : nullptr;
}

Node* PrivateProducerOf(const Value* value, std::string_view op_type) {
  Node* producer = ProducerOf(value, op_type);
  if (producer == nullptr || HasFurtherResults(*producer)) return nullptr;
  const Node* reader = value->SoleConsumer();
  return reader != nullptr && &reader->graph() == &producer->graph() ? producer : nullptr;
}

bool HasFurtherResults(const Node& node) {
  for (size_t index = 1; index < node.outputs().size(); ++index) {
    if (node.output(index) != nullptr && node.output(index)->is_read()) return true;
  }
  return false;
}

bool IsConstant(const Value* value) {
  if (value == nullptr) return false;
  if (const Node* producer = value->producer()) return producer->Is("Constant") && !producer->HasAttributeReference();
  return value->is_initializer() && (!value->is_input() || value->graph().is_main());
}

std::optional<Tensor> DenseConstant(const Value* value) {
  if (!IsConstant(value) || IsSparseConstant(*value)) return std::nullopt;
  auto tensor = ConstantOf(value);
  if (tensor && !tensor->readable()) tensor.reset();
  return tensor;
}

std::optional<double> UniformNumber(const Value* value) {
  const auto tensor = DenseConstant(value);
  if (!tensor || tensor->element_count() == 0) return std::nullopt;
  if (!IsFloat(tensor->type()) && !IsInteger(tensor->type()) && tensor->type() != kBool) return std::nullopt;
  const double number = tensor->Doubles(0, 1)[0];
  // Most constants differ within the first few elements.
  for (uint64_t first = 0, step = 8; first < tensor->element_count(); first += step, step = 32768) {
    const auto count = static_cast<size_t>(std::min(step, tensor->element_count() - first));
    for (const double other : tensor->Doubles(first, count)) {
      if (other != number) return std::nullopt;
    }
  }
  return number;
}

std::optional<ConstantOperand> SplitOffConstant(const Node& node) {
  if (node.inputs().size() != 2) return std::nullopt;
  for (const size_t index : {size_t{1}, size_t{0}}) {
    Value* data = node.input(1 - index);
    if (data == nullptr || IsConstant(data)) continue;
    if (auto constant = DenseConstant(node.input(index))) return ConstantOperand{data, index, std::move(*constant)};
  }
  return std::nullopt;
}

std::optional<size_t> NormalizedAxis(int64_t axis, std::optional<size_t> rank) {
  if (axis < 0 && rank) axis += static_cast<int64_t>(*rank);
  if (axis < 0 || axis >= static_cast<int64_t>(rank.value_or(limits::kRank))) return std::nullopt;
  return static_cast<size_t>(axis);
}

std::optional<Ints> NormalizedAxes(std::optional<Ints> axes, std::optional<size_t> rank) {
  if (!axes) return std::nullopt;
  for (auto axis = axes->begin(); axis != axes->end(); ++axis) {
    const auto position = NormalizedAxis(*axis, rank);
    if (!position) return std::nullopt;
    *axis = static_cast<int64_t>(*position);
    if (std::find(axes->begin(), axis, *axis) != axis) return std::nullopt;
  }
  return axes;
}

bool AllEqual(const Ints& numbers, int64_t expected) {
  return std::all_of(numbers.begin(), numbers.end(), [&](int64_t number) { return number == expected; });
}

}  // namespace onnxsmith::simplify
