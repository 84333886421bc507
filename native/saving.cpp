#include "native/saving.h"

#include <algorithm>
#include <array>
#include <optional>
#include <set>
#include <system_error>
#include <utility>

#include "native/file_batch.h"
#include "native/files.h"
#include "native/neighbours.h"

namespace onnxsmith {
namespace {

namespace fs = std::filesystem;

std::string NormalName(const std::string& location) { return fs::path(location).lexically_normal().string(); }

std::vector<const PlannedFile*> NewDataOf(const std::vector<PlannedFile>& plan) {
  std::vector<const PlannedFile*> files;
  for (const PlannedFile& file : std::span(plan).subspan(1)) {
    if (!file.existing) files.push_back(&file);
  }
  return files;
}

class Saving {
 public:
  Saving(Editor& editor, fs::path path, const FileSaveOptions& options)
      : editor_(&editor), path_(std::move(path)), options_(&options) {}

  SaveReport WriteText(const std::string& format) {
    if (options_->form == SaveForm::kExternal || options_->form == SaveForm::kKeepData)
      Refuse(Code::kBadArgument, Quoted(path_.string()), " is a text format, which has no data file.");
    if (!options_->force) editor_->RequireNoNewErrors();
    RequireReplaceable();
    FileBatch batch(path_);
    const uint64_t size = batch.WriteModel([&](const WriteBytes& write) {
      report_.warnings = editor_->Query("writeText", Json::object({{"format", format}}), {.write = write}).warnings;
    });
    batch.Commit();
    report_.files.push_back({path_, size});
    return std::move(report_);
  }

  SaveReport WriteBinary() {
    RequireReplaceable();
    const std::vector<PlannedFile> plan = PlanWithFreeNames();
    FileBatch batch(path_);
    report_.files.push_back({path_});
    for (const PlannedFile* file : NewDataOf(plan))
      report_.files.push_back({Beside(file->name), batch.WriteData(Beside(file->name), ContentOf(*file))});
    report_.files[0].size = batch.WriteModel(ContentOf(plan[0]));
    const std::vector<fs::path> obsolete = ObsoleteData(plan);
    batch.Commit();
    std::error_code ignored;
    for (const fs::path& path : obsolete) fs::remove(path, ignored);
    if (options_->max_data_size > 0 && report_.files.size() > 1) TakeUsualNames();
    for (std::string& warning : editor_->SaveWarnings()) report_.warnings.push_back(std::move(warning));
    return std::move(report_);
  }

 private:
  fs::path Beside(const std::string& name) const { return (path_.parent_path() / name).lexically_normal(); }

  std::vector<PlannedFile> Plan(std::set<std::string> taken_names) const {
    return editor_->PlanSave({.form = options_->form,
                              .data_name = options_->data_name,
                              .model_name = path_.filename().string(),
                              .taken_names = std::move(taken_names),
                              .max_data_size = options_->max_data_size,
                              .force = options_->force});
  }

  bool IsOpenData(const fs::path& path) const {
    return std::ranges::any_of(editor_->data_files(), [&](const std::shared_ptr<DataFile>& file) {
      return file->source && IsFileAt(*file->source, path);
    });
  }

  bool IsOtherInput(const fs::path& path) const {
    return std::ranges::any_of(options_->inputs, [&](const SourcePtr& input) { return IsFileAt(*input, path); });
  }

  void RequireReplaceable() const {
    // No tool gives a data file these endings, so the folder need not be read.
    constexpr auto kNeverData = std::to_array<std::string_view>({".onnx", ".json", ".onnxtxt", ".txtpb"});
    if (!IsTaken(path_)) return;
    const bool is_open_data = IsOpenData(path_);
    const bool may_be_data = is_open_data || std::ranges::count(kNeverData, Lowercase(path_.extension().string())) == 0;
    const std::optional<std::string> reader = may_be_data ? Neighbours(path_).ReaderOf(path_) : std::nullopt;
    if (!reader && !is_open_data && !IsOtherInput(path_)) return;
    const std::string what = reader         ? "the data file of " + Quoted(*reader)
                             : is_open_data ? "a data file of the model"
                                            : "an input of this command";
    Refuse(Code::kBadArgument, "Cannot write ", Quoted(path_.string()), ": it is ", what, ". Give another name.");
  }

  void RequireUsable(const PlannedFile& data) const {
    if (Beside(data.name) == path_.lexically_normal())
      Refuse(Code::kBadArgument, Quoted(path_.string()), " cannot be both the model and its data file.");
    if (!data.existing) return;
    const ByteSource& kept = *data.ranges.at(0).source;
    if (!IsFileAt(kept, Beside(data.name))) {
      Refuse(Code::kBadArgument, "Cannot keep the data file ", Quoted(data.name), ": it is not beside ",
             Quoted(path_.string()), ". Save into its folder, or write new data.");
    }
    kept.Read(0, {});  // Reading tells whether it has changed.
  }

