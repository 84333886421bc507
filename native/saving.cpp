#include "native/saving.h"

#include <algorithm>
#include <regex>
#include <set>
#include <system_error>

#include "native/file_batch.h"
#include "native/files.h"

namespace onnxsmith {
namespace {

namespace fs = std::filesystem;

std::string NormalName(const std::string& location) { return fs::path(location).lexically_normal().string(); }

bool IsNamedAfter(const fs::path& model, const std::string& name) {
  const std::string stem = model.filename().string();
  return name.starts_with(stem) && std::regex_match(name.substr(stem.size()), std::regex(R"((\.\d+)?\.data)"));
}

std::string UnusedDataName(const fs::path& path, const std::set<std::string>& missing) {
  for (int number = 0;; ++number) {
    std::string name = Text(path.filename().string(), number > 0 ? Text(".", number) : "", ".data");
    if (!IsTaken(path.parent_path() / name) && !missing.contains(name)) return name;
  }
}

// The data files that are named after the model now at `path` and used by it. Any other may be a sibling model's.
std::vector<std::string> OwnDataFiles(const fs::path& path) {
  std::vector<std::string> names;
  std::error_code error;
  if (!fs::is_regular_file(fs::symlink_status(path, error))) return names;
  const auto is_own = [&](const fs::path& other) { return IsNamedAfter(path, other.filename().string()); };
  if (std::ranges::none_of(fs::directory_iterator(fs::absolute(path).parent_path(), error), is_own)) return names;
  try {
    for (const std::shared_ptr<DataFile>& file : OpenModel(OpenFile(path), "model").data_files) {
      if (IsNamedAfter(path, NormalName(file->location))) names.push_back(NormalName(file->location));
    }
  } catch (const Error& failure) {
    if (failure.code() != Code::kBadModel) throw;
  }
  return names;
}

void RequirePlace(const PlannedFile& data, const fs::path& model) {
  const fs::path path = (model.parent_path() / data.name).lexically_normal();
  if (data.existing) {
    const ByteRange& kept = data.ranges.at(0);
    if (!IsFileAt(*kept.source, path)) {
      Refuse(Code::kBadArgument, "Cannot keep the data file ", Quoted(data.name), ": it is not beside ",
             Quoted(model.string()), ". Save into its folder, or write new data.");
    }
    kept.source->Read(0, {});  // Reading tells whether it has changed.
  }
  if (path == model.lexically_normal())
    Refuse(Code::kBadArgument, Quoted(model.string()), " cannot be both the model and its data file.");
  if (!data.existing && IsTaken(path)) {
    Refuse(Code::kNameTaken, Quoted(path.string()),
           " exists, and another model may use it. Remove it, or name another data file.");
  }
}

SaveReport SaveBinary(Editor& editor, const fs::path& path, const FileSaveOptions& options) {
  std::set<std::string> still_used;
  for (const std::shared_ptr<DataFile>& file : editor.data_files()) {
    if (!file->source) still_used.insert(NormalName(file->location));
  }
  const std::vector<std::string> replaced = OwnDataFiles(path);
  const std::vector<PlannedFile> plan =
      editor.PlanSave({.form = options.form,
                       .data_name = options.data_name.empty() ? UnusedDataName(path, still_used) : options.data_name});
  const auto data_files = std::span(plan).subspan(1);
  for (const PlannedFile& file : data_files) RequirePlace(file, path);

  SaveReport report = {.files = {{path}}};
  FileBatch batch(path);
  for (const PlannedFile& file : data_files) {
    still_used.insert(NormalName(file.name));
    const fs::path place = (path.parent_path() / file.name).lexically_normal();
    if (!file.existing) report.files.push_back({place, batch.WriteData(place, ContentOf(file))});
  }
  report.files[0].size = batch.WriteModel(ContentOf(plan[0]));
  batch.Commit();
  std::error_code ignored;
  for (const std::string& name : replaced) {
    if (!still_used.contains(name)) fs::remove(path.parent_path() / name, ignored);
  }
  return report;
}

SaveReport SaveText(Editor& editor, const fs::path& path, const std::string& format) {
  SaveReport report;
  FileBatch batch(path);
  const uint64_t size = batch.WriteModel([&](const WriteBytes& write) {
    report.warnings = editor.Query("writeText", Json::object({{"format", format}}), {.write = write}).warnings;
  });
  batch.Commit();
  report.files.push_back({path, size});
  return report;
}

}  // namespace

SaveReport SaveModel(Editor& editor, const fs::path& path, const FileSaveOptions& options) {
  const std::string extension = Lowercase(path.extension().string());
  if (extension != ".json" && extension != ".onnxtxt" && extension != ".txtpb")
    return SaveBinary(editor, path, options);
  if (options.form == SaveForm::kExternal || options.form == SaveForm::kKeepData)
    Refuse(Code::kBadArgument, Quoted(path.string()), " is a text format, which has no data file.");
  return SaveText(editor, path, extension.substr(1));
}

}  // namespace onnxsmith
