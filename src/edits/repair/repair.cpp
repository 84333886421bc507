// Before: a model with problems. After: every repair that `check` names is applied, errors first, until none is left
// that makes a difference. What needs a decision is listed.
// Left alone: a warning whose repair has a caution, since the model runs as it is.
#include <algorithm>
#include <map>
#include <set>

#include "analysis/problems.h"
#include "graph/settlement.h"
#include "operation/operation.h"

namespace onnxsmith {
namespace {

// One repair may bring the next problem to light, but each node has only so many.
constexpr int kMostRounds = 32;

std::vector<Problem> CurrentProblems(Model& model) {
  RefreshStaleShapes(model);
  Shapes shapes(model);
  return FindEveryProblem(model, shapes);
}

class Repairer {
 public:
  explicit Repairer(Call& call) : call_(call) {}

  // Gives whether the model changed.
  bool ApplyRepairs(const std::vector<Problem>& problems, Severity severity) {
    // Steps that name a node or a value come first: the others may change names.
    std::vector<const Problem*> chosen;
    for (const Problem& problem : problems) {
      const bool is_wanted = severity == Severity::kError || problem.caution.empty();
      if (problem.severity == severity && !problem.repair.is_null() && is_wanted) chosen.push_back(&problem);
    }
    std::stable_partition(chosen.begin(), chosen.end(), [](const Problem* one) { return one->repair.size() > 1; });
    std::map<std::string, bool> outcomes;
    bool changed = false;
    for (const Problem* problem : chosen) {
      if (!tried_.insert(problem->message).second) continue;
      const auto [outcome, is_new] = outcomes.try_emplace(DumpJson(problem->repair));
      if (is_new) outcome->second = Apply(problem->repair);
      if (outcome->second && !problem->caution.empty()) WarnOnce(problem->caution);
      changed = changed || outcome->second;
    }
    return changed;
  }

  bool HasTried(const Problem& problem) const { return tried_.contains(problem.message); }

 private:
  void WarnOnce(const std::string& warning) {
    if (warned_.insert(warning).second) call_.Warn(warning);
  }

  bool Apply(Json step) {
    Model& model = call_.model();
    const Operation& operation = FindOperation(step["op"].get<std::string>());
    step.erase("op");
    const Surroundings nothing;
    Call inner(operation, NormalizeArguments(operation.name, operation.parameters, step), &model, nothing);
    Transaction transaction(model.journal());
    try {
      Settlement::Begin(model);
      operation.run(inner);
      Settlement::Finish(model);
    } catch (const Error& error) {
      if (error.code() == Code::kIo || error.code() == Code::kSourceChanged) throw;
      Settlement::Begin(model);
      WarnOnce(Text(operation.name, " was refused: ", error.what()));
      return false;
    }
    transaction.Commit();
    for (const std::string& change : inner.changes()) call_.Note(change);
    for (const std::string& warning : inner.warnings()) WarnOnce(warning);
    return !inner.changes().empty();
  }

  Call& call_;
  std::set<std::string> tried_;  // The messages of problems.
  std::set<std::string> warned_;
};

void RunRepair(Call& call) {
  Repairer repairer(call);
  std::vector<Problem> problems = CurrentProblems(call.model());
  for (int round = 0; round < kMostRounds; ++round) {
    if (!repairer.ApplyRepairs(problems, Severity::kError) && !repairer.ApplyRepairs(problems, Severity::kWarning))
      break;
    problems = CurrentProblems(call.model());
  }
  for (Problem& problem : problems) {
    if (repairer.HasTried(problem)) problem.repair = nullptr;
  }
  const auto errors = std::count_if(problems.begin(), problems.end(),
                                    [](const Problem& problem) { return problem.severity == Severity::kError; });
  problems = Abridged(std::move(problems));
  if (errors > 0 && call.Boolean("strict"))
    Refuse(Code::kBadModel, "These problems need a decision:\n", ProblemsToText(problems));
  if (errors > 0) {
    const Problem& first = problems[0];
    call.Warn("The model still has ", Counted(errors, "error"), ". ", first.message,
              first.needs.empty() ? "" : " Needs: ", first.needs);
  }
  const std::string done = call.changes().empty() ? "Nothing was repaired." : Join(call.changes(), "\n");
  call.result()["remaining"] = ProblemsToJson(problems);
  call.result()["text"] =
      Text(done, problems.empty() ? "\nNo problem is left." : "\n\nLeft:\n" + ProblemsToText(problems));
}

const Registration kRepair({
    .name = "repair",
    .group = "Model",
    .help = "Applies every repair that keeps the model's meaning, and lists what is left.",
    .parameters = {Optional("strict", Kind::kBoolean, "Refuse if an error would be left.", "false")},
    .run = RunRepair,
    .result = "RepairResult",
    .details =
        "The repairs are those that check names. Nothing is guessed: where a problem has several readings, it is "
        "left with what you must supply. An input that nothing reads, and initializers that are listed as "
        "inputs, stay.",
});

}  // namespace
}  // namespace onnxsmith
