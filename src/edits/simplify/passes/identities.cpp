// Before: a node whose result equals its input, such as Dropout or a Reshape to the same shape.
// After: its readers read that input. An Identity stays where an output needs a name of its own.
#include <algorithm>

#include "edits/simplify/pass.h"
#include "edits/simplify/slicing.h"
#include "graph/constants.h"
#include "operators/operands.h"

namespace onnxsmith::simplify {
namespace {

bool ForwardIf(bool condition, Node& node, Rewriter& rewriter) {
  return condition && !HasFurtherResults(node) && rewriter.Forward(node, *node.input(0));
}

bool DropSingleOperand(Node& node, Rewriter& rewriter) { return ForwardIf(node.inputs().size() == 1, node, rewriter); }

bool DropSingleSplit(Node& node, Rewriter& rewriter) { return ForwardIf(node.outputs().size() == 1, node, rewriter); }

bool DropDropout(Node& node, Rewriter& rewriter) {
  const bool infers =
      node.graph().Opset() < 7 ? node.Int("is_test", 0) != 0 : Operands(node).Number("training_mode", 0) == 0;
  return ForwardIf(infers, node, rewriter);
}

bool DropCastToSameType(Node& node, Rewriter& rewriter) {
  const ElementType type = rewriter.TypeOf(node.input(0));
  return ForwardIf(type != kUndefined && node.Int("to", 0) == type, node, rewriter);
}

bool DropSameShape(Node& node, Rewriter& rewriter) {
  const auto dims = rewriter.DimsOf(node.input(0));
  return ForwardIf(dims && dims == rewriter.DimsOf(node.output()), node, rewriter);
}

bool DropUnitTile(Node& node, Rewriter& rewriter) {
  return ForwardIf(UniformNumber(node.input(1)) == 1, node, rewriter);
}

bool DropOrderedTranspose(Node& node, Rewriter& rewriter) {
  const auto perm = node.Ints("perm");
  return ForwardIf(perm && !perm->empty() && std::is_sorted(perm->begin(), perm->end()), node, rewriter);
}

bool DropEmptyPad(Node& node, Rewriter& rewriter) {
  const auto pads = Operands(node).ConstantList("pads");
  return ForwardIf(pads && AllEqual(*pads, 0), node, rewriter);
}

bool DropUnitPool(Node& node, Rewriter& rewriter) {
  return ForwardIf(AllEqual(node.Ints("kernel_shape").value_or(Ints{0}), 1) &&
                       AllEqual(node.Ints("strides").value_or(Ints()), 1) &&
                       AllEqual(node.Ints("pads").value_or(Ints()), 0),
                   node, rewriter);
}

bool DropWholeSlice(Node& node, Rewriter& rewriter) {
  const auto cuts = CutsOf(node, rewriter);
  return ForwardIf(cuts && std::all_of(cuts->begin(), cuts->end(),
                                       [&](const Cut& cut) { return IsWhole(cut, node.input(0), rewriter); }),
                   node, rewriter);
}

bool DropGatherOfAll(Node& node, Rewriter& rewriter) {
  const auto indices = DenseConstant(node.input(1));
  if (!indices || indices->rank() != 1) return false;
  const auto axis = rewriter.AxisOf(node, node.input(0));
  if (!axis || rewriter.SizeOf(node.input(0), *axis) != indices->shape()[0]) return false;
  const auto list = ConstantInts(node.input(1));
  int64_t next = 0;
  return ForwardIf(list && std::all_of(list->begin(), list->end(), [&](int64_t index) { return index == next++; }),
                   node, rewriter);
}

bool DropDecidedWhere(Node& node, Rewriter& rewriter) {
  const auto condition = UniformNumber(node.input(0));
  if (!condition && node.input(1) != node.input(2)) return false;
  Value* chosen = node.input(condition == 0 ? 2 : 1);
  const auto dims = rewriter.DimsOf(chosen);
  return dims && dims == rewriter.DimsOf(node.output()) && rewriter.Forward(node, *chosen);
}

}  // namespace

Pass IdentitiesPass() {
  return {"identities",
          {
              {{"Identity", "Concat", "Sum", "Mean", "Min", "Max"}, DropSingleOperand, 1},
              {{"Split"}, DropSingleSplit, 1},
              {{"Dropout"}, DropDropout, 1},
              {{"Cast"}, DropCastToSameType, 6},
              {{"Expand"}, DropSameShape, 7, trait::kReshapes},
              {{"Tile"}, DropUnitTile},
              {{"Transpose"}, DropOrderedTranspose, 1},
              {{"Pad"}, DropEmptyPad, 2},
              {{"MaxPool", "AveragePool"}, DropUnitPool},
              {{"Slice"}, DropWholeSlice},
              {{"Gather"}, DropGatherOfAll},
              {{"Where"}, DropDecidedWhere},
          }};
}

}  // namespace onnxsmith::simplify
