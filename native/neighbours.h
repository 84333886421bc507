#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace onnxsmith {

// Which data files the models in a path's folder refer to, as they were when it was made.
class Neighbours {
 public:
  explicit Neighbours(const std::filesystem::path& path);

  // The locations that the model at the path itself names.
  const std::vector<std::string>& replaced() const { return replaced_; }
  // False if another model could not be read, so that any file may be its data.
  bool complete() const { return complete_; }
  // The name of another model that refers to `path`, whether or not a file is there.
  std::optional<std::string> ReaderOf(const std::filesystem::path& path) const;

 private:
  std::vector<std::string> replaced_;
  bool complete_ = true;
  // By the path and by the identity of each file that they refer to.
  std::map<std::string, std::string> readers_;
};

}  // namespace onnxsmith
