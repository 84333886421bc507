#include "analysis/problems.h"

#include <algorithm>
#include <utility>

#include "analysis/problems/checks.h"
#include "operation/selection.h"

namespace onnxsmith {
namespace {

constexpr size_t kMostOfOneCode = 50;

}  // namespace

void ProblemList::Add(Severity severity, std::string_view code, Culprit&& culprit,
                      std::initializer_list<TextPiece> pieces) {
  if (++counts_[{code, severity}] > kMostOfOneCode) return;
  std::string message = JoinPieces(pieces);
  if (message.starts_with("the ") || message.starts_with("an ")) message[0] = message[0] == 't' ? 'T' : 'A';
  problems_.push_back({severity, code, std::move(message), culprit.node, culprit.value, std::move(culprit.repair)});
}

std::vector<Problem> ProblemList::Take() {
  for (const auto& [kind, count] : counts_) {
    if (count <= kMostOfOneCode) continue;
    const std::string message = Text("Not listed: ", count - kMostOfOneCode, " more of this kind.");
    problems_.push_back({.severity = kind.second, .code = kind.first, .message = message});
  }
  std::vector<Problem> ordered;
  for (const Severity severity : {Severity::kError, Severity::kWarning}) {
    for (Problem& problem : problems_) {
      if (problem.severity == severity) ordered.push_back(std::move(problem));
    }
  }
  return ordered;
}

Json Step(std::string_view operation) {
  Json step = Json::object();
  step["op"] = operation;
  return step;
}

std::string Locate(const Node& node) { return Describe(node) + InScope(node.graph()); }

std::vector<Problem> FindProblems(const Model& model, Shapes& shapes, const TargetLimits& limits) {
  ProblemList problems;
  CheckHeader(model, problems);
  CheckTensorData(model, problems);
  CheckWiring(model, problems);
  CheckNodes(model, problems);
  CheckTypes(model, shapes, problems);
  CheckTargetLimits(model, shapes, limits, problems);
  CheckUse(model, problems);
  return problems.Take();
}

Json ProblemsToJson(const std::vector<Problem>& problems) {
  Json list = Json::array();
  for (const Problem& problem : problems) {
    Json& entry = list.emplace_back(Json::object());
    entry["severity"] = problem.severity == Severity::kError ? "error" : "warning";
    entry["code"] = problem.code;
    entry["message"] = problem.message;
    if (problem.value != nullptr) {
      entry["value"] = problem.value->name();
      entry["graphId"] = problem.value->graph().id();
    }
    if (problem.node != nullptr) {
      entry["node"] = ReferenceTo(*problem.node);
      entry["nodeId"] = problem.node->id();
      entry["graphId"] = problem.node->graph().id();
    }
    if (!problem.repair.is_null()) entry["repair"] = problem.repair;
  }
  return list;
}

}  // namespace onnxsmith
