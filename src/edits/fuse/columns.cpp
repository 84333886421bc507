#include "edits/fuse/columns.h"

#include <algorithm>

#include "graph/constants.h"
#include "operators/matching.h"
#include "operators/views.h"

namespace onnxsmith {
namespace {

constexpr int64_t kMostColumns = int64_t{1} << 17;
// Of all branches together.
constexpr int kMostSteps = 128;

// A factor of an axis: an axis of the traced value's rows, or a stretch of its columns.
struct Strand {
  std::optional<size_t> row;
  Dim size;
};
using Axis = std::vector<Strand>;

struct Thread {
  // Among the traced value's columns.
  size_t column;
  // Flat, over the strands of columns alone.
  int64_t index;
};

struct State {
  Value* value;
  std::vector<Axis> axes;
  std::vector<Thread> threads;
  bool negated = false;
};

Shape Counting(int64_t first, int64_t step, int64_t count) {
  Shape places;
  while (std::ssize(places) < count) places.push_back(first + step * std::ssize(places));
  return places;
}

int64_t ColumnsIn(const Axis& axis) {
  int64_t count = 1;
  for (const Strand& strand : axis) count *= strand.row ? 1 : *strand.size.constant();
  return count;
}

int64_t ColumnsAfter(const std::vector<Axis>& axes, size_t axis) {
  int64_t count = 1;
  while (++axis < axes.size()) count *= ColumnsIn(axes[axis]);
  return count;
}

// Neighbouring strands of columns become one.
Axis Flattened(const std::vector<Axis>& axes) {
  Axis flat;
  for (const Axis& axis : axes) {
    for (const Strand& strand : axis) {
      if (!strand.row && !flat.empty() && !flat.back().row) {
        flat.back().size = flat.back().size * strand.size;
      } else if (strand.size != 1) {
        flat.push_back(strand);
      }
    }
  }
  return flat;
}

bool UndoReshape(State& state, const Dims& dims) {
  Axis flat = Flattened(state.axes);
  state.axes.assign(dims.size(), {});
  size_t next = 0;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    for (Dim size = 1; size != dims[axis]; size = size * state.axes[axis].back().size) {
      if (next == flat.size()) return false;
      const int64_t whole = flat[next].row ? 0 : *flat[next].size.constant();
      const int64_t wanted = DivideExactly(dims[axis], size).value_or(0).constant().value_or(0);
      const bool cuts = wanted > 1 && wanted < whole && whole % wanted == 0;
      state.axes[axis].push_back(cuts ? Strand{std::nullopt, wanted} : flat[next++]);
      if (cuts) flat[next].size = whole / wanted;
    }
  }
  return next == flat.size();
}

bool UndoTranspose(State& state, const Shape& perm) {
  if (!std::ranges::is_permutation(perm, Counting(0, 1, std::ssize(state.axes)))) return false;
  std::vector<Axis> before(perm.size());
  for (size_t axis = 0; axis < perm.size(); ++axis) before[static_cast<size_t>(perm[axis])] = state.axes[axis];
  std::vector<Thread> moved = state.threads;
  for (Thread& thread : moved) thread.index = 0;
  for (size_t axis = 0; axis < perm.size(); ++axis) {
    const int64_t extent = ColumnsIn(state.axes[axis]);
    const int64_t stride = ColumnsAfter(state.axes, axis);
    const int64_t old_stride = ColumnsAfter(before, static_cast<size_t>(perm[axis]));
    for (size_t i = 0; i < moved.size(); ++i) moved[i].index += state.threads[i].index / stride % extent * old_stride;
  }
  state.axes = std::move(before);
  state.threads = std::move(moved);
  return true;
}

// The places on one axis of one operand that a stretch of the result copies.
struct Stretch {
  Value* operand;
  int64_t length;  // Of the operand's axis.
  Shape places;
};

struct Selection {
  size_t axis;
  std::vector<Stretch> stretches;
};

std::optional<size_t> OnlyDifference(const Dims& from, const Dims& to) {
  const auto [left, right] = std::ranges::mismatch(from, to);
  return left != from.end() && std::equal(left + 1, from.end(), right + 1)
             ? std::optional(static_cast<size_t>(left - from.begin()))
             : std::nullopt;
}

// A list of index tuples picks from the first axes as if they were one. Exporters spell repeat_interleave so.
std::optional<Selection> SelectionByTuples(const Node& gather, const Dims& from) {
  const std::optional<Tensor> tuples = ConstantOf(gather.input(1));
  const std::optional<Shape> indices = ConstantInts(gather.input(1));
  if (!indices || indices->empty() || tuples->rank() != 2 || gather.Int("batch_dims", 0) != 0 ||
      tuples->shape()[1] > std::ssize(from))
    return std::nullopt;
  const std::optional<Shape> sizes = ConstantsOf(std::span(from).first(static_cast<size_t>(tuples->shape()[1])));
  if (!sizes || ElementCount(*sizes) > kMostColumns) return std::nullopt;
  Stretch stretch = {gather.input(0), static_cast<int64_t>(ElementCount(*sizes))};
  for (size_t at = 0; at < indices->size(); ++at) {
    const int64_t size = (*sizes)[at % sizes->size()];
    if ((*indices)[at] < 0 || (*indices)[at] >= size) return std::nullopt;
    if (at % sizes->size() == 0) stretch.places.push_back(0);
    stretch.places.back() = stretch.places.back() * size + (*indices)[at];
  }
  return Selection{0, {stretch}};
}

// What a Slice, Split, Gather, Concat, Tile or Expand that works on one axis of fixed size puts into `result`.
std::optional<Selection> SelectionOf(const Value& result, Shapes& shapes) {
  const Node& node = *result.producer();
  const Operands operands(node);
  const Dims from = shapes.DimsOf(*node.input(0)).value_or(Dims());
  const Dims to = shapes.DimsOf(result).value_or(Dims());
  if (node.Is("GatherND")) return SelectionByTuples(node, from);
  const auto ranges = node.Is("Slice") ? SliceRangesOf(operands, from.size()) : std::nullopt;
  std::optional<size_t> axis;
  if (ranges && ranges->size() == 1) axis = ranges->front().axis;
  if (IsOneOf(node, "Split Gather Concat")) axis = operands.Axis(from.size());
  if (IsOneOf(node, "Tile Expand") && from.size() == to.size()) axis = OnlyDifference(from, to);
  const auto length_of = [&](const Value* value) {
    const auto size = value != nullptr ? DimAt(shapes.DimsOf(*value), static_cast<int64_t>(*axis)) : std::nullopt;
    const int64_t length = size.value_or(0).constant().value_or(0);
    return length <= kMostColumns ? length : 0;
  };
  const int64_t length = axis ? length_of(node.input(0)) : 0;
  if (length <= 0) return std::nullopt;
  std::vector<Stretch> stretches = {{node.input(0), length}};
  Shape& places = stretches.front().places;
  if (node.Is("Gather")) {
    const std::optional<Tensor> indices = ConstantOf(node.input(1));
    if (indices && indices->rank() <= 1) places = ConstantInts(node.input(1)).value_or(Shape());
    for (int64_t& place : places) place += place < 0 ? length : 0;
  } else if (node.Is("Concat")) {
    stretches.clear();
    for (Value* part : node.inputs()) stretches.push_back({part, length_of(part), Counting(0, 1, length_of(part))});
  } else if (node.Is("Split")) {
    int64_t first = 0;
    for (size_t earlier = 0; earlier < result.output_index(); ++earlier) {
      if (length_of(node.output(earlier)) <= 0) return std::nullopt;
      first += length_of(node.output(earlier));
    }
    places = Counting(first, 1, length_of(&result));
  } else if (node.Is("Slice")) {
    const auto [first, step] = std::pair(ranges->front().start.constant(), ranges->front().step.constant());
    if (!first || !(step > 0 && step <= length)) return std::nullopt;
    places = Counting(std::clamp<int64_t>(*first < 0 ? *first + length : *first, 0, length), *step, length_of(&result));
  } else {
    places = Counting(0, 1, length_of(&result));
    for (int64_t& place : places) place %= length;
  }
  const bool is_sound = std::ranges::all_of(stretches, [](const Stretch& stretch) {
    return !stretch.places.empty() && std::ranges::min(stretch.places) >= 0 &&
           std::ranges::max(stretch.places) < stretch.length;
  });
  return is_sound ? std::optional(Selection{*axis, std::move(stretches)}) : std::nullopt;
}

std::vector<State> UndoSelection(State state, const Selection& selection, Shapes& shapes) {
  // A Gather by a scalar drops its axis.
  const Node& maker = *state.value->producer();
  if (maker.Is("Gather") && ConstantOf(maker.input(1))->rank() == 0)
    state.axes.emplace(state.axes.begin() + static_cast<int>(selection.axis));
  const Axis& axis = state.axes[selection.axis];
  if (std::ranges::any_of(axis, [](const Strand& strand) { return strand.row.has_value(); })) return {};
  const int64_t extent = ColumnsIn(axis);
  const int64_t stride = ColumnsAfter(state.axes, selection.axis);
  std::vector<State> earlier;
  int64_t first = 0;
  for (const Stretch& stretch : selection.stretches) {
    State branch = {stretch.operand, state.axes, {}, state.negated};
    branch.axes[selection.axis] = {{std::nullopt, stretch.length}};
    for (const auto [column, index] : state.threads) {
      const int64_t at = index / stride % extent - first;
      if (at < 0 || at >= std::ssize(stretch.places)) continue;
      const int64_t place = index / stride / extent * stretch.length + stretch.places[static_cast<size_t>(at)];
      branch.threads.push_back({column, place * stride + index % stride});
    }
    first += std::ssize(stretch.places);
    if (!branch.threads.empty() && UndoReshape(branch, shapes.DimsOf(*stretch.operand).value()))
      earlier.push_back(std::move(branch));
  }
  return earlier;
}

std::vector<State> StepBack(State state, Shapes& shapes) {
  const Node* maker = state.value->producer();
  if (maker == nullptr || !MovesColumns(*maker) || !shapes.ConflictOf(*maker).empty()) return {};
  const std::optional<Dims> dims = shapes.DimsOf(*maker->input(0));
  if (!dims) return {};
  if (const auto selection = SelectionOf(*state.value, shapes))
    return UndoSelection(std::move(state), *selection, shapes);
  state.value = maker->input(0);
  state.negated = state.negated != maker->Is("Neg");
  const bool is_undone = maker->Is("Neg") || (HasTrait(*maker, trait::kReshapes) && UndoReshape(state, *dims)) ||
                         (maker->Is("Transpose") && UndoTranspose(state, maker->Ints("perm").value_or(Shape())));
  return is_undone ? std::vector{std::move(state)} : std::vector<State>();
}

// Columns that lie between the rows are listed among them, as the complement of their count.
std::optional<std::vector<size_t>> RowsOf(const State& state, ColumnPlace place) {
  Axis flat = Flattened(state.axes);
  if (!flat.empty() && !flat.back().row) flat.pop_back();
  std::vector<size_t> rows;
  for (const Strand& strand : flat) {
    if (!strand.row && place == ColumnPlace::kLast) return std::nullopt;
    rows.push_back(strand.row ? *strand.row : ~static_cast<size_t>(*strand.size.constant()));
  }
  return rows;
}

}  // namespace

