#include "editor/editor.h"

#include <algorithm>
#include <utility>

#include "analysis/shapes.h"
#include "graph/settlement.h"
#include "support/limits.h"

namespace onnxsmith {
namespace {

QueryResult RunUnrecorded(const Operation& operation, const Json& arguments, Model* model,
                          const Surroundings& surroundings) {
  if (operation.kind == OperationKind::kEdit) Refuse(Code::kBadArgument, operation.name, " is an edit, not a query.");
  Call call(operation, NormalizeArguments(operation.name, operation.parameters, arguments), model, surroundings);
  operation.run(call);
  QueryResult outcome = {std::move(call.result()), call.warnings(), call.TakeProduced()};
  for (const ProducedModel& produced : outcome.produced) {
    if (!produced.model->stale_values().empty()) RefreshStaleShapes(*produced.model);
  }
  return outcome;
}

}  // namespace

Editor::Attempt::Attempt(Model& model)
    : model_(&model), allocations_(model.allocations()), transaction_(std::make_unique<Transaction>(model.journal())) {
  Settlement::Begin(model);
}

Editor::Attempt::~Attempt() {
  transaction_.reset();
  if (model_ != nullptr) model_->FreeSince(allocations_);
}

ChangeSet Editor::Attempt::Commit() {
  model_ = nullptr;
  return transaction_->Commit();
}

Editor::Editor(OpenedModel opened) : opened_(std::move(opened)) {}

Json Editor::Apply(const Json& recipe, const Surroundings& surroundings) {
  Entry entry = {.steps = ReadRecipe(recipe)};
  Json reports = Json::array();
  if (entry.steps.empty()) return reports;
  refreshed_shapes_.reset();
  Attempt attempt(model());
  for (const Step& step : entry.steps) {
    Call call(*step.operation, step.arguments, &model(), surroundings);
    try {
      Settlement::Begin(model());
      step.operation->run(call);
      Settlement::Finish(model());
    } catch (const Error& error) {
      RefuseAtStep(error, reports.size(), entry.steps.size());
    }
    Json report =
        Json::object({{"op", step.operation->name}, {"changes", call.changes()}, {"warnings", call.warnings()}});
    report.update(call.result());
    reports.push_back(std::move(report));
    entry.changes.insert(entry.changes.end(), call.changes().begin(), call.changes().end());
  }
  entry.change_set = attempt.Commit();
  history_.resize(position_++);
  history_.push_back(std::move(entry));
  return reports;
}

void Editor::RefreshShapes() {
  if (model().stale_values().empty()) return;
  auto attempt = std::make_unique<Attempt>(model());
  RefreshStaleShapes(model());
  refreshed_shapes_ = std::move(attempt);
}

QueryResult Editor::Query(std::string_view name, const Json& arguments, const Surroundings& surroundings) {
  const Operation& operation = FindOperation(name);
  RefreshShapes();
  const Attempt attempt(model());
  return RunUnrecorded(operation, arguments, &model(), surroundings);
}

bool Editor::Undo() {
  if (position_ == 0) return false;
  refreshed_shapes_.reset();
  model().journal().Undo(history_[--position_].change_set);
  return true;
}

bool Editor::Redo() {
  if (position_ == history_.size()) return false;
  refreshed_shapes_.reset();
  model().journal().Redo(history_[position_++].change_set);
  return true;
}

Json Editor::Recipe() const {
  std::vector<Step> steps;
  for (const Entry& entry : std::span(history_).first(position_))
    steps.insert(steps.end(), entry.steps.begin(), entry.steps.end());
  return RecipeToJson(steps);
}

Json Editor::History() const {
  Json entries = Json::array();
  for (const Entry& entry : history_)
    entries.push_back(Json::object({{"steps", StepsToJson(entry.steps)}, {"changes", entry.changes}}));
  return Json::object({{"entries", std::move(entries)}, {"position", position_}});
}

bool Editor::IsUnedited() const {
  const auto in_effect = std::span(history_).first(position_);
  return std::all_of(in_effect.begin(), in_effect.end(), [](const Entry& entry) { return entry.change_set.empty(); });
}

std::vector<PlannedFile> Editor::PlanSave(const SaveOptions& options) {
  const SourcePtr& original = opened_.original;
  const bool keeps_form = original && !opened_.has_external_data && options.form != SaveForm::kExternal &&
                          (original->size() <= limits::kOneFileBytes || options.form == SaveForm::kSnapshot);
  // Writers order and pack fields in different ways, so only a copy is byte-identical.
  if (keeps_form && IsUnedited()) return {{.ranges = {WholeOf(original)}}};
  RefreshShapes();
  return onnxsmith::PlanSave(model(), options);
}

QueryResult RunUtility(std::string_view name, const Json& arguments, const Surroundings& surroundings) {
  const Operation& operation = FindOperation(name);
  if (operation.kind != OperationKind::kUtility) Refuse(Code::kBadArgument, name, " needs a model.");
  return RunUnrecorded(operation, arguments, nullptr, surroundings);
}

}  // namespace onnxsmith
