#include "edits/shapes/extent/table.h"

#include <algorithm>

namespace onnxsmith::tracing::extent {
namespace {

// Larger constants are weights, and are not read.
constexpr uint64_t kLargestTable = uint64_t{1} << 24;

Block ViewOf(const Variables& sizes, const Shape& shape, const FactorsByAxis& axes) {
  Block block;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const Dims factors = axes.contains(axis) ? axes.at(axis) : Dims{shape[axis]};
    block.dims.push_back(Product(factors));
    for (const Dim& factor : factors) {
      if (sizes.Varies(factor)) block.ramps.push_back(block.view.size());
      block.view.push_back(factor);
      block.old_view.push_back(sizes.OldNumber(factor));
      block.fixed.push_back(sizes.Varies(factor) ? 1 : block.old_view.back());
    }
  }
  return block;
}

}  // namespace

size_t Block::Stride(size_t axis) const {
  return static_cast<size_t>(ElementCount(std::span(old_view).subspan(axis + 1)));
}

bool Block::ForEach(const std::function<bool(size_t, size_t, const Shape&)>& visit) const {
  Shape position(view.size(), 0);
  for (size_t element = 0; element < numbers.size(); ++element) {
    int64_t entry = 0;
    for (size_t axis = 0; axis < fixed.size(); ++axis)
      entry = entry * fixed[axis] + (fixed[axis] == 1 ? 0 : position[axis]);
    if (!visit(element, static_cast<size_t>(entry), position)) return false;
    for (size_t axis = position.size(); axis-- > 0;) {
      if (++position[axis] != old_view[axis]) break;
      position[axis] = 0;
    }
  }
  return true;
}

std::vector<size_t> Block::Origins() const {
  std::vector<size_t> origins = {0};
  for (size_t axis = 0; axis < fixed.size(); ++axis) {
    std::vector<size_t> longer;
    const size_t stride = Stride(axis);
    for (const size_t origin : origins) {
      for (size_t i = 0; i < static_cast<size_t>(fixed[axis]); ++i) longer.push_back(origin + i * stride);
    }
    origins = std::move(longer);
  }
  return origins;
}

std::optional<Table> ReadTable(const Trace& trace, const Tensor& tensor, const FactorsByAxis& axes) {
  const ElementType type = tensor.type();
  const bool real = IsFloat(type) || IsInteger(type) || type == kBool;
  if (!real || tensor.element_count() > kLargestTable || tensor.element_count() == 0) return std::nullopt;
  const Shape& shape = tensor.shape();
  Table table{type};
  std::vector<Dims> parts;
  for (const auto& [axis, factors] : axes) {
    if (axis >= shape.size() || trace.sizes().Old(Product(factors)) != shape[axis]) return std::nullopt;
    if (!parts.empty() || factors.size() != 1) continue;
    parts = trace.PartsOf(factors[0]);
    table.joined_axis = axis;
  }
  std::vector<double> numbers = tensor.Doubles();
  if (IsInteger(type) &&
      std::any_of(numbers.begin(), numbers.end(), [](double number) { return std::abs(number) > 9e15; }))
    return std::nullopt;
  if (parts.empty()) {
    table.blocks.push_back(ViewOf(trace.sizes(), shape, axes));
    table.blocks[0].numbers = std::move(numbers);
    return table;
  }
  const auto inner = static_cast<size_t>(ElementCount(std::span(shape).subspan(table.joined_axis + 1)));
  const size_t row = inner * static_cast<size_t>(shape[table.joined_axis]);
  size_t start = 0;
  for (const Dims& part : parts) {
    FactorsByAxis own = axes;
    own[table.joined_axis] = part;
    Block& block = table.blocks.emplace_back(ViewOf(trace.sizes(), shape, own));
    const size_t length = inner * static_cast<size_t>(trace.sizes().OldNumber(Product(part)));
    for (const double* first = numbers.data() + start; block.numbers.size() < numbers.size() / row * length;) {
      block.numbers.insert(block.numbers.end(), first, first + length);
      if (block.numbers.size() < numbers.size() / row * length) first += row;
    }
    start += length;
  }
  return table;
}

Value& BuildTable(Builder& builder, const Table& table, const Rebuild& rebuild) {
  std::vector<Value*> parts;
  for (size_t i = 0; i < table.blocks.size(); ++i)
    parts.push_back(&builder.Reshaped(rebuild.build(builder, i), table.blocks[i].view, table.blocks[i].dims));
  if (parts.size() > 1)
    return builder.Folded(
        builder.Add("Concat", parts, {IntAttribute("axis", static_cast<int64_t>(table.joined_axis))}));
  // A value that is only repeated stays small.
  const Node* last = parts[0]->producer();
  return last != nullptr && last->Is("Expand") && last->input(0)->is_initializer() ? *parts[0]
                                                                                   : builder.Folded(*parts[0]);
}

}  // namespace onnxsmith::tracing::extent
