#include "edits/common/listed_initializers.h"

#include <algorithm>
#include <unordered_set>

#include "edits/common/ports.h"
#include "graph/types.h"

namespace onnxsmith {
namespace {

void WarnOfLostInputs(Call& call, const std::vector<std::string>& names, std::string_view advice) {
  call.Warn("These were inputs as well as initializers, and can no longer be fed: ", QuotedList(names, 3), ".", advice);
}

}  // namespace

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
  WarnOfLostInputs(call, names, "");
}

void AllowUnlistedInitializers(Model& model) {
  for (Graph* graph : GraphsWithin(model.graph())) {
    if (!graph->is_main()) UnlistInitializers(*graph);
  }
  model.SetIrVersion(4);
}

std::vector<Value*> OverridableInitializers(const Model& model) {
  std::vector<Value*> listed = model.graph().Initializers();
  const size_t all = listed.size();
  std::erase_if(listed, [](const Value* value) { return !value->is_input(); });
  const bool lists_weights = listed.size() > 1 && 2 * listed.size() > all;
  return model.ir_version() < 4 || lists_weights ? std::vector<Value*>() : listed;
}

HiddenDefaults::HiddenDefaults(const std::vector<Value*>& values) {
  for (Value* value : values) {
    if (!MayBeFed(*value) || !value->initializer()) continue;
    defaults_.emplace_back(value, *value->initializer());
    value->SetInitializer(std::nullopt);
  }
}

void HiddenDefaults::Restore() const {
  for (const auto& [value, tensor] : defaults_) value->SetInitializer(tensor);
}

UnlistedInitializers::UnlistedInitializers(Graph& graph) : graph_(&graph), before_(graph.inputs()) {
  UnlistInitializers(graph);
}

void UnlistedInitializers::UnlistNew() const {
  while (!graph_->inputs().empty() && graph_->inputs().back().value->is_initializer())
    graph_->RemoveInput(graph_->inputs().size() - 1);
}

void UnlistedInitializers::Relist(const std::vector<bool>& stays_off) const {
  UnlistNew();
  const bool must_list = graph_->model().ir_version() < 4;
  size_t place = 0;
  for (const Port& port : before_) {
    const Id id = port.value->id();
    if (port.value->is_initializer() && (must_list || id >= stays_off.size() || !stays_off[id]))
      graph_->InsertInput(place, port);
    if (port.value->is_input()) place = std::min(place + 1, graph_->inputs().size());
  }
  for (Value* value : must_list ? graph_->Initializers() : std::vector<Value*>()) {
    if (!value->is_input() && value->initializer())
      graph_->InsertInput(graph_->inputs().size(), Port(*value, TypeOfTensor(*value->initializer())));
  }
}

FrozenInputs::FrozenInputs(const Model& model) {
  if (model.ir_version() < 4) return;
  for (const Port& input : model.graph().inputs()) inputs_.emplace_back(input.value, input.value->name());
}

void FrozenInputs::Report(Call& call, std::string_view advice) const {
  std::vector<std::string> gone;
  for (const auto& [value, name] : inputs_) {
    if (!value->is_input()) gone.push_back(name);
  }
  if (gone.empty()) return;
  call.Note("Took ", Counted(gone.size(), "initializer"), " off the list of inputs.");
  WarnOfLostInputs(call, gone, advice);
}

}  // namespace onnxsmith
