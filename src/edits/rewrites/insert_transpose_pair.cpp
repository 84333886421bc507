// Before: y = Node(x). After: y = Transpose(Node(Transpose(x))), so the node works in another layout.
// Refused: a permutation that does not fit the rank. The node's own attributes and weights are not adapted,
// but for the axis of its scales.
#include <algorithm>
#include "edits/common/layouts.h"
#include "edits/common/node_builder.h"
#include "edits/common/parameters.h"
#include "edits/common/scaled_axis.h"
#include "edits/common/staleness.h"
#include "edits/common/wiring.h"
#include "edits/rewrites/rewrite.h"
#include "graph/types.h"
#include "operators/traits.h"

namespace onnxsmith {
namespace {

void RequireRankOf(const std::vector<int64_t>& perm, std::string_view argument, const Value& value,
                   ShapesInCalls& shapes) {
  RequirePermutation(perm, argument);
  const std::optional<Dims> dims = shapes.DimsOf(value);
  if (!dims || dims->size() == perm.size()) return;
  Refuse(Code::kShapeMismatch, "'", argument, "' has ", perm.size(), " axes, but ", Quoted(value.name()), " is ",
         TypeText(shapes.TypeOf(value)), ".");
}

// Whether it gives the same elements in whatever order the axes of `data` are.
bool IgnoresLayout(const Node& node, const Value& data, ShapesInCalls& shapes) {
  if (HasTrait(node, trait::kUnary))
    return node.outputs().size() == 1 || node.output(1) == nullptr || !node.output(1)->is_read();
  return HasTrait(node, trait::kBroadcasts) &&
         std::all_of(node.inputs().begin(), node.inputs().end(), [&](const Value* input) {
           return input == nullptr || input == &data ||
                  ElementCount(shapes.StaticShapeOf(*input).value_or(Shape{0})) == 1;
         });
}

// `shapes` tells how the model was before the first pair.
void InsertPair(Call& call, Node& node, ShapesInCalls& shapes) {
  const size_t slot = ChosenInput(call, "input", node);
  Value& data = *node.input(slot);
  Value& output = OutputAt(node, 0);
  const std::vector<int64_t> before = call.Integers("permBefore");
  RequireRankOf(before, "permBefore", data, shapes);
  const std::vector<int64_t> after = call.Has("permAfter") ? call.Integers("permAfter") : InversePermutation(before);
  RequireRankOf(after, "permAfter", output, shapes);

  NodeBuilder builder(node);
  Value& transposed = builder.Transpose(data, before);
  RequireTypesFit(builder, shapes);
  // A node such as Mul(x, x) reads its data twice.
  for (size_t index = 0; index < node.inputs().size(); ++index) {
    if (index == slot || (node.input(index) == &data && !call.Has("input"))) node.SetInput(index, &transposed);
  }
  // The output's name stays with the data in the old layout.
  Value& inner = node.graph().NewValue(output.name() + "_transposed");
  node.SetOutput(0, &inner);
  HandOver(NodeBuilder(node.graph(), node.next(), StemOf(node)).Transpose(inner, after), output);
  Node& second = *output.producer();
  const bool follows_scales = AppliesScales(node) && slot == 0;
  if (follows_scales) FollowScaledAxis(call, node, before);
  const bool keeps_elements = follows_scales || IgnoresLayout(node, transposed, shapes);
  const bool is_restored = after == InversePermutation(before) && node.outputs().size() == 1 && keeps_elements;
  if (!is_restored) MarkResultsStale(node);
  call.Note("Put ", Describe(*transposed.producer()), " before ", Describe(node), " and ", Describe(second),
            " after it.");
  if (!keeps_elements && !std::is_sorted(before.begin(), before.end())) {
    call.Warn("The order of axes may matter to ", Describe(node), ", and its attributes and other inputs were not ",
              "adapted. Until you adapt them, the results may differ.");
  }
  ReportNodes(call.result(), {transposed.producer(), &second});
}

void RunInsertTransposePair(Call& call) {
  ShapesInCalls shapes(call.model());
  const std::vector<Node*> nodes = SelectedNodes(call, "node");
  for (Node* node : nodes) InsertPair(call, *node, shapes);
  ShapesInCalls now(call.model());
  for (const Node* node : nodes) WarnOfShapeConflict(call, *node, now);
}

const Registration kInsertTransposePair({
    .name = "insertTransposePair",
    .group = "Rewrites",
    .help = "Puts a Transpose on a node's data input and another on its output.",
    .parameters =
        {
            Required("node", Kind::kNode, "The node, or a selector of several."),
            Required("permBefore", Kind::kIntegers, "The permutation of its data input."),
            Optional("permAfter", Kind::kIntegers, "The permutation of its output; by default the inverse."),
            Optional("input", Kind::kInteger, "Which input is the data, where that is ambiguous."),
            ScopeParameter(),
        },
    .run = RunInsertTransposePair,
    .result = "NewNodes",
    .details = "The node's attributes and other inputs stay as they are, so results are kept only where it does not "
               "care about the order of axes; otherwise a warning says so. Scales along an axis follow it. The result "
               "lists both Transpose nodes.",
});

}  // namespace
}  // namespace onnxsmith
