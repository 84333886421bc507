// Before: a sequence that is built and taken apart at known positions. After: plain tensors, with Slice and Concat.
#include <algorithm>

#include "edits/simplify/pass.h"
#include "edits/simplify/slicing.h"
#include "graph/constants.h"

namespace onnxsmith::simplify {
namespace {

constexpr size_t kMostItems = 256;

std::optional<size_t> ItemPosition(const Node& sequence_at, int64_t length) {
  const auto position = ConstantInts(sequence_at.input(1));
  if (!position || position->size() != 1 || length > INT32_MAX) return std::nullopt;
  return AxisWithin(position->front(), static_cast<size_t>(length));
}

bool AppendToConstruct(Node& node, Rewriter& rewriter) {
  const Node* before = node.input(0)->producer();
  if (before == nullptr || !IsOneOf(*before, "SequenceEmpty SequenceConstruct")) return false;
  if (node.input(1) == nullptr || node.input(2) != nullptr || before->inputs().size() >= kMostItems) return false;
  std::vector<Value*> items = before->inputs();
  items.push_back(node.input(1));
  rewriter.Rewrite(node, "SequenceConstruct", items);
  return true;
}

bool ItemOfConstruct(Node& node, Rewriter& rewriter) {
  const Node* construct = ProducerOf(node.input(0), "SequenceConstruct");
  const auto position = construct != nullptr ? ItemPosition(node, std::ssize(construct->inputs())) : std::nullopt;
  return position && construct->input(*position) != nullptr && rewriter.Forward(node, *construct->input(*position));
}

// The stretch of an axis of `size` that the item read by `sequence_at` covers.
std::optional<Cut> ItemStretch(const Node& sequence_at, const Node& split, size_t axis, int64_t size) {
  const auto lengths = split.input(1) != nullptr ? ConstantInts(split.input(1)) : Ints{1};
  const auto is_sound = [&](int64_t length) { return length > 0 && length <= INT32_MAX; };
  if (!lengths || lengths->empty() || !std::all_of(lengths->begin(), lengths->end(), is_sound)) return std::nullopt;
  // One length is repeated, if it is a scalar, and is otherwise the whole size.
  const bool repeats = lengths->size() == 1;
  const auto position = ItemPosition(sequence_at, repeats ? (size - 1) / lengths->front() + 1 : std::ssize(*lengths));
  if (!position) return std::nullopt;
  int64_t start = repeats ? static_cast<int64_t>(*position) * lengths->front() : 0;
  for (size_t i = 0; !repeats && i < *position; ++i) start += (*lengths)[i];
  return Cut{axis, start, start + (*lengths)[repeats ? 0 : *position]};
}

bool ItemOfSplit(Node& node, Rewriter& rewriter) {
  const Node* split = ProducerOf(node.input(0), "SplitToSequence");
  if (split == nullptr) return false;
  Value& data = *split->input(0);
  const auto axis = rewriter.AxisOf(*split, &data);
  const int64_t size = axis ? rewriter.SizeOf(&data, *axis).value_or(0) : 0;
  const auto cut = axis && size > 0 ? ItemStretch(node, *split, *axis, size) : std::nullopt;
  if (!cut) return false;
  if (split->Int("keepdims", 1) != 0) {
    RewriteAsSlice(node, data, {*cut}, rewriter);
    return true;
  }
  // Runtimes disagree on whether keepdims counts when lengths are given.
  if (split->input(1) != nullptr) return false;
  Value& index = rewriter.NewConstant(node, "index", Tensor::FromInts(kInt64, {}, Ints{cut->start}));
  rewriter.Rewrite(node, "Gather", {&data, &index}, {IntAttribute("axis", static_cast<int64_t>(cut->axis))});
  return true;
}

bool ConcatOfConstruct(Node& node, Rewriter& rewriter) {
  const Node* construct = ProducerOf(node.input(0), "SequenceConstruct");
  if (construct == nullptr || node.Int("new_axis", 0) != 0) return false;
  rewriter.Rewrite(node, "Concat", std::vector(construct->inputs()), {IntAttribute("axis", node.Int("axis", 0))});
  return true;
}

}  // namespace

Pass SequencesPass() {
  return {"sequences",
          {
              {{"SequenceInsert"}, AppendToConstruct},
              {{"SequenceAt"}, ItemOfConstruct},
              {{"SequenceAt"}, ItemOfSplit},
              {{"ConcatFromSequence"}, ConcatOfConstruct},
          }};
}

}  // namespace onnxsmith::simplify
