#include "analysis/known_errors.h"

#include <map>
#include <set>
#include <tuple>

#include "graph/types.h"

namespace onnxsmith {
namespace {

// The other codes name one of several culprits, such as the first node that is out of order, and edits change which.
bool BelongsToItsNode(std::string_view code) {
  return code == "BAD_NODE" || code == "BAD_ATTRIBUTE" || code == "TYPE_CONFLICT" || code == "SHAPE_CONFLICT";
}

std::string InputTypesOf(const Model& model) {
  std::string types;
  for (const Port& port : model.graph().inputs()) {
    if (!port.value->is_initializer()) types += TypeText(port.info->type());
  }
  return types;
}

}  // namespace

KnownErrors::KnownErrors(const Model& model) : input_types_(InputTypesOf(model)) {
  Shapes shapes(model);
  for (const Problem& problem : FindEveryProblem(model, shapes)) {
    const bool is_error = problem.severity == Severity::kError;
    if (is_error) errors_.push_back(IdentityOf(problem));
    if (is_error || problem.fails_checker) passed_checker_ = false;
  }
}

KnownErrors::Identity KnownErrors::IdentityOf(const Problem& problem) {
  Identity identity{.code = problem.code};
  if (const Node* node = problem.node) {
    identity.node = node->id();
    if (node->Subgraphs().empty() && node->model().FunctionCalledBy(*node) == nullptr)
      identity.op_type = node->op_type();
  }
  if (problem.value != nullptr) identity.value = problem.value->id();
  return identity;
}

bool KnownErrors::Counts(const Problem& problem, const Model& model) const {
  if (problem.severity == Severity::kError) return true;
  if (!problem.fails_checker || !passed_checker_) return false;
  // At other sizes a branch may be one that is no longer taken.
  return problem.code != "SHAPE_CONFLICT" || !input_types_ || input_types_ == InputTypesOf(model);
}

std::vector<Problem> KnownErrors::NewIn(const Model& model) const {
  using Key = std::tuple<std::string_view, std::optional<Id>, std::optional<Id>>;
  std::multiset<Key> unmatched;
  // A node that is gone may live on in any number of others: inlined, converted, or in a model that was swapped whole.
  std::set<std::pair<std::string_view, std::string_view>> gone;
  for (const Identity& error : errors_) {
    unmatched.emplace(error.code, error.node, error.value);
    if (error.node && model.NodeWithId(*error.node) == nullptr) gone.emplace(error.code, error.op_type);
  }
  Shapes shapes(model);
  std::vector<Problem> moved;
  for (Problem& problem : FindEveryProblem(model, shapes)) {
    if (!Counts(problem, model)) continue;
    const Identity now = IdentityOf(problem);
    const auto same = unmatched.find({now.code, now.node, now.value});
    if (same != unmatched.end()) {
      unmatched.erase(same);
    } else if (!gone.contains({now.code, now.op_type}) && !gone.contains({now.code, ""})) {
      moved.push_back(std::move(problem));
    }
  }
  std::map<std::string_view, int64_t> spare;
  for (const auto& [code, node, value] : unmatched) spare[code] += BelongsToItsNode(code) && node ? 0 : 1;
  std::erase_if(moved, [&spare](const Problem& problem) { return spare[problem.code]-- > 0; });
  return Abridged(std::move(moved));
}

}  // namespace onnxsmith
