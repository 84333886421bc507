#include "editor/editor.h"

#include <algorithm>
#include <utility>

#include "analysis/shapes.h"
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

// Models that an internal query makes are only run or shown. `own_codes` gives the errors of the open model, if any.
void FindAddedErrors(const Operation& operation, const Surroundings& surroundings,
                     const std::function<ErrorCodes()>& own_codes, QueryResult& outcome) {
  const bool is_saved = !operation.internal || operation.kind == OperationKind::kUtility;
  std::optional<ErrorCodes> known;
  for (const ProducedModel& produced : outcome.produced) {
    ErrorCodes& added = outcome.added_errors.emplace_back(is_saved ? CodesOfErrors(*produced.model) : ErrorCodes());
    if (added.empty()) continue;
    if (!known) {
      known = own_codes();
      for (const auto& [name, model] : surroundings.models) known->merge(CodesOfErrors(*model));
    }
    for (const std::string& code : *known) added.erase(code);
  }
}

}  // namespace

bool Editor::Entry::changes_nothing() const {
  return std::all_of(change_sets.begin(), change_sets.end(), [](const ChangeSet& set) { return set.empty(); });
}

Editor::Editor(OpenedModel opened, ErrorCodes inherited)
    : opened_(std::move(opened)), inherited_(std::move(inherited)) {}

Json Editor::Apply(const Json& recipe, const Surroundings& surroundings) {
  Entry entry = {.steps = ReadRecipe(recipe)};
  if (entry.steps.empty()) return Json::array();
  ForgetAnalyses();
  const Model::Allocations allocations = model().allocations();
  Json reports;
  try {
    reports = RunSteps(entry, surroundings);
  } catch (...) {
    UndoSteps(entry);
    entry.change_sets.clear();
    model().FreeSince(allocations);
    throw;
  }
  if (position_ < history_.size() && entry.changes_nothing()) return reports;
  history_.resize(position_++);
  history_.push_back(std::move(entry));
  return reports;
}

// Each step has its own changes, so that the guard can tell a forced step's errors from the others'.
Json Editor::RunSteps(Entry& entry, const Surroundings& surroundings) {
  Json reports = Json::array();
  entry.change_sets.reserve(entry.steps.size());
  for (const Step& step : entry.steps) {
    Attempt attempt(model());
    Call call(*step.operation, step.arguments, &model(), surroundings);
    try {
      step.operation->run(call);
      Settlement::Finish(model());
    } catch (const Error& error) {
      RefuseAtStep(error, reports.size(), entry.steps.size());
    }
    entry.change_sets.push_back(attempt.Commit());
    Json report =
        Json::object({{"op", step.operation->name}, {"changes", call.changes()}, {"warnings", call.warnings()}});
    report.update(call.result());
    reports.push_back(std::move(report));
    entry.changes.insert(entry.changes.end(), call.changes().begin(), call.changes().end());
  }
  return reports;
}

void Editor::UndoSteps(Entry& entry) {
  for (size_t index = entry.change_sets.size(); index-- > 0;) model().journal().Undo(entry.change_sets[index]);
}

void Editor::ForgetAnalyses() {
  refreshed_shapes_.reset();
  new_errors_.reset();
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
  QueryResult outcome = [&] {
    const Attempt attempt(model());
    return RunUnrecorded(operation, arguments, &model(), surroundings);
  }();
  const auto excused_codes = [&] {
    ErrorCodes codes = CodesOfErrors(model());
    for (const std::string& code : CodesOfNewErrors()) codes.erase(code);
    return codes;
  };
  FindAddedErrors(operation, surroundings, excused_codes, outcome);
  return outcome;
}

bool Editor::Undo() {
  if (position_ == 0) return false;
  ForgetAnalyses();
  UndoSteps(history_[--position_]);
  return true;
}

bool Editor::Redo() {
  if (position_ == history_.size()) return false;
  ForgetAnalyses();
  for (ChangeSet& changes : history_[position_++].change_sets) model().journal().Redo(changes);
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
  return std::all_of(in_effect.begin(), in_effect.end(), [](const Entry& entry) { return entry.changes_nothing(); });
}

const std::vector<Problem>& Editor::NewErrors() {
  if (new_errors_) return *new_errors_;
  std::vector<AppliedStep> steps;
  for (Entry& entry : std::span(history_).first(position_)) {
    for (size_t index = 0; index < entry.steps.size(); ++index)
      steps.push_back({&entry.steps[index], &entry.change_sets[index]});
  }
  if (inherited_.empty() && !MayAddErrors(steps)) return new_errors_.emplace();
  RefreshShapes();
  // Most models have no error at all, and then the original needs no look.
  if (IsFaultless(model())) return new_errors_.emplace();
  refreshed_shapes_.reset();
  return new_errors_.emplace(FindNewErrors(model(), steps, inherited_));
}

ErrorCodes Editor::CodesOfNewErrors() {
  ErrorCodes codes;
  for (const Problem& problem : NewErrors()) codes.emplace(problem.code);
  return codes;
}

void Editor::RequireNoNewErrors() {
  if (!NewErrors().empty()) RefuseNewErrors(NewErrors());
}

std::vector<std::string> Editor::SaveWarnings() const {
  constexpr size_t kFilesShown = 5;
  const std::map<std::string, std::string> missing = MissingDataFiles(model());
  std::vector<std::string> warnings;
  for (const auto& [location, problem] : missing) {
    if (warnings.size() == kFilesShown) {
      warnings.push_back(Text("The same goes for ", Counted(missing.size() - kFilesShown, "more data file"), "."));
      break;
    }
    warnings.push_back(Text("The saved model lacks weights, since ", problem,
                            ". It still refers to that file, and runs only with the right one beside it."));
  }
  return warnings;
}

std::vector<PlannedFile> Editor::PlanSave(const SaveOptions& options) {
  if (!options.force && options.form != SaveForm::kSnapshot) RequireNoNewErrors();
  const SourcePtr& original = opened_.original;
  const bool keeps_form = original && !opened_.has_external_data && options.form != SaveForm::kExternal &&
                          options.max_data_size == 0 &&
                          (original->size() <= limits::kOneFileBytes || options.form == SaveForm::kSnapshot);
  // Writers order and pack fields in different ways, so only a copy is byte-identical.
  if (keeps_form && IsUnedited()) return {{.ranges = {WholeOf(original)}}};
  RefreshShapes();
  return onnxsmith::PlanSave(model(), options);
}

QueryResult RunUtility(std::string_view name, const Json& arguments, const Surroundings& surroundings) {
  const Operation& operation = FindOperation(name);
  if (operation.kind != OperationKind::kUtility) Refuse(Code::kBadArgument, name, " needs a model.");
  QueryResult outcome = RunUnrecorded(operation, arguments, nullptr, surroundings);
  FindAddedErrors(operation, surroundings, [] { return ErrorCodes(); }, outcome);
  return outcome;
}

}  // namespace onnxsmith
