// Saving a model as the package does in Node: all of its files or none, and over its own source if asked.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "editor/editor.h"

namespace onnxsmith {

struct FileSaveOptions {
  SaveForm form = SaveForm::kAuto;
  // Empty for an unused name after the model's.
  std::string data_name;
  // As in SaveOptions.
  uint64_t max_data_size = 0;
  bool force = false;
  // Files from OpenFile, such as a recipe, that must be neither replaced nor removed.
  std::vector<SourcePtr> inputs;
};

struct SavedFile {
  std::filesystem::path path;
  uint64_t size = 0;
};

struct SaveReport {
  // The model, then its new data files.
  std::vector<SavedFile> files;
  std::vector<std::string> warnings;
};

// The extensions .json, .onnxtxt and .txtpb choose a text format. Data files that are named after the replaced model,
// and that no other model reads, are removed.
SaveReport SaveModel(Editor& editor, const std::filesystem::path& path, const FileSaveOptions& options = {});

}  // namespace onnxsmith
