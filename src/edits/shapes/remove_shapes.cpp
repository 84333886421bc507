// Before: inner values have recorded types. After: they have none. Inputs and outputs keep their types.
#include "operation/operation.h"

namespace onnxsmith {
namespace {

void RunRemoveShapes(Call& call) {
  size_t count = 0;
  for (Graph* graph : call.model().AllGraphs()) {
    const size_t recorded = graph->ValueInfos().size();
    if (recorded == 0) continue;
    // Without an entry of its own, ONNX's inference gives a value the type of the outer one whose name it shares.
    std::vector<std::pair<Value*, onnx::ValueInfoProto>> needed;
    for (Value* value : graph->parent() != nullptr ? graph->Values() : std::vector<Value*>()) {
      if (value->recorded_info() != nullptr && graph->parent()->Resolve(value->name()) != nullptr)
        needed.emplace_back(value, *value->recorded_info());
    }
    if (needed.size() == recorded) continue;
    graph->ClearValueInfos();
    for (auto& [value, info] : needed) value->SetRecordedInfo(std::move(info));
    count += recorded - needed.size();
  }
  if (count > 0) call.Note("Removed the recorded types of ", Counted(count, "value"), ".");
}

const Registration kRemoveShapes({
    .name = "removeShapes",
    .group = "Shapes",
    .help = "Drops the recorded types and shapes of inner values, in every scope.",
    .run = RunRemoveShapes,
    .details = "Inputs and outputs keep theirs, as does a value in a subgraph that has the name of one outside it.",
});

}  // namespace
}  // namespace onnxsmith
