// Writing a model's files so that a failure or a kill leaves what was there.
#pragma once

#include <filesystem>
#include <functional>
#include <string_view>
#include <vector>

#include "io/save_plan.h"

namespace onnxsmith {

using WriteBytes = std::function<void(std::string_view bytes)>;
using FileContent = std::function<void(const WriteBytes& write)>;

// It refers to `file`.
FileContent ContentOf(const PlannedFile& file);

// A link that leads nowhere takes its name too.
bool IsTaken(const std::filesystem::path& path);

// Data files are new, and the model is renamed into place last, so the model at the path always matches its data.
// Unless it is committed, the batch removes all that it made.
class FileBatch {
 public:
  explicit FileBatch(std::filesystem::path model_path) : model_path_(std::move(model_path)) {}
  FileBatch(const FileBatch&) = delete;
  FileBatch& operator=(const FileBatch&) = delete;
  ~FileBatch();

  // Each gives the file's size. Files get the permissions of the model that is replaced.
  uint64_t WriteData(const std::filesystem::path& path, const FileContent& content);
  uint64_t WriteModel(const FileContent& content);
  // Gives a file a second name, which must be free.
  void Link(const std::filesystem::path& existing, const std::filesystem::path& path);
  void Commit();

 private:
  uint64_t Write(const std::filesystem::path& path, const std::filesystem::path& shown, const FileContent& content);
  void MakeFolder(const std::filesystem::path& folder, const std::filesystem::path& shown);

  std::filesystem::path model_path_;
  std::filesystem::path temporary_;
  // Folders and files, in the order of their making.
  std::vector<std::filesystem::path> made_;
};

}  // namespace onnxsmith
