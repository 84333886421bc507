// Files for C++ programs, under the same rules as the package has in Node.
#pragma once

#include <filesystem>

#include "io/open.h"
#include "io/save_plan.h"

namespace onnxsmith {

// It stays readable after it is replaced or removed. Reading refuses once it has been changed in place.
SourcePtr OpenFile(const std::filesystem::path& path);

// Whether `source` came from OpenFile, and is the file that is now at `path`.
bool IsFileAt(const ByteSource& source, const std::filesystem::path& path);

// Binds the data files that lie in the model's folder.
OpenedModel OpenModelFile(const std::filesystem::path& path);

// Writes the model to `path` and its new data files beside it. Refuses if any of them exists; SaveModel in
// native/saving.h also replaces a model.
void WriteNewFiles(const std::vector<PlannedFile>& files, const std::filesystem::path& path);

}  // namespace onnxsmith