bool MovesColumns(const Node& node) {
  return (HasTrait(node, trait::kReshapes) ||
          IsOneOf(node, "Transpose Slice Split Gather GatherND Concat Tile Expand Neg")) &&
         node.input(0) != nullptr && !node.HasAttributeReference();
}

std::vector<Column> TraceColumns(Value& value, Shapes& shapes, ColumnPlace place) {
  const Dims dims = shapes.DimsOf(value).value_or(Dims());
  const int64_t count = dims.empty() ? 0 : dims.back().constant().value_or(0);
  if (count <= 0 || count > kMostColumns) return {};
  std::vector<State> pending = {{&value, std::vector<Axis>(dims.size())}};
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] != 1)
      pending[0].axes[axis] = {{axis + 1 < dims.size() ? std::optional(axis) : std::nullopt, dims[axis]}};
  }
  for (int64_t index = 0; index < count; ++index) pending[0].threads.push_back({static_cast<size_t>(index), index});
  std::vector<Column> columns(static_cast<size_t>(count));
  for (int step = 0; step < kMostSteps && !pending.empty(); ++step) {
    State state = std::move(pending.back());
    pending.pop_back();
    if (const auto rows = RowsOf(state, place)) {
      for (const auto [column, index] : state.threads) columns[column] = {state.value, *rows, index, state.negated};
    }
    for (State& earlier : StepBack(std::move(state), shapes)) pending.push_back(std::move(earlier));
  }
  return columns;
}

}  // namespace onnxsmith
