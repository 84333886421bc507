// Before: windows of one length are cut from one axis and stacked, as PyTorch writes `unfold`.
// After: one Gather, and a Transpose if the axes then need one.
#include <algorithm>

#include "edits/simplify/pass.h"
#include "edits/simplify/slicing.h"
#include "operators/operands.h"

namespace onnxsmith::simplify {
namespace {

constexpr int kMostLayoutNodes = 4;

struct CutWindow {
  Value* source;
  Cut cut;
  // The source's axes in the order that they have now, but for those of size 1.
  std::vector<size_t> order;
};

std::vector<size_t> LongAxes(const Dims& dims) {
  std::vector<size_t> axes = AllAxes(dims.size());
  std::erase_if(axes, [&](size_t axis) { return dims[axis] == Dim(1); });
  return axes;
}

std::optional<Cut> StretchOfSplit(const Node& split, size_t output, Rewriter& rewriter) {
  const auto axis = rewriter.AxisOf(split, split.input(0));
  if (!axis || split.outputs().size() > kMostParts) return std::nullopt;
  Cut cut{*axis, 0, 0};
  for (size_t index = 0; index <= output; ++index) {
    const auto size = rewriter.SizeOf(split.output(index), *axis);
    if (!size) return std::nullopt;
    cut.start = std::exchange(cut.end, cut.end + *size);
  }
  return cut;
}

std::optional<CutWindow> WindowBehind(const Value* value, int depth, Rewriter& rewriter) {
  const Node* node = value != nullptr && value->SoleConsumer() != nullptr ? value->producer() : nullptr;
  const auto dims = node != nullptr && IsPlain(*node) ? rewriter.DimsOf(value) : std::nullopt;
  if (!dims || depth > kMostLayoutNodes) return std::nullopt;
  if (IsOneOf(*node, "Slice Split")) {
    const auto cut =
        IsA(*node, "Slice") ? SingleStretch(*node, rewriter) : StretchOfSplit(*node, value->output_index(), rewriter);
    return cut ? std::optional(CutWindow{node->input(0), *cut, LongAxes(*dims)}) : std::nullopt;
  }
  const auto perm = IsA(*node, "Transpose") ? PermutationOf(*node, rewriter) : std::nullopt;
  auto window =
      perm || HasTrait(*node, trait::kReshapes) ? WindowBehind(node->input(0), depth + 1, rewriter) : std::nullopt;
  if (!window) return std::nullopt;
  const Dims before = *rewriter.DimsOf(node->input(0));
  const std::vector<size_t> from = LongAxes(before);
  const std::vector<size_t> to = LongAxes(*dims);
  if (from.size() != to.size() || (perm && perm->size() != dims->size())) return std::nullopt;
  const std::vector<size_t> order = window->order;
  for (size_t i = 0; i < to.size(); ++i) {
    const size_t place =
        perm ? static_cast<size_t>(std::ranges::find(from, static_cast<size_t>((*perm)[to[i]])) - from.begin()) : i;
    if (place >= from.size() || before[from[place]] != (*dims)[to[i]]) return std::nullopt;
    window->order[i] = order[place];
  }
  return window;
}

// From the Gather's axes, where the windows count along the cut axis and each runs along the next, to the stack's.
Ints PermutationToStack(const CutWindow& window, const Dims& part, size_t stack_axis) {
  Ints perm(part.size(), -1);
  perm[stack_axis] = static_cast<int64_t>(window.cut.axis);
  const std::vector<size_t> places = LongAxes(part);
  for (size_t i = 0; i < places.size(); ++i)
    perm[places[i]] = static_cast<int64_t>(window.order[i]) + (window.order[i] >= window.cut.axis ? 1 : 0);
  for (int64_t axis = 0; axis < std::ssize(perm); ++axis) {
    if (std::ranges::find(perm, axis) == perm.end()) *std::ranges::find(perm, -1) = axis;
  }
  return perm;
}

bool GatherWindows(Node& node, Rewriter& rewriter) {
  const auto first = node.inputs().size() > 2 ? WindowBehind(node.input(0), 0, rewriter) : std::nullopt;
  const auto part = first ? rewriter.DimsOf(node.input(0)) : std::nullopt;
  const auto axis = part ? rewriter.AxisOf(node, node.input(0)) : std::nullopt;
  if (!axis || (*part)[*axis] != Dim(1) || rewriter.RankOf(first->source) != part->size() - 1) return false;
  const int64_t length = first->cut.end - first->cut.start;
  Ints starts;
  for (const Value* input : node.inputs()) {
    const auto window = WindowBehind(input, 0, rewriter);
    if (!window || window->source != first->source || window->cut.axis != first->cut.axis ||
        window->order != first->order || window->cut.end - window->cut.start != length ||
        rewriter.DimsOf(input) != part) {
      return false;
    }
    starts.push_back(window->cut.start);
  }
  if (length < 1 || length > rewriter.affordable_bytes() / 8) return false;
  const std::vector<size_t> offsets = AllAxes(static_cast<size_t>(length));
  // The fold pass makes a table of this sum, if the file may grow by that much.
  Node& indices = node.graph().AddNode(
      {"Add",
       {&rewriter.NewConstant(node, "starts", Tensor::FromInts(kInt64, {std::ssize(starts), 1}, starts)),
        &rewriter.NewConstant(node, "offsets", Tensor::Int64List(Ints(offsets.begin(), offsets.end())))}},
      &node);
  Node& gather = node.graph().AddNode(
      {"Gather", {first->source, indices.output()}, {IntAttribute("axis", static_cast<int64_t>(first->cut.axis))}},
      &node);
  rewriter.Revisit(indices);
  rewriter.Rewrite(node, "Transpose", {gather.output()},
                   {IntsAttribute("perm", PermutationToStack(*first, *part, *axis))});
  return true;
}

}  // namespace

Pass WindowsPass() { return {"windows", {{{"Concat"}, GatherWindows}}}; }

}  // namespace onnxsmith::simplify
