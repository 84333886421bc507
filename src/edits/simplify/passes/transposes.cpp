// Before: two Transposes, with at most pointwise nodes between them. After: one, or none.
// Before: leading axes are merged, the last two swapped, and the leading ones restored. After: one Transpose.
#include <algorithm>
#include <numeric>

#include "edits/common/layouts.h"
#include "edits/simplify/pass.h"
#include "edits/simplify/pointwise_chain.h"
#include "tensor/transforms.h"

namespace onnxsmith::simplify {
namespace {

// Gives the node's constant the layout that the data had before `perm`.
void UntransposeConstant(Node& node, const Ints& perm, Rewriter& rewriter) {
  const auto operand = HasTrait(node, trait::kBroadcasts) ? SplitOffConstant(node) : std::nullopt;
  if (!operand || operand->constant.element_count() == 1 || operand->constant.rank() > perm.size()) return;
  Shape shape = operand->constant.shape();
  shape.insert(shape.begin(), perm.size() - shape.size(), 1);
  const Tensor moved = TransposeTensor(operand->constant.WithShape(shape), InversePermutation(perm));
  rewriter.SetConstant(node, operand->index, Tensor::FromBytes(moved.type(), moved.shape(), moved.Bytes()), "operand");
}

bool MergeTransposes(Node& node, Rewriter& rewriter) {
  const PointwiseChain chain = PointwiseChainBefore(*node.input(0), true, rewriter);
  const Node* first = ProducerOf(chain.source, "Transpose");
  if (first == nullptr) return false;
  const auto inner = PermutationOf(*first, rewriter);
  auto perm = PermutationOf(node, rewriter);
  if (!inner || !perm || inner->size() != perm->size()) return false;
  for (int64_t& axis : *perm) axis = (*inner)[static_cast<size_t>(axis)];
  const bool cancels = std::is_sorted(perm->begin(), perm->end());
  if (!chain.nodes.empty() && !cancels && PrivateProducerOf(chain.source) == nullptr) return false;
  for (Node* between : chain.nodes) UntransposeConstant(*between, *inner, rewriter);
  rewriter.SetInput(node, 0, RunChainOn(chain, *first->input(0), rewriter));
  if (cancels) return rewriter.Forward(node, *node.input(0));
  node.SetAttribute(IntsAttribute("perm", *perm));
  return true;
}

Ints SwapOfLastTwo(size_t rank) {
  Ints perm(rank);
  std::iota(perm.begin(), perm.end(), 0);
  std::swap(perm[rank - 2], perm[rank - 1]);
  return perm;
}

bool TransposeWithoutReshaping(Node& node, Rewriter& rewriter) {
  const Node* transpose = PrivateProducerOf(node.input(0), "Transpose");
  const Node* merge = transpose != nullptr ? ProducerOf(transpose->input(0), "Reshape") : nullptr;
  if (merge == nullptr) return false;
  auto dims = rewriter.DimsOf(merge->input(0));
  const auto merged = rewriter.DimsOf(merge->output());
  if (!dims || !merged || dims->size() < 2 || merged->size() < 2 ||
      !std::equal(dims->end() - 2, dims->end(), merged->end() - 2) ||
      transpose->Ints("perm") != SwapOfLastTwo(merged->size())) {
    return false;
  }
  std::swap((*dims)[dims->size() - 2], dims->back());
  if (dims != rewriter.DimsOf(node.output())) return false;
  rewriter.Rewrite(node, "Transpose", {merge->input(0)}, {IntsAttribute("perm", SwapOfLastTwo(dims->size()))});
  return true;
}

}  // namespace

Pass TransposesPass() {
  return {"transposes", {{{"Transpose"}, MergeTransposes}, {{"Reshape"}, TransposeWithoutReshaping}}};
}

}  // namespace onnxsmith::simplify
