#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "editor/attempt.h"
#include "editor/new_errors.h"
#include "editor/recipe.h"
#include "io/open.h"
#include "io/save_plan.h"

namespace onnxsmith {

struct QueryResult {
  Json result;
  std::vector<std::string> warnings;
  std::vector<ProducedModel> produced;
  // For each of those, the kinds of error that it has and its sources had not.
  std::vector<ErrorCodes> added_errors;
};

// An open model with its history: the one door for bindings.
class Editor {
 public:
  // Errors of an `inherited` code count as added, since an earlier edit, split or merge made them.
  explicit Editor(OpenedModel opened, ErrorCodes inherited = {});

  const OpenedModel& opened() const { return opened_; }
  const std::vector<std::shared_ptr<DataFile>>& data_files() const { return opened_.data_files; }

  // All steps or none, as one entry of the history. Gives a report for each: `{op, changes, warnings, ...}`.
  // Steps that change nothing are not recorded while there is something to redo.
  Json Apply(const Json& recipe, const Surroundings& surroundings = {});
  QueryResult Query(std::string_view name, const Json& arguments, const Surroundings& surroundings = {});
  // False if there is nothing to undo or redo.
  bool Undo();
  bool Redo();

  // The steps that are in effect.
  Json Recipe() const;
  // `{entries: [{steps, changes}], position}`; entries from `position` on are undone.
  Json History() const;

  // The errors that the model did not come with, but for those of steps with their own `force`. Valid until an edit.
  const std::vector<Problem>& NewErrors();
  ErrorCodes CodesOfNewErrors();
  void RequireNoNewErrors();

  // Calls RequireNoNewErrors, unless it is forced or for a snapshot.
  std::vector<PlannedFile> PlanSave(const SaveOptions& options);
  // What whoever saves should be told: a sentence for each data file that is missing.
  std::vector<std::string> SaveWarnings() const;

 private:
  struct Entry {
    std::vector<Step> steps;
    std::vector<std::string> changes;
    std::vector<ChangeSet> change_sets;  // One for each step.

    bool changes_nothing() const;
  };

  Model& model() const { return *opened_.model; }
  Json RunSteps(Entry& entry, const Surroundings& surroundings);
  void UndoSteps(Entry& entry);
  void ForgetAnalyses();
  void RefreshShapes();
  bool IsUnedited() const;

  OpenedModel opened_;
  ErrorCodes inherited_;
  std::vector<Entry> history_;
  size_t position_ = 0;
  // Refreshed shapes last only until the next edit, so that what a recipe saves does not depend on queries in between.
  std::unique_ptr<Attempt> refreshed_shapes_;
  std::optional<std::vector<Problem>> new_errors_;
};

// Runs an operation that needs no model.
QueryResult RunUtility(std::string_view name, const Json& arguments, const Surroundings& surroundings = {});

}  // namespace onnxsmith
