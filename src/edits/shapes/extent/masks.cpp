// Masks that an exporter folded: causal and banded ones, and those that set a border apart. Each is rebuilt by picking
// from the few distinct entries that it has.
#include <algorithm>

#include "edits/shapes/extent/table.h"

namespace onnxsmith::tracing::extent {
namespace {

// Min and Max take integers only from opset 12 on, so positions are floats until they pick.
Value& Positions(Builder& builder, const Dim& size) { return builder.Typed(builder.Count(size), kInt64, kFloat32); }

Value& Clamped(Builder& builder, Value& value, int64_t highest) {
  Value& raised = builder.Add("Max", {&value, &builder.Number({0}, kFloat32)});
  return builder.Add("Min", {&raised, &builder.Number({static_cast<double>(highest)}, kFloat32)});
}

// The first and the last of a list from which on, and up to which, it does not change.
std::pair<size_t, size_t> ChangingPart(const std::vector<double>& list) {
  size_t first = 0;
  size_t last = list.size() - 1;
  while (first < last && list[first + 1] == list[first]) ++first;
  while (last > first && list[last - 1] == list[last]) --last;
  return {first, last};
}

// The numbers depend on column - row alone, and are the same far from the diagonal.
Rebuilds AsBand(const Table& table) {
  const Block& block = table.blocks[0];
  if (block.ramps.size() != 2 || block.view[block.ramps[0]] != block.view[block.ramps[1]]) return {};
  const int64_t size = block.old_view[block.ramps[0]];
  std::vector<double> diagonals(static_cast<size_t>(2 * size - 1));
  std::vector<bool> known(diagonals.size());
  const bool fits = block.ForEach([&](size_t element, size_t, const Shape& position) {
    const auto diagonal = static_cast<size_t>(position[block.ramps[1]] - position[block.ramps[0]] + size - 1);
    if (!known[diagonal]) diagonals[diagonal] = block.numbers[element];
    known[diagonal] = true;
    return diagonals[diagonal] == block.numbers[element];
  });
  const auto [first, last] = ChangingPart(diagonals);
  const int64_t reach = std::max(size - 1 - static_cast<int64_t>(first), static_cast<int64_t>(last) - size + 1);
  if (!fits || size < 3 || (reach > 1 && reach * 4 > size * 3)) return {};
  const auto count = static_cast<int64_t>(last - first) + 1;
  const Tensor entries =
      Tensor::FromDoubles(table.type, {count}, std::span(diagonals).subspan(first, last - first + 1));
  const auto build = [entries, count, view = block.view, ramps = block.ramps,
                      shift = size - 1 - static_cast<int64_t>(first)](Builder& builder, size_t) -> Value& {
    const Dim& length = view[ramps[0]];
    Dims rows(view.size(), 1);
    Dims columns = rows;
    rows[ramps[0]] = columns[ramps[1]] = length;
    Value& positions = Positions(builder, length);
    Value& shifted = builder.Add("Add", {&positions, &builder.Number({static_cast<double>(shift)}, kFloat32)});
    Value& offsets = builder.Add(
        "Sub", {&builder.Reshaped(shifted, {length}, columns), &builder.Reshaped(positions, {length}, rows)});
    Value& picks = builder.Typed(Clamped(builder, offsets, count - 1), kFloat32, kInt64);
    rows[ramps[1]] = length;
    return builder.Spread(builder.Add("Gather", {&builder.Constant(entries, "diagonals"), &picks}), rows, view);
  };
  // The width of a band may itself have come from the size.
  const bool wide = reach > 2 && (reach - 1) * 4 >= size;
  return {Doubt::kAsk,
          {{{"a band as wide", Text("it reaches ", reach - 1, " entries from its diagonal"), true, wide}, build}}};
}

// Along each varying axis, all but a few entries at either end are the same.
Rebuilds AsBorder(const Table& table, const Variables& sizes) {
  const Block& block = table.blocks[0];
  std::vector<int64_t> middles;
  for (const size_t axis : block.ramps) {
    const int64_t size = block.old_view[axis];
    const size_t stride = block.Stride(axis);
    const int64_t middle = size / 2;
    const bool fits = size >= 5 && block.ForEach([&](size_t element, size_t, const Shape& position) {
      const bool inner = position[axis] > size / 4 && position[axis] < size - size / 4;
      return !inner || block.numbers[element] == block.numbers[element - stride];
    });
    if (!fits) return {};
    middles.push_back(middle);
  }
  const Tensor entries = Tensor::FromDoubles(table.type, block.old_view, block.numbers);
  Dims growths;
  for (const size_t axis : block.ramps) {
    growths.push_back(block.view[axis] - block.old_view[axis]);
    // The borders must not run into each other.
    if (sizes.New(block.view[axis] * 2 - block.old_view[axis]).constant().value_or(1) <= 0) return {};
  }
  const auto build = [=, view = block.view, ramps = block.ramps, old = block.old_view](Builder& builder,
                                                                                       size_t) -> Value& {
    Value* value = &builder.Constant(entries, "bordered");
    for (size_t k = 0; k < ramps.size(); ++k) {
      // The first half counts from the start, and the second from the end; neither passes the old middle.
      Value& positions = Positions(builder, view[ramps[k]]);
      Value& middle = builder.Number({static_cast<double>(middles[k])}, kFloat32);
      Value& from_end = builder.Add("Sub", {&positions, &builder.Typed(builder.Size(growths[k]), kInt64, kFloat32)});
      Value& is_first = builder.Add("Less", {&positions, &builder.Number({0.5, view[ramps[k]]}, kFloat32)});
      Value& picks = builder.Add(
          "Where", {&is_first, &builder.Add("Min", {&positions, &middle}), &builder.Add("Max", {&from_end, &middle})});
      value = &builder.Add("Gather", {value, &builder.Typed(picks, kFloat32, kInt64)},
                           {IntAttribute("axis", static_cast<int64_t>(ramps[k]))});
    }
    return *value;
  };
  return {Doubt::kAsk, {{{"borders as wide", "only its middle follows the size", false, true}, build}}};
}

}  // namespace

Rebuilds AsMask(const Table& table, const Variables& sizes) {
  if (table.blocks.size() != 1) return {};
  Rebuilds band = AsBand(table);
  return !band.ways.empty() ? band : AsBorder(table, sizes);
}

}  // namespace onnxsmith::tracing::extent
