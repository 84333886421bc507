// Files for C++ programs. The package's hosts have their own, with the full rules for replacing a model and its data.
#pragma once

#include <filesystem>

#include "io/open.h"
#include "io/save_plan.h"

namespace onnxsmith {

SourcePtr OpenFile(const std::filesystem::path& path);

// Binds the data files that lie in the model's folder.
OpenedModel OpenModelFile(const std::filesystem::path& path);

// Writes the model to `path` and its new data files beside it. Refuses if any of them exists.
void WriteNewFiles(const std::vector<PlannedFile>& files, const std::filesystem::path& path);

}  // namespace onnxsmith
