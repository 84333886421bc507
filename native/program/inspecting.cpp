#include "editor/editor.h"
#include "native/attachments.h"
#include "native/files.h"
#include "native/program/commands.h"
#include "native/program/output.h"

namespace onnxsmith {
namespace {

Json Ask(std::string_view query, const CommandLine& line) {
  Editor editor(OpenModelFile(line.files[0]));
  const Operation& operation = FindOperation(query);
  const Step step = {&operation, NormalizeArguments(query, operation.parameters, line.arguments)};
  return editor.Query(query, line.arguments, OpenAttachments({&step, 1}, "")).result;
}

int RunInfo(const CommandLine& line) {
  if (line.IsOn("json")) {
    PrintJson(Ask("info", line));
    return 0;
  }
  std::string title = "# ";
  for (const char character : Printable(line.files[0])) {
    if (std::string_view("<[`*").find(character) != std::string_view::npos) title += '\\';
    title += character;
  }
  PrintResult(Text(title, "\n\n", Ask("infoMarkdown", line).at("text").get<std::string>()));
  return 0;
}

// A repair with arguments stays a recipe step, since names from a model are not safe to paste into a shell.
std::string DescribeRepair(const Json& repair) {
  if (repair.size() == 1) return Text("onnxsmith ", KebabCase(repair.at("op").get<std::string>()), " IN OUT");
  return "the recipe step " + DumpJson(repair);
}

std::string DescribeProblems(const Json& result) {
  std::string text;
  for (const Json& problem : result.at("problems")) {
    const auto field = [&](std::string_view key) { return problem.at(key).get<std::string>(); };
    text += Text(field("severity"), " ", field("code"), ": ", field("message"), "\n");
    if (problem.value("repair", Json()).is_object())
      text += Text("  Repair: ", DescribeRepair(problem["repair"]), "\n");
  }
  if (text.empty()) return "No problems found.";
  return Text(text, Counted(result.at("errorCount").get<uint64_t>(), "error"), ", ",
              Counted(result.at("warningCount").get<uint64_t>(), "warning"), ".");
}

int RunCheck(const CommandLine& line) {
  const Json result = Ask("check", line);
  if (line.IsOn("json")) {
    PrintJson(result);
  } else {
    PrintResult(DescribeProblems(result));
  }
  return result.at("ok").get<bool>() ? 0 : 1;
}

Command QueryCommand(std::string_view query, int (*run)(const CommandLine&)) {
  const Operation& operation = FindOperation(query);
  return {.name = KebabCase(query),
          .help = operation.help,
          .details = operation.details,
          .files = {"model"},
          .parameters = operation.parameters,
          .flags = {Optional("json", Kind::kBoolean, "Print JSON.")},
          .run = run};
}

}  // namespace

std::vector<Command> InspectingCommands() { return {QueryCommand("info", RunInfo), QueryCommand("check", RunCheck)}; }

}  // namespace onnxsmith
