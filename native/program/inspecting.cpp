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

int RunCheck(const CommandLine& line) {
  const Json result = Ask(line.IsOn("json") ? "check" : "checkText", line);
  if (line.IsOn("json")) {
    PrintJson(result);
  } else {
    PrintResult(result.at("text").get<std::string>());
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
