// Nodes that change only the shape: Reshape, Flatten, Squeeze, Unsqueeze, and a Transpose that moves only axes of
// size 1. Before: two of them, with at most pointwise nodes between. After: one, or none. Before: a reduction or a
// Gather, then the Squeeze or Unsqueeze of its axes. After: the first alone.
#include <algorithm>

#include "edits/simplify/pass.h"
#include "edits/simplify/pointwise_chain.h"
#include "edits/simplify/reshape_target.h"

namespace onnxsmith::simplify {
namespace {

bool OnlyReshapes(const Node& node, Rewriter& rewriter) {
  if (!IsA(node, "Transpose")) return HasTrait(node, trait::kReshapes) && !HasTrait(node, trait::kUnary);
  auto perm = PermutationOf(node, rewriter);
  if (!perm) return false;
  std::erase_if(*perm, [&](int64_t axis) { return rewriter.SizeOf(node.input(0), static_cast<size_t>(axis)) == 1; });
  return std::is_sorted(perm->begin(), perm->end());
}

// Sorted, and counted in the tensor that has them: a Squeeze's or a reduction's input, an Unsqueeze's output.
std::optional<Ints> SortedAxesOf(const Node& node, Rewriter& rewriter) {
  auto axes = rewriter.AxesOf(node, IsA(node, "Unsqueeze") ? node.output() : node.input(0));
  if (!axes) return std::nullopt;
  std::ranges::sort(*axes);
  return Ints(axes->begin(), axes->end());
}

bool MergeAxesLists(Node& node, Rewriter& rewriter) {
  const Node* first = PrivateProducerOf(node.input(0), node.op_type());
  if (first == nullptr) return false;
  // `wide` counts in the tensor of highest rank, and `narrow` in the one between the nodes.
  auto wide = SortedAxesOf(IsA(node, "Unsqueeze") ? node : *first, rewriter);
  auto narrow = SortedAxesOf(IsA(node, "Unsqueeze") ? *first : node, rewriter);
  if (!wide || !narrow) return false;
  for (int64_t& axis : *narrow) {
    for (const int64_t other : *wide) axis += other <= axis ? 1 : 0;
  }
  wide->insert(wide->end(), narrow->begin(), narrow->end());
  std::sort(wide->begin(), wide->end());
  rewriter.SetInput(node, 0, *first->input(0));
  rewriter.SetList(node, "axes", *wide);
  return true;
}

// Whether the target means the same for an input of the sizes `from`. A 0 copies a size, and a computed size may be 0.
bool KeepsItsMeaning(const Node& node, const std::optional<Dims>& from, Rewriter& rewriter) {
  if (!IsA(node, "Reshape")) return false;
  if (node.Int("allowzero", 0) != 0) return true;
  const auto target = rewriter.ContentsOf(node.input(1));
  const auto now = rewriter.DimsOf(node.input(0));
  for (int64_t axis = 0; target && axis < std::ssize(*target); ++axis) {
    const Dim& size = (*target)[static_cast<size_t>(axis)];
    if (size.constant() ? size == Dim(0) : !size.is_expressible() || !size.LooksLikeSize()) return false;
    if (!size.constant() && DimAt(now, axis) == size && DimAt(from, axis) != size && axis > 0) return false;
  }
  return target.has_value();
}

bool MergeReshapes(Node& node, Rewriter& rewriter) {
  if (!OnlyReshapes(node, rewriter)) return false;
  const PointwiseChain chain = PointwiseChainBefore(*node.input(0), false, rewriter);
  const Node* first = ProducerOf(chain.source);
  if (first == nullptr || !OnlyReshapes(*first, rewriter)) return false;
  Value& source = *first->input(0);
  const auto from = rewriter.DimsOf(&source);
  const auto to = rewriter.DimsOf(node.output());
  const bool cancels =
      (from && from == to) || (IsA(*first, "Unsqueeze") && IsA(node, "Squeeze") && SortedAxesOf(node, rewriter) &&
                               SortedAxesOf(node, rewriter) == SortedAxesOf(*first, rewriter));
  const bool saves_a_node = PrivateProducerOf(chain.source) != nullptr;
  if (!cancels && !saves_a_node && !(chain.nodes.empty() && IsA(node, "Reshape"))) return false;
  const bool keeps_target = cancels || KeepsItsMeaning(node, from, rewriter);
  const auto target = keeps_target || !to ? std::nullopt : ConstantReshapeTarget(from.value_or(Dims()), *to, false);
  if (!keeps_target && !target) return false;
  // Beside an empty batch, -1 has no answer, and the other operators take one.
  if (target && !IsA(node, "Reshape") && std::ranges::count(*target, 0) > 0 && std::ranges::count(*target, -1) > 0)
    return false;
  rewriter.SetInput(node, 0, RunChainOn(chain, source, rewriter));
  if (cancels) return rewriter.Forward(node, *node.input(0));
  if (target) {
    rewriter.Rewrite(node, "Reshape",
                     {node.input(0), &rewriter.NewConstant(node, "shape", Tensor::Int64List(*target))});
  }
  return true;
}

bool MergeIntoReduction(Node& node, Rewriter& rewriter) {
  Node* reduction = PrivateProducerOf(node.input(0));
  if (reduction == nullptr || !HasTrait(*reduction, trait::kReduces)) return false;
  const bool keeps = reduction->Int("keepdims", 1) != 0;
  const auto axes = SortedAxesOf(node, rewriter);
  if (keeps != IsA(node, "Squeeze") || !axes || axes != SortedAxesOf(*reduction, rewriter)) return false;
  reduction->SetAttribute(IntAttribute("keepdims", keeps ? 0 : 1));
  rewriter.Absorb(*reduction, node);
  return true;
}

bool MergeIntoGather(Node& node, Rewriter& rewriter) {
  Node* gather = PrivateProducerOf(node.input(0), "Gather");
  const auto index = gather != nullptr ? DenseConstant(gather->input(1)) : std::nullopt;
  if (!index || index->element_count() != 1 || index->rank() != (IsA(node, "Squeeze") ? 1 : 0)) return false;
  const auto axis = rewriter.AxisOf(*gather, gather->input(0));
  if (!axis || SortedAxesOf(node, rewriter) != Ints{static_cast<int64_t>(*axis)}) return false;
  rewriter.SetConstant(*gather, 1, index->WithShape(IsA(node, "Squeeze") ? Shape() : Shape{1}), "index");
  rewriter.Absorb(*gather, node);
  return true;
}

}  // namespace

Pass ReshapesPass() {
  return {"reshapes",
          {
              {{"Squeeze", "Unsqueeze"}, MergeAxesLists},
              {{"Squeeze", "Unsqueeze"}, MergeIntoReduction},
              {{"Squeeze", "Unsqueeze"}, MergeIntoGather},
              {{"Transpose"}, MergeReshapes, 7, trait::kReshapes},
          }};
}

}  // namespace onnxsmith::simplify
