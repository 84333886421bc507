// Before: inner values have no recorded types, or wrong ones. After: each has what inference can tell.
// Nothing is refused; a node that cannot run is named in a warning.

#include <algorithm>

#include "analysis/shapes.h"
#include "analysis/shapes/declarations.h"
#include "edits/shapes/change_inputs.h"

namespace onnxsmith {
namespace {

bool IsOutputOfOwnGraph(const Value& value) {
  const std::vector<Graph*>& graphs = value.output_of();
  return std::find(graphs.begin(), graphs.end(), &value.graph()) != graphs.end();
}

struct InferredCounts {
  size_t recorded = 0;  // New value_info entries.
  size_t revised = 0;   // Declarations that were there and changed.
  size_t unknown = 0;   // Values whose rank stays unknown.
};

InferredCounts InferShapes(Model& model) {
  InferredCounts counts{.revised = ReviseDeclarations(model, Revision::kAll)};
  Shapes shapes(model);
  DisputedSizes disputed(model);
  const std::set<const Graph*> impossible = ImpossibleBranches(model);
  // A function's values have other shapes in each call, so none are recorded.
  for (Graph* graph : GraphsWithin(model.graph())) {
    if (impossible.contains(graph)) continue;
    for (Value* value : graph->Values()) {
      if (value->producer() == nullptr) continue;
      onnx::TypeProto type = shapes.TypeOf(*value);
      disputed.Blank(*value, type);
      const bool typed = type.has_tensor_type() ? type.tensor_type().elem_type() != kUndefined
                                                : type.value_case() != onnx::TypeProto::VALUE_NOT_SET;
      if (!typed || (type.has_tensor_type() && !type.tensor_type().has_shape())) ++counts.unknown;
      if (!typed || value->recorded_info() != nullptr || IsOutputOfOwnGraph(*value)) continue;
      value->RecordType(type);
      ++counts.recorded;
    }
  }
  return counts;
}

void WarnOfConflicts(Call& call) {
  Shapes shapes(call.model());
  for (const Node* node : call.model().graph().Nodes()) {
    const std::string conflict = shapes.ConflictOf(*node);
    // Later conflicts mostly follow from the first.
    if (!conflict.empty()) return call.Warn(Describe(*node), " cannot run: ", conflict, ".");
  }
}

void RunInferShapes(Call& call) {
  const InterfaceReport report(call.model());
  const InferredCounts counts = InferShapes(call.model());
  if (counts.recorded > 0) call.Note("Recorded the types of ", Counted(counts.recorded, "value"), ".");
  if (counts.revised > 0) call.Note("Revised ", Counted(counts.revised, "declaration"), ".");
  report.Write(call);
  if (counts.unknown > 0) call.Warn("The rank of ", Counted(counts.unknown, "value"), " stays unknown.");
  WarnOfConflicts(call);
}

const Registration kInferShapes({
    .name = "inferShapes",
    .group = "Shapes",
    .help = "Records the type and shape of every value.",
    .run = RunInferShapes,
    .details =
        "Sizes are written as expressions in the inputs' symbols, such as 4*N. A declared size that contradicts the "
        "graph is corrected. An unknown operator leaves only what depends on its results unknown.",
});

}  // namespace

}  // namespace onnxsmith