  // A model that lacks a file of some name would take the new data for its own, so that name is not free either.
  std::vector<PlannedFile> PlanWithFreeNames() const {
    std::optional<Neighbours> neighbours;
    std::set<std::string> taken;
    for (;;) {
      std::vector<PlannedFile> plan = Plan(taken);
      for (const PlannedFile& file : std::span(plan).subspan(1)) RequireUsable(file);
      const std::vector<const PlannedFile*> data = NewDataOf(plan);
      if (data.empty()) return plan;
      if (!neighbours) neighbours.emplace(path_);
      const bool is_chosen = !options_->data_name.empty();
      const auto clash = std::ranges::find_if(data, [&](const PlannedFile* file) {
        return IsTaken(Beside(file->name)) || neighbours->ReaderOf(Beside(file->name)) ||
               (!is_chosen && std::ranges::count(neighbours->replaced(), NormalName(file->name), NormalName) > 0);
      });
      if (clash == data.end()) return plan;
      if (is_chosen) RefuseName(Beside((*clash)->name), *neighbours);
      taken.insert((*clash)->name);
    }
  }

  [[noreturn]] static void RefuseName(const fs::path& path, const Neighbours& neighbours) {
    if (const std::optional<std::string> reader = neighbours.ReaderOf(path))
      Refuse(Code::kNameTaken, Quoted(*reader), " refers to ", Quoted(path.string()), ". Name another data file.");
    Refuse(Code::kNameTaken, Quoted(path.string()),
           " exists, and another model may use it. Remove it, or name another data file.");
  }

  // Of the model that is being replaced, and only what nothing else reads.
  std::vector<fs::path> ObsoleteData(const std::vector<PlannedFile>& plan) const {
    std::vector<fs::path> obsolete;
    std::error_code error;
    if (!fs::is_regular_file(fs::symlink_status(path_, error))) return obsolete;
    // Data files that belong to a model begin with its name. Where there are none, no model needs to be read.
    const std::string name = path_.filename().string();
    const auto may_be_own = [&](const fs::path& other) {
      return other.filename() != name && other.filename().string().starts_with(name);
    };
    if (std::ranges::none_of(fs::directory_iterator(fs::absolute(path_).parent_path(), error), may_be_own))
      return obsolete;
    const Neighbours neighbours(path_);
    if (!neighbours.complete()) return obsolete;

    std::set<std::string> used;
    for (const PlannedFile& file : plan) used.insert(NormalName(file.name));
    for (const auto& missing : MissingDataFiles(*editor_->opened().model)) used.insert(NormalName(missing.first));
    const SourcePtr& original = editor_->opened().original;
    const bool replaces_source = original && IsFileAt(*original, path_);
    for (const std::string& location : neighbours.replaced()) {
      const fs::path path = Beside(location);
      const bool is_read = neighbours.ReaderOf(path) || IsOtherInput(path) || (!replaces_source && IsOpenData(path));
      if (IsOwnDataName(name, location) && !used.contains(NormalName(location)) && !is_read) obsolete.push_back(path);
    }
    return obsolete;
  }

  // Loaders find spread data by its names, so it moves there once the replaced model has given them up. Each file gets
  // a second name first: at every moment the model finds its data.
  void TakeUsualNames() {
    const std::vector<PlannedFile> usual = Plan({});
    const std::vector<const PlannedFile*> data = NewDataOf(usual);
    const auto written = std::span(report_.files).subspan(1);
    if (written[0].path == Beside(data[0]->name)) return;
    const Neighbours neighbours(path_);
    try {
      FileBatch batch(path_);
      for (size_t index = 0; index < data.size(); ++index) {
        const fs::path path = Beside(data[index]->name);
        if (neighbours.ReaderOf(path)) RefuseName(path, neighbours);
        batch.Link(written[index].path, path);
      }
      batch.WriteModel(ContentOf(usual[0]));
      batch.Commit();
    } catch (const Error&) {
      // The model is saved all the same, under the names that it has.
      report_.warnings.push_back(Text("The data files begin with ", Quoted(written[0].path.string()), ", since ",
                                      Quoted(Beside(data[0]->name).string()),
                                      " or a later name is in use. transformers.js will not find them: remove the "
                                      "files in the way, and save again."));
      return;
    }
    report_.files[0].size = usual[0].size();
    std::error_code ignored;
    for (size_t index = 0; index < data.size(); ++index)
      fs::remove(std::exchange(written[index].path, Beside(data[index]->name)), ignored);
  }

  Editor* editor_;
  fs::path path_;
  const FileSaveOptions* options_;
  SaveReport report_;
};

}  // namespace

SaveReport SaveModel(Editor& editor, const fs::path& path, const FileSaveOptions& options) {
  const std::string extension = Lowercase(path.extension().string());
  const bool is_text = extension == ".json" || extension == ".onnxtxt" || extension == ".txtpb";
  Saving saving(editor, path, options);
  return is_text ? saving.WriteText(extension.substr(1)) : saving.WriteBinary();
}

}  // namespace onnxsmith
