#include "editor/new_errors.h"

#include <algorithm>
#include <array>
#include <map>
#include <tuple>
#include <vector>

#include "analysis/known_errors.h"
#include "analysis/shapes.h"
#include "editor/attempt.h"

namespace onnxsmith {
namespace {

constexpr std::string_view kMissingDataCode = "MISSING_DATA";
constexpr size_t kErrorsShown = 5;

bool IsForced(const AppliedStep& applied) { return applied.step->arguments.value("force", Json()) == Json(true); }

bool IsSuspect(const AppliedStep& applied) {
  // Each of these refuses a name that would clash.
  constexpr auto kOnlyLabels = std::to_array<std::string_view>(
      {"nameNodes", "prefixNames", "renameNode", "renameNodeOutput", "renameValue", "setDocString", "setMetadata"});
  return !applied.changes->empty() && !IsForced(applied) &&
         std::find(kOnlyLabels.begin(), kOnlyLabels.end(), applied.step->operation->name) == kOnlyLabels.end();
}

// From `first` up to `end`, no step is forced.
struct Stretch {
  size_t first;
  size_t end;
};

std::vector<Stretch> SuspectStretches(std::span<const AppliedStep> steps) {
  std::vector<Stretch> stretches;
  for (size_t first = 0, end = 0; end <= steps.size(); ++end) {
    if (end < steps.size() && !IsForced(steps[end])) continue;
    if (MayAddErrors(steps.subspan(first, end - first))) stretches.push_back({first, end});
    first = end + 1;
  }
  return stretches;
}

// Takes a model back through its steps, and forward again when it ends.
class Rewinding {
 public:
  Rewinding(Model& model, std::span<const AppliedStep> steps) : model_(&model), steps_(steps), count_(steps.size()) {}
  Rewinding(const Rewinding&) = delete;
  Rewinding& operator=(const Rewinding&) = delete;
  ~Rewinding() {
    while (count_ < steps_.size()) model_->journal().Redo(*steps_[count_++].changes);
  }

  // `count` never grows from one call to the next.
  KnownErrors ErrorsAfter(size_t count) {
    while (count_ > count) model_->journal().Undo(*steps_[--count_].changes);
    const Attempt refreshing(*model_);
    if (!model_->stale_values().empty()) RefreshStaleShapes(*model_);
    return KnownErrors(*model_);
  }

 private:
  Model* model_;
  std::span<const AppliedStep> steps_;
  size_t count_;
};

auto IdentityOf(const Problem& problem) { return std::tie(problem.code, problem.node, problem.value, problem.message); }

bool IsAmong(const Problem& problem, const std::vector<Problem>& problems) {
  return std::any_of(problems.begin(), problems.end(),
                     [&](const Problem& other) { return IdentityOf(other) == IdentityOf(problem); });
}

}  // namespace

bool MayAddErrors(std::span<const AppliedStep> steps) { return std::any_of(steps.begin(), steps.end(), IsSuspect); }

bool IsFaultless(const Model& model) {
  const std::vector<Problem> problems = KnownErrors().NewIn(model);
  return std::all_of(problems.begin(), problems.end(),
                     [](const Problem& problem) { return problem.code == kMissingDataCode; });
}

ErrorCodes CodesOfErrors(const Model& model) {
  ErrorCodes codes;
  for (const Problem& problem : KnownErrors().NewIn(model)) {
    if (problem.severity == Severity::kError && problem.code != kMissingDataCode) codes.emplace(problem.code);
  }
  return codes;
}

std::vector<Problem> FindNewErrors(Model& model, std::span<const AppliedStep> steps, const ErrorCodes& inherited) {
  const std::vector<Stretch> stretches = SuspectStretches(steps);
  std::map<size_t, KnownErrors> known_after;
  {
    Rewinding rewinding(model, steps);
    for (auto stretch = stretches.rbegin(); stretch != stretches.rend(); ++stretch) {
      if (stretch->end < steps.size()) known_after.emplace(stretch->end, rewinding.ErrorsAfter(stretch->end));
      known_after.emplace(stretch->first, rewinding.ErrorsAfter(stretch->first));
    }
  }
  const Attempt refreshing(model);
  if (!model.stale_values().empty()) RefreshStaleShapes(model);
  std::vector<Problem> added;
  if (!inherited.empty()) {
    added = KnownErrors().NewIn(model);
    std::erase_if(added, [&](const Problem& problem) { return !inherited.contains(problem.code); });
  }
  for (const auto& [first, end] : stretches) {
    const std::vector<Problem> later = end < steps.size() ? known_after.at(end).NewIn(model) : std::vector<Problem>();
    for (const Problem& problem : known_after.at(first).NewIn(model)) {
      if (problem.code != kMissingDataCode && !IsAmong(problem, later) && !IsAmong(problem, added))
        added.push_back(problem);
    }
  }
  return added;
}

void RefuseNewErrors(const std::vector<Problem>& problems) {
  const auto shown = std::span(problems).first(std::min(problems.size(), kErrorsShown));
  const std::string listed = ProblemsToText({shown.begin(), shown.end()});
  // Its last line counts only those that are shown.
  std::string message =
      Text("The result has ", problems.size() == 1 ? "an error" : "errors",
           " that the model did not come with, so it was not saved:\n", listed.substr(0, listed.rfind('\n')));
  if (problems.size() > kErrorsShown) message += Text("\nAnd ", problems.size() - kErrorsShown, " more.");
  message +=
      "\nLeave the edit out, or follow it with one that repairs this: a recipe applies several at once. To save the "
      "model as it is, give `force`.";
  throw Error(Code::kNewErrors, message, DumpJson(Json::object({{"problems", ProblemsToJson(problems)}})));
}

}  // namespace onnxsmith
