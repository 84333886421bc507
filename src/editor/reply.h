#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "support/json.h"

namespace onnxsmith {

// `json` is `{value, patches}` or `{error: {code, message}}`. What JSON cannot carry into JavaScript is left as null in
// `value`, with a patch: `{path, bigint}`, `{path, number}` (not finite) or `{path, buffer, dtype}`.
struct Reply {
  std::string json;
  std::vector<std::vector<uint8_t>> buffers;
};

Reply ValueReply(Json value);
Reply ErrorReply(Code code, std::string_view message, std::string_view details = "");

}  // namespace onnxsmith
