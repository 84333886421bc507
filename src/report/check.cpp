// The query `check`.
#include <algorithm>

#include "analysis/problems.h"
#include "edits/common/target_parameters.h"
#include "operation/operation.h"
#include "report/targets/target_report.h"

namespace onnxsmith {
namespace {

// Sets `ok` in the result, and `target` if there is one.
std::vector<Problem> Judge(Call& call) {
  Shapes shapes(call.model());
  std::vector<Problem> problems = FindEveryProblem(call.model(), shapes, {.static_shapes = call.Boolean("static")});
  if (NamesTarget(call)) ReportTargetFit(call, shapes, problems);
  problems = Abridged(std::move(problems));
  call.result()["ok"] = problems.empty() || (!call.Boolean("strict") && problems[0].severity != Severity::kError);
  return problems;
}

void RunCheck(Call& call) {
  const std::vector<Problem> problems = Judge(call);
  const auto errors = std::count_if(problems.begin(), problems.end(),
                                    [](const Problem& problem) { return problem.severity == Severity::kError; });
  Json& result = call.result();
  result["errorCount"] = errors;
  result["warningCount"] = std::ssize(problems) - errors;
  result["problems"] = ProblemsToJson(problems);
}

void RunCheckText(Call& call) {
  const std::string text = ProblemsToText(Judge(call));
  call.result()["text"] =
      NamesTarget(call) ? Text(text, '\n', call.result()["target"]["summary"].get<std::string>()) : text;
}

std::vector<Parameter> CheckParameters() {
  std::vector<Parameter> parameters = TargetParameters();
  parameters.push_back(Optional("static", Kind::kBoolean, "Require every shape to be static.", "false"));
  parameters.push_back(Optional("strict", Kind::kBoolean, "Fail on warnings too.", "false"));
  return parameters;
}

const Registration kCheck({
    .name = "check",
    .kind = OperationKind::kQuery,
    .group = "Inspecting",
    .help = "Lists the model's problems, each with the operation that repairs it.",
    .parameters = CheckParameters(),
    .run = RunCheck,
    .result = "CheckResult",
    .details = "Applies the rules of ONNX's checker, and those that ONNX Runtime adds. It reads no weights. With a "
               "target, each cause for which nodes will not run there is an error too.",
});

const Registration kCheckText({
    .name = "checkText",
    .kind = OperationKind::kQuery,
    .group = "Inspecting",
    .help = "As check, giving 'ok' and the 'text' that a command prints.",
    .parameters = CheckParameters(),
    .run = RunCheckText,
    .internal = true,
});

}  // namespace
}  // namespace onnxsmith
