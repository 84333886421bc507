// Before: y = Node(x). After: y = Transpose(Node(Transpose(x))), so the node works in another layout.
// Refused: a permutation that does not fit the rank. The node's own attributes and weights are not adapted.
#include "edits/common/layouts.h"
#include "edits/common/node_builder.h"
#include "edits/common/parameters.h"
#include "edits/common/staleness.h"
#include "edits/common/wiring.h"
#include "edits/rewrites/rewrite.h"
#include "graph/types.h"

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

void RunInsertTransposePair(Call& call) {
  Node& node = call.GetNode("node");
  const size_t slot = ChosenInput(call, "input", node);
  Value& data = *node.input(slot);
  Value& output = OutputAt(node, 0);
  ShapesInCalls shapes(call.model());
  const std::vector<int64_t> before = call.Integers("permBefore");
  RequireRankOf(before, "permBefore", data, shapes);
  const std::vector<int64_t> after = call.Has("permAfter") ? call.Integers("permAfter") : InversePermutation(before);
  RequireRankOf(after, "permAfter", output, shapes);

  const std::string old_type = TypeText(shapes.TypeOf(output));
  NodeBuilder builder(node);
  Value& transposed = builder.Transpose(data, before);
  // A node such as Mul(x, x) reads its data twice.
  for (size_t index = 0; index < node.inputs().size(); ++index) {
    if (index == slot || (node.input(index) == &data && !call.Has("input"))) node.SetInput(index, &transposed);
  }
  // The output's name stays with the data in the old layout.
  Value& inner = node.graph().NewValue(output.name() + "_transposed");
  node.SetOutput(0, &inner);
  HandOver(NodeBuilder(node.graph(), node.next(), StemOf(node)).Transpose(inner, after), output);
  Node& second = *output.producer();
  const bool is_restored = after == InversePermutation(before) && node.outputs().size() == 1 &&
                           TypeText(ShapesInCalls(call.model()).TypeOf(output)) == old_type;
  if (!is_restored) MarkResultsStale(node);
  call.Note("Put ", Describe(*transposed.producer()), " before ", Describe(node), " and ", Describe(second),
            " after it.");
  WarnOfShapeConflict(call, node);
  ReportNodes(call.result(), {transposed.producer(), &second});
}

const Registration kInsertTransposePair({
    .name = "insertTransposePair",
    .group = "Rewrites",
    .help = "Puts a Transpose on a node's data input and another on its output.",
    .parameters =
        {
            Required("node", Kind::kNode, "The node."),
            Required("permBefore", Kind::kIntegers, "The permutation of its data input."),
            Optional("permAfter", Kind::kIntegers, "The permutation of its output; by default the inverse."),
            Optional("input", Kind::kInteger, "Which input is the data, where that is ambiguous."),
            ScopeParameter(),
        },
    .run = RunInsertTransposePair,
    .result = "NewNodes",
    .details = "The node's attributes and other inputs stay as they are, so results are kept only where it does not "
               "care about the order of axes. The result lists both Transpose nodes.",
});

}  // namespace
}  // namespace onnxsmith
