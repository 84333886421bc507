// Before: an Expand or ConstantOfShape feeds an operator whose other operands already span those sizes.
// After: the operator reads the small tensor, and broadcasts it.
#include <algorithm>

#include "edits/simplify/pass.h"

namespace onnxsmith::simplify {
namespace {

// Whether the node's result keeps its shape when operand `index` has `dims`.
bool OthersSpanIt(const Node& node, size_t index, const Dims& dims, Rewriter& rewriter) {
  const auto expanded = rewriter.DimsOf(node.input(index));
  if (!expanded) return false;
  std::vector<Dims> operands = {dims};
  for (size_t other = 0; other < node.inputs().size(); ++other) {
    if (other != index) operands.push_back(rewriter.DimsOf(node.input(other)).value_or(Dims()));
  }
  for (size_t back = 1; back <= expanded->size(); ++back) {
    const Dim& size = (*expanded)[expanded->size() - back];
    bool spanned = false;
    for (const Dims& operand : operands) {
      spanned = spanned || (back <= operand.size() && (size == Dim(1) || size == operand[operand.size() - back]));
    }
    if (!spanned) return false;
  }
  return true;
}

std::optional<Tensor> FillOf(const Node& constant_of_shape) {
  const Attribute* value = constant_of_shape.attribute("value");
  if (value == nullptr) return Tensor::Scalar(kFloat32, 0);
  if (value->tensors.size() != 1 || value->tensors[0].element_count() != 1 || !value->tensors[0].readable()) {
    return std::nullopt;
  }
  return value->tensors[0].WithShape({});
}

bool DropExplicitBroadcast(Node& node, Rewriter& rewriter) {
  if (node.inputs().size() > 3 || !BroadcastsFreely(node)) return false;
  for (size_t index = 0; index < node.inputs().size(); ++index) {
    if (const Node* expand = ProducerOf(node.input(index), "Expand")) {
      const auto dims = rewriter.DimsOf(expand->input(0));
      if (!dims || !OthersSpanIt(node, index, *dims, rewriter)) continue;
      rewriter.SetInput(node, index, *expand->input(0));
      return true;
    }
    const Node* filled = ProducerOf(node.input(index), "ConstantOfShape");
    if (const auto fill = filled != nullptr ? FillOf(*filled) : std::nullopt;
        fill && OthersSpanIt(node, index, {}, rewriter)) {
      rewriter.SetConstant(node, index, *fill, "fill");
      return true;
    }
  }
  return false;
}

// A MatMul broadcasts all but the last two axes.
bool DropBroadcastOfFactor(Node& node, Rewriter& rewriter) {
  for (const size_t index : {0U, 1U}) {
    const Node* expand = ProducerOf(node.input(index), "Expand");
    const auto small = expand != nullptr ? rewriter.DimsOf(expand->input(0)) : std::nullopt;
    const auto large = rewriter.DimsOf(node.input(index));
    const auto other = rewriter.DimsOf(node.input(1 - index));
    if (!small || !large || !other || small->size() < 2 || large->size() != other->size() ||
        !std::equal(small->end() - 2, small->end(), large->end() - 2) ||
        !std::equal(large->begin(), large->end() - 2, other->begin()))
      continue;
    rewriter.SetInput(node, index, *expand->input(0));
    return true;
  }
  return false;
}

}  // namespace

Pass BroadcastsPass() {
  return {"broadcasts",
          {{.apply = DropExplicitBroadcast, .traits = trait::kBroadcasts}, {{"MatMul"}, DropBroadcastOfFactor}}};
}

}  // namespace onnxsmith::simplify
