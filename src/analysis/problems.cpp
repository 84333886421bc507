#include "analysis/problems.h"

#include <algorithm>
#include <map>
#include <utility>

#include "analysis/problems/checks.h"
#include "operation/selection.h"

namespace onnxsmith {
namespace {

constexpr size_t kMostOfOneCode = 50;

bool IsError(const Problem& problem) { return problem.severity == Severity::kError; }

// A step with arguments stays a recipe step, since names from a model are not safe to paste into a shell.
std::string Hyphenated(std::string_view name) {
  std::string text;
  for (const char letter : name)
    text += letter >= 'A' && letter <= 'Z' ? Text('-', Lowercase(Text(letter))) : Text(letter);
  return text;
}

// As a command only if it holds no name from the model, which a shell could misread.
std::string StepText(const Json& step) {
  std::string command = Text("onnxsmith ", Hyphenated(step["op"].get<std::string>()), " IN OUT");
  for (const auto& [key, value] : step.items()) {
    if (key == "op") continue;
    if (key != "target" && key != "version" && key != "irVersion" && key != "maxRank")
      return Text("the recipe step ", Printable(DumpJson(step)));
    command += Text(" --", Hyphenated(key), ' ', value.is_string() ? value.get<std::string>() : DumpJson(value));
  }
  return command;
}

// Nodes and declarations that look idle or wrong may be all that tells how an open error is to be mended.
void KeepEvidence(std::vector<Problem>& problems) {
  const auto is_open = [](const Problem& problem) { return IsError(problem) && problem.repair.is_null(); };
  if (std::none_of(problems.begin(), problems.end(), is_open)) return;
  for (Problem& problem : problems) {
    if (!problem.code.starts_with("UNUSED_") && (problem.code != "STALE_SHAPE" || IsError(problem))) continue;
    problem.repair = nullptr;
    problem.caution.clear();
  }
}

}  // namespace

void Culprit::Offer(const std::string& label, const Json& step) {
  choices.push_back(Json::object({{"label", label}, {"step", step}}));
}

Problem& ProblemList::Add(Severity severity, std::string_view code, Culprit&& culprit,
                          std::initializer_list<TextPiece> pieces) {
  std::string message = JoinPieces(pieces);
  if (message.starts_with("the ") || message.starts_with("an ")) message[0] = message[0] == 't' ? 'T' : 'A';
  return problems_.emplace_back(Problem{severity, code, std::move(message), culprit.node, culprit.value,
                                        std::move(culprit.repair), std::move(culprit.caution), std::move(culprit.needs),
                                        std::move(culprit.choices)});
}

std::vector<Problem> ProblemList::Take() {
  std::stable_partition(problems_.begin(), problems_.end(), IsError);
  return std::exchange(problems_, {});
}

Json Step(std::string_view operation, std::initializer_list<std::pair<const char*, Json>> arguments) {
  Json step = Json::object();
  step["op"] = operation;
  for (const auto& [name, value] : arguments) step[name] = value;
  return step;
}

Json InScopeOf(const Graph& graph, Json step) {
  if (!graph.is_main()) step["scope"] = ReferenceTo(graph);
  return step;
}

std::string Sentence(std::string_view text) {
  constexpr size_t kLongest = 400;
  text = Trim(text.substr(0, kLongest));
  return Text(Printable(text), text.ends_with('.') ? "" : ".");
}

std::vector<Problem> FindEveryProblem(const Model& model, Shapes& shapes, const TargetLimits& limits) {
  ProblemList problems;
  CheckHeader(model, problems);
  CheckText(model, problems);
  CheckTensorData(model, problems);
  CheckWiring(model, problems);
  const NodeSet malformed = CheckNodes(model, problems);
  CheckInputs(model, shapes, malformed, problems);
  CheckDeclarations(model, shapes, problems);
  CheckUse(model, problems);
  std::vector<Problem> found = problems.Take();
  KeepEvidence(found);
  CheckTargetLimits(model, shapes, limits, problems);
  for (Problem& problem : problems.Take()) found.push_back(std::move(problem));
  std::stable_partition(found.begin(), found.end(), IsError);
  return found;
}

std::vector<Problem> Abridged(std::vector<Problem> problems) {
  std::map<std::pair<std::string_view, Severity>, size_t> counts;
  std::erase_if(problems, [&](const Problem& one) { return ++counts[{one.code, one.severity}] > kMostOfOneCode; });
  for (const auto& [kind, count] : counts) {
    if (count <= kMostOfOneCode) continue;
    const std::string message = Text("Not listed: ", count - kMostOfOneCode, " more of this kind.");
    problems.push_back({.severity = kind.second, .code = kind.first, .message = message});
  }
  std::stable_partition(problems.begin(), problems.end(), IsError);
  return problems;
}

Json ProblemsToJson(const std::vector<Problem>& problems) {
  Json list = Json::array();
  for (const Problem& problem : problems) {
    Json& entry = list.emplace_back(Json::object());
    entry["severity"] = IsError(problem) ? "error" : "warning";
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
    if (!problem.caution.empty()) entry["caution"] = problem.caution;
    if (!problem.needs.empty()) entry["needs"] = problem.needs;
    if (!problem.choices.is_null()) entry["choices"] = problem.choices;
  }
  return list;
}

std::string ProblemsToText(const std::vector<Problem>& problems) {
  if (problems.empty()) return "No problems found.";
  std::string text;
  for (const Problem& problem : problems) {
    text += Text(IsError(problem) ? "error " : "warning ", problem.code, ": ", problem.message, '\n');
    if (!problem.repair.is_null()) text += Text("  Repair: ", StepText(problem.repair), '\n');
    if (!problem.caution.empty()) text += Text("  Caution: ", problem.caution, '\n');
    if (!problem.needs.empty()) text += Text("  Needs: ", problem.needs, '\n');
    for (const Json& choice : problem.choices)
      text += Text("  Choice: ", choice["label"].get<std::string>(), ", with ", StepText(choice["step"]), '\n');
  }
  const auto errors = std::count_if(problems.begin(), problems.end(), IsError);
  return Text(text, Counted(errors, "error"), ", ", Counted(std::ssize(problems) - errors, "warning"), '.');
}

}  // namespace onnxsmith
