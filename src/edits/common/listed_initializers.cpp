#include "edits/common/listed_initializers.h"

#include <unordered_set>

#include "edits/common/ports.h"

namespace onnxsmith {

bool MayBeFed(const Value& value) {
  return value.is_input() && value.is_initializer() && value.graph().is_main() &&
         value.graph().model().ir_version() >= 4;
}

void MakeFinal(Call& call, const std::vector<Value*>& constants) {
  std::unordered_set<const Value*> fixed;
  std::vector<std::string> names;
  for (const Value* value : constants) {
    if (value != nullptr && (MayBeFed(*value) || !value->is_defined()) && fixed.insert(value).second)
      names.push_back(value->name());
  }
  if (names.empty()) return;
  RemoveInputsIf(call.model().graph(), [&fixed](const Value& input) { return fixed.contains(&input); });
  call.Warn("The default of ", QuotedList(names, 3), " is now built into the model, and can no longer be overridden.");
}

void AllowUnlistedInitializers(Model& model) {
  for (Graph* graph : GraphsWithin(model.graph())) {
    if (!graph->is_main()) UnlistInitializers(*graph);
  }
  model.SetIrVersion(4);
}

}  // namespace onnxsmith
