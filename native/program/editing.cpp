// What every command of the form `NAME IN OUT` does around its edit.
#include <google/protobuf/stubs/common.h>

#include <csignal>

#include "native/attachments.h"
#include "native/files.h"
#include "native/program/commands.h"
#include "native/program/output.h"
#include "native/saving.h"
#include "support/progress.h"

namespace onnxsmith {
namespace {

std::vector<Parameter> SaveFlags() {
  return {
      Optional("dryRun", Kind::kBoolean, "Report what would change, and write nothing."),
      Optional("json", Kind::kBoolean, "Report as JSON."),
      Optional("singleFile", Kind::kBoolean, "Put the weights in the model file."),
      Optional("externalData", Kind::kBoolean, "Put large weights in a data file beside the model."),
      Optional("dataFile", Kind::kString, "The same, under this name."),
      Optional("keepData", Kind::kBoolean, "Write only the graph, and refer to the existing data file."),
  };
}

FileSaveOptions SaveOptionsOf(const CommandLine& line) {
  const bool single = line.IsOn("singleFile"), keep = line.IsOn("keepData");
  const bool external = line.IsOn("externalData") || line.flags.contains("dataFile");
  if ((single && keep) || (external && (single || keep)))
    throw UsageError("give only one of --single-file, --keep-data, and --external-data or --data-file");
  return {.form = single     ? SaveForm::kOneFile
                  : keep     ? SaveForm::kKeepData
                  : external ? SaveForm::kExternal
                             : SaveForm::kAuto,
          .data_name = line.flags.value("dataFile", "")};
}

volatile std::sig_atomic_t interrupted = 0;

// Ctrl-C becomes a refusal, so that the save removes what it had written.
SaveReport SaveInterruptibly(Editor& editor, const std::string& path, const FileSaveOptions& options) {
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, [](int) { interrupted = 1; });
  const ProgressScope scope([](std::string_view, double, double) {
    if (interrupted != 0) Refuse(Code::kIo, "Cancelled.");
  });
  return SaveModel(editor, path, options);
}

// Gives `[{path, size}]`.
Json SaveAndReport(Editor& editor, const CommandLine& line) {
  Json files = Json::array();
  if (line.IsOn("dryRun")) {
    PrintMessage(Text("Dry run: ", Quoted(line.files[1]), " was not written"));
    return files;
  }
  const SaveReport report = SaveInterruptibly(editor, line.files[1], SaveOptionsOf(line));
  PrintWarnings(report.warnings);
  for (const auto& [path, size] : report.files) {
    PrintMessage(Text("Wrote output file ", Quoted(path.string()), " of size ", size));
    files.push_back(Json::object({{"path", path.string()}, {"size", size}}));
  }
  return files;
}

std::string TextOfReport(const Json& report) {
  if (report.contains("text") && report["text"].is_string()) return report["text"].get<std::string>();
  const auto changes = report.at("changes").get<std::vector<std::string>>();
  return changes.empty() ? report.at("op").get<std::string>() + ": nothing to change." : Join(changes, "\n");
}

// The files that the recipe names lie in `folder`.
int RunRecipe(const CommandLine& line, const std::function<Json()>& read_recipe, const std::filesystem::path& folder) {
  SaveOptionsOf(line);  // Wrong usage is reported before any work.
  Editor editor(OpenModelFile(line.files[0]));
  PrintMessage(Text("Parsed input file ", Quoted(line.files[0]), " of size ", OpenFile(line.files[0])->size()));
  const Json recipe = read_recipe();
  const Json steps = editor.Apply(recipe, OpenAttachments(ReadRecipe(recipe), folder));
  for (const Json& report : steps) PrintWarnings(report.at("warnings").get<std::vector<std::string>>());
  const Json files = SaveAndReport(editor, line);
  if (line.IsOn("json")) {
    PrintJson(Json::object({{"steps", steps}, {"files", files}}));
  } else {
    for (const Json& report : steps) PrintResult(TextOfReport(report));
  }
  return 0;
}

Json ReadRecipeFile(const std::string& path) {
  constexpr uint64_t kMostMebibytes = 256;
  const ByteRange file = WholeOf(OpenFile(path));
  if (file.length > kMostMebibytes << 20)
    Refuse(Code::kLimit, Quoted(path), " is larger than ", kMostMebibytes, " MiB.");
  const std::string text = file.ReadAll();
  if (!google::protobuf::internal::IsStructurallyValidUTF8(text.data(), static_cast<int>(text.size())))
    Refuse(Code::kBadArgument, Quoted(path), " is not UTF-8 text. Save it as UTF-8.");
  return ParseJson(text, Code::kBadRecipe, "the recipe");
}

Command ApplyCommand() {
  std::vector<Parameter> flags = SaveFlags();
  flags.insert(flags.begin(),
               Required("recipe", Kind::kFile, R"(JSON such as {"version": 1, "steps": [{"op": "clean"}]}.)"));
  const auto run = [](const CommandLine& line) {
    const auto path = line.flags.at("recipe").get<std::string>();
    return RunRecipe(line, [&] { return ReadRecipeFile(path); }, std::filesystem::path(path).parent_path());
  };
  return {.name = "apply",
          .help = "Applies a recipe: all of its steps or none.",
          .details = "Files that it names are found beside it.",
          .files = {"in", "out"},
          .flags = std::move(flags),
          .run = run};
}

Command EditCommand(const Operation& operation) {
  const auto run = [&operation](const CommandLine& line) {
    Json step = line.arguments;
    step["op"] = operation.name;
    return RunRecipe(line, [&] { return Json::object({{"version", 1}, {"steps", Json::array({step})}}); }, "");
  };
  return {.name = KebabCase(operation.name),
          .help = operation.help,
          .details = operation.details,
          .files = {"in", "out"},
          .parameters = operation.parameters,
          .flags = SaveFlags(),
          .run = run};
}

}  // namespace

std::vector<Command> EditingCommands() {
  std::vector<Command> commands = {ApplyCommand()};
  for (const Operation* operation : AllOperations()) {
    if (operation->kind == OperationKind::kEdit && !operation->internal) commands.push_back(EditCommand(*operation));
  }
  return commands;
}

}  // namespace onnxsmith
