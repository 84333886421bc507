// Leaves the weights of a JSON model in their file, as the binary reader does, so its size is no limit.
#pragma once

#include <string>
#include <vector>

#include "support/byte_source.h"

namespace onnxsmith {

struct SkimmedJson {
  // Each long rawData string is replaced by '#' and its index among the payloads.
  std::string text;
  // These decode the Base64 as they are read.
  std::vector<ByteRange> payloads;
};

// Refuses if what remains passes limits::kGraphBytes.
SkimmedJson SkimJson(const SourcePtr& source);

}  // namespace onnxsmith
