// Reading the split.json that SplitManifest writes.
#pragma once

#include <string>
#include <vector>

#include "support/json.h"

namespace onnxsmith {

struct SplitRecord {
  // Of the model that was split.
  std::string graph_name;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  // In running order. Each is a plain name, so it cannot lead out of the folder.
  std::vector<std::string> files;
};

// Takes the content or its text, and refuses anything that split did not write.
SplitRecord ReadSplitManifest(const Json& given);

}  // namespace onnxsmith
