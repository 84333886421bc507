// What every command of the form `NAME IN OUT` does around its edit.
#include <google/protobuf/stubs/common.h>

#include <algorithm>
#include <csignal>

#include "native/attachments.h"
#include "native/files.h"
#include "native/program/commands.h"
#include "native/program/output.h"
#include "native/saving.h"
#include "support/progress.h"

namespace onnxsmith {
namespace {

// An edit's own `force` serves the save too.
std::vector<Parameter> SaveFlags(const std::vector<Parameter>& parameters = {}) {
  std::vector<Parameter> flags = {
      Optional("dryRun", Kind::kBoolean, "Report what would change, and write nothing."),
      Optional("json", Kind::kBoolean, "Report as JSON."),
      Optional("singleFile", Kind::kBoolean, "Put the weights in the model file."),
      Optional("externalData", Kind::kBoolean, "Put large weights in a data file beside the model."),
      Optional("dataFile", Kind::kString, "The same, under this name."),
      Optional("maxDataSize", Kind::kString, "The same, in files of at most this size, such as 160MB."),
      Optional("keepData", Kind::kBoolean, "Write only the graph, and refer to the existing data file."),
  };
  if (std::ranges::count(parameters, "force", &Parameter::name) == 0)
    flags.push_back(Optional("force", Kind::kBoolean, "Save even if the result has errors that the input had not."));
  return flags;
}

SaveForm SaveFormOf(const CommandLine& line) {
  const bool single = line.IsOn("singleFile"), keep = line.IsOn("keepData");
  const bool external =
      line.IsOn("externalData") || line.flags.contains("dataFile") || line.flags.contains("maxDataSize");
  if ((single && keep) || (external && (single || keep)))
    throw UsageError("--single-file, --keep-data and the flags for new data files cannot be used with each other");
  return single ? SaveForm::kOneFile : keep ? SaveForm::kKeepData : external ? SaveForm::kExternal : SaveForm::kAuto;
}

volatile std::sig_atomic_t interrupted = 0;

// Ctrl-C becomes a refusal, so that the save removes what it had written.
SaveReport SaveInterruptibly(Editor& editor, const std::string& path, const FileSaveOptions& options) {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) std::signal(signal, [](int) { interrupted = 1; });
  const ProgressScope scope([](std::string_view, double, double) {
    if (interrupted != 0) Refuse(Code::kIo, "Cancelled.");
  });
  return SaveModel(editor, path, options);
}

// Gives `[{path, size}]`.
Json SaveAndReport(Editor& editor, const CommandLine& line, FileSaveOptions options) {
  options.force = line.IsOn("force") || line.arguments.value("force", false);
  if (!options.force) editor.RequireNoNewErrors();
  Json files = Json::array();
  if (line.IsOn("dryRun")) {
    PrintMessage(Text("Dry run: ", Quoted(line.files[1]), " was not written"));
    return files;
  }
  options.data_name = line.flags.value("dataFile", "");
  if (line.flags.contains("maxDataSize")) options.max_data_size = ParseFileSize(line.flags.value("maxDataSize", ""));
  const SaveReport report = SaveInterruptibly(editor, line.files[1], options);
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
  FileSaveOptions options = {.form = SaveFormOf(line)};
  Editor editor(OpenModelFile(line.files[0]));
  PrintMessage(Text("Parsed input file ", Quoted(line.files[0]), " of size ", OpenFile(line.files[0])->size()));
  const Json recipe = read_recipe();
  const Surroundings attachments = OpenAttachments(ReadRecipe(recipe), folder);
  const Json steps = editor.Apply(recipe, attachments);
  for (const auto& attached : attachments.files) options.inputs.push_back(attached.second);
  if (line.flags.contains("recipe")) options.inputs.push_back(OpenFile(line.flags.value("recipe", "")));
  for (const Json& report : steps) PrintWarnings(report.at("warnings").get<std::vector<std::string>>());
  const Json files = SaveAndReport(editor, line, std::move(options));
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
          .flags = SaveFlags(operation.parameters),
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
