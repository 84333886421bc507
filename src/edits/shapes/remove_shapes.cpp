// Before: inner values have recorded types. After: no scope has any value_info. Inputs and outputs keep their types.
#include "operation/operation.h"

namespace onnxsmith {
namespace {

void RunRemoveShapes(Call& call) {
  size_t count = 0;
  for (Graph* graph : call.model().AllGraphs()) {
    const size_t recorded = graph->ValueInfos().size();
    if (recorded > 0) graph->ClearValueInfos();
    count += recorded;
  }
  if (count > 0) call.Note("Removed the recorded types of ", Counted(count, "value"), ".");
}

const Registration kRemoveShapes({
    .name = "removeShapes",
    .group = "Shapes",
    .help = "Drops the recorded types and shapes of inner values, in every scope.",
    .run = RunRemoveShapes,
    .details = "Inputs and outputs keep theirs.",
});

}  // namespace
}  // namespace onnxsmith
