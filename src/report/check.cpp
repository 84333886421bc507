// The query `check`.
#include <algorithm>

#include "analysis/problems.h"
#include "operation/operation.h"
#include "report/operator_list.h"

namespace onnxsmith {
namespace {

TargetLimits LimitsFor(const Call& call) {
  constexpr uint64_t kLongestList = uint64_t{1} << 20;
  TargetLimits limits;
  limits.static_shapes = call.Boolean("static");
  limits.restricts_operators = call.Has("allowOps") || call.Has("allow");
  if (call.Has("allowOps")) {
    const ByteRange file = WholeOf(call.GetFile("allowOps"));
    if (file.length > kLongestList)
      Refuse(Code::kLimit, "The operator list has over ", kLongestList, " bytes. Is it the right file?");
    limits.allowed_operators = ParseOperatorList(file.ReadAll());
  }
  if (call.Has("allow")) {
    for (std::string& name : ParseOperatorList(Join(call.Strings("allow"))))
      limits.allowed_operators.push_back(std::move(name));
  }
  return limits;
}

// Sets `ok` in the result.
std::vector<Problem> Judge(Call& call) {
  Shapes shapes(call.model());
  std::vector<Problem> problems = FindProblems(call.model(), shapes, LimitsFor(call));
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
  call.result()["text"] = text;
}

std::vector<Parameter> CheckParameters() {
  return {Optional("allowOps", Kind::kFile, "A file that lists the operators of the target; any other is an error."),
          Optional("allow", Kind::kStrings, "Allowed operators, in place of that file or besides it."),
          Optional("static", Kind::kBoolean, "Require every shape to be static.", "false"),
          Optional("strict", Kind::kBoolean, "Fail on warnings too.", "false")};
}

const Registration kCheck({
    .name = "check",
    .kind = OperationKind::kQuery,
    .group = "Inspecting",
    .help = "Lists the model's problems, each with the operation that repairs it.",
    .parameters = CheckParameters(),
    .run = RunCheck,
    .result = "CheckResult",
    .details = "Applies the rules of ONNX's checker, and those that ONNX Runtime adds. It reads no weights.",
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
