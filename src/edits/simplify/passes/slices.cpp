// Cutting and joining. Before, and after:
//   Slice of a Slice                                one Slice
//   Slice whose end is computed to be the size      constant bounds
//   Slices that tile an axis                        one Split
//   Slice of a Concat that takes one operand        that operand
//   Squeeze of a Slice of length 1                  Gather
//   Concat of a Concat, or with an empty operand    one Concat
//   Concat of all the parts of a Split              the Split's input
#include <algorithm>

#include "edits/simplify/pass.h"
#include "edits/simplify/slicing.h"
#include "graph/rewiring.h"

namespace onnxsmith::simplify {
namespace {

// `outer` applied to the result of `inner`, on one axis.
std::optional<Cut> ComposedCut(const Cut& inner, const Cut& outer) {
  const auto counts_from_front = [](const Cut& cut) { return cut.start >= 0 && cut.start < INT32_MAX && cut.end >= 0; };
  if (inner.step != 1 || outer.step < 1 || !counts_from_front(inner) || !counts_from_front(outer)) return std::nullopt;
  const int64_t end = outer.end >= inner.end - inner.start ? inner.end : inner.start + outer.end;
  return Cut{inner.axis, inner.start + outer.start, end, outer.step};
}

bool IsOnlySliced(const Value& value) {
  return !value.is_output() && value.uses().size() <= kMostParts &&
         std::all_of(value.uses().begin(), value.uses().end(), [](const Use& use) { return IsA(*use.node, "Slice"); });
}

bool MergeSlices(Node& node, Rewriter& rewriter) {
  const Node* inner = ProducerOf(node.input(0), "Slice");
  if (inner == nullptr || !IsOnlySliced(*node.input(0))) return false;
  auto cuts = CutsOf(*inner, rewriter);
  const auto outer_cuts = CutsOf(node, rewriter);
  if (!cuts || !outer_cuts) return false;
  for (const Cut& outer : *outer_cuts) {
    const auto same = std::find_if(cuts->begin(), cuts->end(), [&](const Cut& cut) { return cut.axis == outer.axis; });
    if (same == cuts->end()) {
      cuts->push_back(outer);
    } else if (const auto composed = ComposedCut(*same, outer)) {
      *same = *composed;
    } else {
      return false;
    }
  }
  RewriteAsSlice(node, *inner->input(0), *cuts, rewriter);
  return true;
}

bool FixSliceBounds(Node& node, Rewriter& rewriter) {
  if (node.input(2) == nullptr || IsConstant(node.input(2))) return false;
  const auto cuts = CutsOf(node, rewriter);
  if (cuts) RewriteAsSlice(node, *node.input(0), *cuts, rewriter);
  return cuts.has_value();
}

bool SlicesToSplit(Node& node, Rewriter& rewriter) {
  Value& data = *node.input(0);
  const auto own = data.uses().size() <= kMostParts ? SingleStretch(node, rewriter) : std::nullopt;
  if (!own || own->start == 0 || IsConstant(&data) || rewriter.ContentsOf(&data)) return false;
  if (own->end != rewriter.SizeOf(&data, own->axis)) return false;
  std::map<int64_t, std::pair<Node*, int64_t>> by_start;
  for (Node* reader : data.Consumers()) {
    const auto cut = reader->input(0) == &data && &reader->graph() == &node.graph() ? SingleStretch(*reader, rewriter)
                                                                                    : std::nullopt;
    if (cut && cut->axis == own->axis && cut->end > cut->start) by_start.insert({cut->start, {reader, cut->end}});
  }
  std::vector<Node*> parts;
  Ints sizes;
  for (int64_t start = 0; start < own->end; start += sizes.back()) {
    const auto part = by_start.find(start);
    if (part == by_start.end()) return false;
    parts.push_back(part->second.first);
    sizes.push_back(part->second.second - start);
  }
  if (parts.size() < 2) return false;
  Node* first = *std::min_element(parts.begin(), parts.end(), [](Node* a, Node* b) { return a->IsBefore(*b); });
  Node& split = node.graph().AddNode(
      {"Split", {&data}, {IntAttribute("axis", static_cast<int64_t>(own->axis))}, "", parts.size()}, first);
  for (size_t index = 0; index < parts.size(); ++index) {
    split.SetOutput(index, parts[index]->output());
    RemoveWithUnreadInputs(*parts[index]);
  }
  rewriter.SetList(split, "split", sizes);
  return true;
}

std::optional<size_t> AxisOf(const Node& node, Rewriter& rewriter) { return rewriter.AxisOf(node, node.output()); }

bool SliceOutOfConcat(Node& node, Rewriter& rewriter) {
  const Node* concat = ProducerOf(node.input(0), "Concat");
  const auto cut =
      concat != nullptr && concat->inputs().size() <= kMostParts ? SingleStretch(node, rewriter) : std::nullopt;
  if (!cut || AxisOf(*concat, rewriter) != cut->axis) return false;
  int64_t start = 0;
  for (Value* part : concat->inputs()) {
    const auto size = rewriter.SizeOf(part, cut->axis);
    if (!size || *size > cut->end - start) return false;
    if (start == cut->start && *size == cut->end - start) return rewriter.Forward(node, *part);
    start += *size;
  }
  return false;
}

bool SqueezedSliceToGather(Node& node, Rewriter& rewriter) {
  const Node* slice = PrivateProducerOf(node.input(0), "Slice");
  if (slice == nullptr) return false;
  const auto cut = SingleStretch(*slice, rewriter);
  const auto axes = rewriter.AxesOf(node, node.input(0));
  if (!cut || cut->end != cut->start + 1 || axes != std::vector{cut->axis}) return false;
  Value& index = rewriter.NewConstant(node, "index", Tensor::FromInts(kInt64, {}, Ints{cut->start}));
  rewriter.Rewrite(node, "Gather", {slice->input(0), &index}, {IntAttribute("axis", static_cast<int64_t>(cut->axis))});
  return true;
}

bool FlattenConcat(Node& node, Rewriter& rewriter) {
  const auto axis = AxisOf(node, rewriter);
  if (!axis) return false;
  std::vector<Value*> parts;
  for (Value* input : node.inputs()) {
    const Node* inner = PrivateProducerOf(input, "Concat");
    if (inner != nullptr && inner->inputs().size() <= kMostParts && AxisOf(*inner, rewriter) == axis) {
      parts.insert(parts.end(), inner->inputs().begin(), inner->inputs().end());
    } else if (rewriter.SizeOf(input, *axis) != 0) {
      parts.push_back(input);
    }
  }
  if (parts.empty() || parts == node.inputs()) return false;
  rewriter.Rewrite(node, "Concat", parts, node.attributes());
  return true;
}

bool RejoinSplit(Node& node, Rewriter& rewriter) {
  const Node* split = ProducerOf(node.input(0), "Split");
  if (split == nullptr || split->outputs() != node.inputs()) return false;
  const auto axis = AxisOf(node, rewriter);
  return axis && axis == AxisOf(*split, rewriter) && rewriter.Forward(node, *split->input(0));
}

}  // namespace

Pass SlicesPass() {
  return {"slices",
          {
              {{"Slice"}, MergeSlices},
              {{"Slice"}, FixSliceBounds},
              {{"Slice"}, SliceOutOfConcat},
              {{"Slice"}, SlicesToSplit},
              {{"Squeeze"}, SqueezedSliceToGather},
              {{"Concat"}, RejoinSplit},
              {{"Concat"}, FlattenConcat},
          }};
}

}  // namespace onnxsmith::simplify
