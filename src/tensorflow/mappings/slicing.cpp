// Slices, reversals and padding.
#include <cstdint>
#include <utility>

#include "tensorflow/mapping.h"

namespace onnxsmith::tensorflow {
namespace {

// The arguments of one ONNX Slice. Each bound is a list of one int64.
struct Cuts {
  void Add(int64_t axis, Value* start, Value* end, int64_t step = 1) {
    axes.push_back(axis);
    starts.push_back(start);
    ends.push_back(end);
    steps.push_back(step);
  }

  Operand Apply(Builder& b, const Operand& x) const {
    if (axes.empty()) return x;
    return {b.Op("Slice", {x.value, b.Concat(starts), b.Concat(ends), b.List(StoredAxes(x, axes)), b.List(steps)}),
            x.order};
  }

  Ints axes;
  Values starts;
  Values ends;
  Ints steps;
};

Operand CutOneAxis(Builder& b, const Operand& x, int64_t axis, int64_t start, int64_t end, int64_t step) {
  Cuts cuts;
  cuts.Add(axis, b.Single(start), b.Single(end), step);
  return cuts.Apply(b, x);
}

// `start + length`, or the end of the axis where `flag` is -1.
Value* EndOfCut(Builder& b, Value* start, Value* length, Value* flag) {
  Value* end = b.Op("Add", {start, length});
  // Keeps the arithmetic simple enough for shapes to be traced through it.
  if (const auto known = b.Known(flag)) return known->Ints() == Ints{-1} ? b.Single(INT64_MAX) : end;
  // Not Equal(x,-1): shape inference takes a difference such as N-3 for a size, and so never for -1.
  return Formula(b, "Where(Equal(Add(x,1),0),y,z)", {flag, b.Single(INT64_MAX), end}).value;
}

bool MaskHas(const Site& node, std::string_view mask, int64_t entry) {
  return (static_cast<uint64_t>(IntAttr(node.def, mask)) >> entry & 1U) != 0;
}

void AddStridedRange(Builder& b, const Site& node, int64_t entry, int64_t axis, int64_t step, Cuts& cuts) {
  const bool from_edge = MaskHas(node, "begin_mask", entry);
  const bool to_edge = MaskHas(node, "end_mask", entry);
  if (step == 0) Refuse(Code::kBadModel, "It has a stride of 0.");
  if (from_edge && to_edge && step == 1) return;
  Value* start = from_edge ? b.Single(step > 0 ? 0 : -1) : b.Pick(node.Plain(1), {entry});
  Value* end = to_edge ? b.Single(step > 0 ? INT64_MAX : INT64_MIN) : b.Pick(node.Plain(2), {entry});
  // Going backward from before the first element, TensorFlow takes nothing and ONNX takes that element.
  if (step < 0 && !from_edge) {
    end = Formula(b, "Where(Less(Add(x,y),0),0,z)", {start, SizeOf(b, node.input(0), axis), end}).value;
  }
  cuts.Add(axis, start, end, step);
}

Operand MapStridedSlice(Builder& b, Site& node) {
  const Ints steps = b.RequireInts(node.Plain(3), "stride");
  if (steps.size() > 32) Refuse(Code::kBadModel, "It has more entries than its masks have bits.");
  const int64_t rank = RankOf(b, node.input(0));
  int64_t spare_axes = rank;
  for (int64_t entry = 0; entry < std::ssize(steps); ++entry) {
    if (!MaskHas(node, "ellipsis_mask", entry) && !MaskHas(node, "new_axis_mask", entry)) --spare_axes;
  }
  if (spare_axes < 0) Refuse(Code::kShapeMismatch, "It slices more axes than the ", rank, " of its input.");
  Cuts cuts;
  Ints dropped;
  Ints added;
  int64_t axis = 0;
  for (int64_t entry = 0; entry < std::ssize(steps); ++entry) {
    if (MaskHas(node, "ellipsis_mask", entry)) {
      axis += std::exchange(spare_axes, 0);
    } else if (MaskHas(node, "new_axis_mask", entry)) {
      added.push_back(axis - std::ssize(dropped) + std::ssize(added));
    } else if (MaskHas(node, "shrink_axis_mask", entry)) {
      Value* index = b.Pick(node.Plain(1), {entry});
      cuts.Add(axis, index, EndOfCut(b, index, b.Single(1), index));
      dropped.push_back(axis++);
    } else {
      AddStridedRange(b, node, entry, axis++, steps[static_cast<size_t>(entry)], cuts);
    }
  }
  Operand y = Squeeze(b, cuts.Apply(b, node.input(0)), dropped);
  for (const int64_t position : added) y = Unsqueeze(b, y, position);
  return y;
}

Operand MapSlice(Builder& b, Site& node) {
  Cuts cuts;
  for (const int64_t axis : Sequence(0, RankOf(b, node.input(0)))) {
    Value* start = b.Pick(node.Plain(1), {axis});
    Value* length = b.Pick(node.Plain(2), {axis});
    cuts.Add(axis, start, EndOfCut(b, start, length, length));
  }
  return cuts.Apply(b, node.input(0));
}

Operand MapReverse(Builder& b, Site& node) {
  Cuts cuts;
  for (const int64_t axis : CheckedAxes(b.RequireInts(node.Plain(1), "list of axes"), RankOf(b, node.input(0)))) {
    cuts.Add(axis, b.Single(-1), b.Single(INT64_MIN), -1);
  }
  return cuts.Apply(b, node.input(0));
}

Operand MapReverseSequence(Builder& b, Site& node) {
  const int64_t rank = RankOf(b, node.input(0));
  // ONNX wants these two axes first.
  Order order = {CheckedAxis(IntAttr(node.def, "batch_dim"), rank), CheckedAxis(IntAttr(node.def, "seq_dim"), rank)};
  if (order[0] == order[1]) Refuse(Code::kBadModel, "Its batch and its sequence are one axis.");
  for (const int64_t axis : Sequence(0, rank)) {
    if (axis != order[0] && axis != order[1]) order.push_back(axis);
  }
  return {b.Op("ReverseSequence", {Arrange(b, node.input(0), order), b.Cast(node.Plain(1), kInt64)},
               {{"batch_axis", 0}, {"time_axis", 1}}),
          order};
}

Operand MapRoll(Builder& b, Site& node) {
  Operand x = node.input(0);
  int64_t entry = 0;
  for (const int64_t axis : b.RequireInts(node.Plain(2), "list of axes")) {
    Value* cut = Formula(b, "Mod(Neg(x),Max(y,1))", {b.Pick(node.Plain(1), {entry++}), SizeOf(b, x, axis)}).value;
    Cuts tail;
    Cuts head;
    tail.Add(axis, cut, b.Single(INT64_MAX));
    head.Add(axis, b.Single(0), cut);
    x.value = b.Concat({tail.Apply(b, x).value, head.Apply(b, x).value}, StoredAxis(x, axis));
  }
  return x;
}

Operand MapPad(Builder& b, Site& node) {
  Value* fill = node.def.op() == "PadV2" ? node.Plain(2) : nullptr;
  return Pad(b, node.input(0), node.Plain(1), 0, RankOf(b, node.input(0)), "constant", fill);
}

Operand MapMirrorPad(Builder& b, Site& node) {
  Operand x = node.input(0);
  const int64_t rank = RankOf(b, x);
  if (Attr(node.def, "mode").s() == "REFLECT") return Pad(b, x, node.Plain(1), 0, rank, "reflect");
  // ONNX has no mode that repeats the edge and mirrors.
  const Ints pads = b.RequireInts(b.Pick(node.Plain(1), Sequence(0, 2 * rank)), "padding");
  for (int64_t axis = 0; axis < rank; ++axis) {
    const int64_t before = pads[static_cast<size_t>(2 * axis)];
    const int64_t after = pads[static_cast<size_t>(2 * axis + 1)];
    Values parts = {x.value};
    if (before > 0) parts.insert(parts.begin(), CutOneAxis(b, x, axis, before - 1, INT64_MIN, -1).value);
    if (after > 0) parts.push_back(CutOneAxis(b, x, axis, -1, -1 - after, -1).value);
    x.value = b.Concat(parts, StoredAxis(x, axis));
  }
  return x;
}

constexpr Mapping kSlicing[] = {
    {"StridedSlice", MapStridedSlice},
    {"Slice", MapSlice},
    {"ReverseV2", MapReverse},
    {"ReverseSequence", MapReverseSequence},
    {"Roll", MapRoll},
    {"Pad PadV2", MapPad},
    {"MirrorPad", MapMirrorPad},
};

}  // namespace

std::span<const Mapping> SlicingMappings() { return kSlicing; }

}  // namespace onnxsmith::tensorflow
