#include "operators/operands.h"

#include <algorithm>
#include <numeric>

#include "graph/constants.h"
#include "support/text.h"

namespace onnxsmith {
namespace {

// The sizes of a Split are the longest lists that models have.
constexpr uint64_t kLongestList = 65536;

}  // namespace

std::vector<size_t> AllAxes(size_t rank) {
  std::vector<size_t> axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

std::optional<size_t> OperandIndex(const Node& node, std::string_view name) {
  const Operator* row = OperatorOf(node);
  if (row == nullptr) return std::nullopt;
  // The first Resize had no region of interest before its scales.
  const std::vector<std::string_view> names =
      Words(row->name == "Resize" && node.graph().Opset() < 11 ? "scales" : row->operands);
  const auto found = std::find(names.begin(), names.end(), name);
  return found == names.end() ? std::nullopt : std::optional(static_cast<size_t>(found - names.begin()) + 1);
}

int64_t Operands::opset() const { return node_->graph().Opset(node_->domain()); }

std::optional<Tensor> Operands::ConstantAt(size_t index) const {
  std::optional<Tensor> constant = ConstantOf(node_->input(index));
  return constant && constant->readable() ? constant : std::nullopt;
}

std::optional<Dims> Operands::ListAt(size_t index) const {
  const std::optional<Tensor> list = ConstantAt(index);
  if (!list || !IsInteger(list->type()) || list->element_count() > kLongestList) return std::nullopt;
  const std::vector<int64_t> numbers = list->Ints();
  return Dims(numbers.begin(), numbers.end());
}

int64_t Operands::Int(std::string_view name, int64_t fallback) const {
  const Attribute* attribute = FindAttribute(name);
  return attribute != nullptr ? attribute->proto.i() : fallback;
}

std::string Operands::String(std::string_view name, std::string_view fallback) const {
  const Attribute* attribute = FindAttribute(name);
  return attribute != nullptr ? attribute->proto.s() : std::string(fallback);
}

std::vector<int64_t> Operands::Ints(std::string_view name, std::vector<int64_t> fallback) const {
  const Attribute* attribute = FindAttribute(name);
  if (attribute == nullptr || attribute->proto.ints().empty()) return fallback;
  return {attribute->proto.ints().begin(), attribute->proto.ints().end()};
}

std::optional<size_t> Operands::InputNamed(std::string_view name) const {
  const std::optional<size_t> index = OperandIndex(*node_, name);
  return index && Has(*index) ? index : std::nullopt;
}

bool Operands::IsGiven(std::string_view name) const { return InputNamed(name) || FindAttribute(name) != nullptr; }

std::optional<Dims> Operands::List(std::string_view name) const {
  if (const auto index = InputNamed(name)) return ListAt(*index);
  const Attribute* attribute = FindAttribute(name);
  if (attribute == nullptr || attribute->is_reference()) return std::nullopt;
  const onnx::AttributeProto& proto = attribute->proto;
  const bool single = proto.has_i() || proto.type() == onnx::AttributeProto::INT;
  return single ? Dims{proto.i()} : Dims(proto.ints().begin(), proto.ints().end());
}

std::optional<std::vector<int64_t>> Operands::ConstantList(std::string_view name) const {
  const std::optional<Dims> list = List(name);
  return list ? ConstantsOf(*list) : std::nullopt;
}

std::optional<std::vector<double>> Operands::Numbers(std::string_view name) const {
  if (const auto index = InputNamed(name)) {
    const std::optional<Tensor> given = ConstantAt(*index);
    if (given && given->type() != kString && given->element_count() <= kLongestList) return given->Doubles();
  } else if (const Attribute* attribute = FindAttribute(name); attribute != nullptr && !attribute->is_reference()) {
    const onnx::AttributeProto& proto = attribute->proto;
    if (proto.has_f() || proto.type() == onnx::AttributeProto::FLOAT) return std::vector<double>{proto.f()};
    if (proto.floats_size() > 0) return std::vector<double>(proto.floats().begin(), proto.floats().end());
  }
  const auto whole = ConstantList(name);
  return whole ? std::optional(std::vector<double>(whole->begin(), whole->end())) : std::nullopt;
}

std::optional<double> Operands::Number(std::string_view name, double fallback) const {
  if (!IsGiven(name)) return fallback;
  const auto numbers = Numbers(name);
  return numbers && numbers->size() == 1 ? std::optional(numbers->front()) : std::nullopt;
}

std::optional<size_t> Operands::Normalized(int64_t axis, size_t rank) const {
  const std::optional<size_t> index = AxisWithin(axis, rank);
  if (!index) Expect(false, Text("there is no axis ", axis, " at rank ", rank));
  return index;
}

std::optional<std::vector<size_t>> Operands::Axes(size_t rank) const {
  const auto numbers = ConstantList("axes");
  if (!numbers) return std::nullopt;
  std::vector<size_t> axes;
  for (const int64_t number : *numbers) {
    const std::optional<size_t> axis = Normalized(number, rank);
    // Runtimes differ over a repeated axis, so it is unknown and no conflict.
    if (!axis || std::find(axes.begin(), axes.end(), *axis) != axes.end()) return std::nullopt;
    axes.push_back(*axis);
  }
  return axes;
}

std::optional<size_t> Operands::Axis(size_t rank) const {
  const Operator* row = OperatorOf(*node_);
  if (row == nullptr) return std::nullopt;
  if (!IsGiven("axis")) return Normalized(row->axis, rank);
  const auto given = ConstantList("axis");
  return given && given->size() == 1 ? Normalized(given->front(), rank) : std::nullopt;
}

}  // namespace onnxsmith
