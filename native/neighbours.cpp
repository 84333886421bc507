#include "native/neighbours.h"

#include <sys/stat.h>

#include <algorithm>
#include <system_error>

#include "native/files.h"
#include "support/error.h"

namespace onnxsmith {
namespace {

namespace fs = std::filesystem;

// A copy such as model.onnx.bak is a model too. Every writer puts the IR version first.
bool MayBeModel(const SourcePtr& source, std::string_view extension) {
  if (extension == ".onnx" || extension == ".onnxtxt") return true;
  const std::string start = Lowercase(ByteRange{source, 0, std::min<uint64_t>(source->size(), 4096)}.ReadAll());
  const auto has = [&](std::string_view key) { return start.find(Text('"', key, '"')) != std::string::npos; };
  return start.starts_with('\x08') || (extension == ".json" && (has("ir_version") || has("irversion") || has("graph")));
}

// Nothing if it may be a model and cannot be read to its end.
std::optional<std::vector<std::string>> LocationsNamedBy(const fs::path& path) {
  const std::string extension = Lowercase(path.extension().string());
  std::error_code ignored;
  SourcePtr source;
  try {
    if (fs::is_regular_file(path, ignored)) source = OpenFile(path);
    if (source && MayBeModel(source, extension)) return DataFilesNamedIn(source, path.filename().string());
  } catch (const Error& error) {
    const bool is_no_model =
        source ? error.code() == Code::kBadModel || error.code() == Code::kUnsupported : extension != ".onnx";
    if (!is_no_model && error.code() != Code::kNotFound) return std::nullopt;
  }
  return std::vector<std::string>();
}

std::vector<std::string> KeysOf(const fs::path& path) {
  std::vector<std::string> keys = {fs::absolute(path).lexically_normal().string()};
  struct stat status = {};
  if (stat(path.c_str(), &status) == 0) keys.push_back(Text(status.st_dev, ":", status.st_ino));
  return keys;
}

}  // namespace

Neighbours::Neighbours(const fs::path& path) {
  // In a larger folder only the files with ".onnx" in their names are looked at.
  constexpr size_t kMostFilesSniffed = 5000;
  std::error_code error;
  const fs::path folder = fs::absolute(path).parent_path();
  std::vector<fs::path> files(fs::directory_iterator(folder, error), {});
  complete_ = !error || !fs::is_directory(folder, error);
  std::ranges::sort(files);
  const fs::path saved = fs::canonical(folder, error) / path.filename();
  for (const fs::path& file : files) {
    const std::string name = file.filename().string();
    if (files.size() > kMostFilesSniffed && Lowercase(name).find(".onnx") == std::string::npos) continue;
    const auto locations = LocationsNamedBy(file);
    if (name == path.filename()) {
      if (locations) replaced_ = *locations;
    } else if (!locations) {
      complete_ = false;
    } else if (!locations->empty() && fs::canonical(file, error) != saved) {  // A link will lead to the new model.
      for (const std::string& location : *locations) {
        for (const std::string& key : KeysOf(folder / location)) readers_[key] = name;
      }
    }
  }
}

std::optional<std::string> Neighbours::ReaderOf(const fs::path& path) const {
  for (const std::string& key : KeysOf(path)) {
    if (const auto reader = readers_.find(key); reader != readers_.end()) return reader->second;
  }
  return std::nullopt;
}

}  // namespace onnxsmith
