#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "editor/recipe.h"
#include "io/open.h"
#include "io/save_plan.h"

namespace onnxsmith {

struct QueryResult {
  Json result;
  std::vector<std::string> warnings;
  std::vector<ProducedModel> produced;
};

// An open model with its history: the one door for bindings.
class Editor {
 public:
  explicit Editor(OpenedModel opened);

  const std::vector<std::shared_ptr<DataFile>>& data_files() const { return opened_.data_files; }

  // All steps or none, as one entry of the history. Gives a report for each: `{op, changes, warnings, ...}`.
  Json Apply(const Json& recipe, const Surroundings& surroundings = {});
  QueryResult Query(std::string_view name, const Json& arguments, const Surroundings& surroundings = {});
  // False if there is nothing to undo or redo.
  bool Undo();
  bool Redo();

  // The steps that are in effect.
  Json Recipe() const;
  // `{entries: [{steps, changes}], position}`; entries from `position` on are undone.
  Json History() const;

  std::vector<PlannedFile> PlanSave(const SaveOptions& options);

 private:
  struct Entry {
    std::vector<Step> steps;
    std::vector<std::string> changes;
    ChangeSet change_set;
  };

  // A transaction whose nodes and values are freed if it is not committed.
  class Attempt {
   public:
    explicit Attempt(Model& model);
    Attempt(const Attempt&) = delete;
    Attempt& operator=(const Attempt&) = delete;
    ~Attempt();
    ChangeSet Commit();

   private:
    Model* model_;
    Model::Allocations allocations_;
    std::unique_ptr<Transaction> transaction_;
  };

  Model& model() const { return *opened_.model; }
  void RefreshShapes();
  bool IsUnedited() const;

  OpenedModel opened_;
  std::vector<Entry> history_;
  size_t position_ = 0;
  // Refreshed shapes last only until the next edit, so that what a recipe saves does not depend on queries in between.
  std::unique_ptr<Attempt> refreshed_shapes_;
};

// Runs an operation that needs no model.
QueryResult RunUtility(std::string_view name, const Json& arguments, const Surroundings& surroundings = {});

}  // namespace onnxsmith
