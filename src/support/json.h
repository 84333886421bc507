#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "support/error.h"

namespace onnxsmith {

// Keys keep their order, and looking one up is linear: use an array for anything that grows with the model.
using Json = nlohmann::ordered_json;

// Skips a byte order mark. Refuses with `code`, naming `what` ("the recipe") and the line.
Json ParseJson(std::string_view text, Code code, std::string_view what);

// Bytes that are not UTF-8 become U+FFFD. A negative indent gives one line.
std::string DumpJson(const Json& json, int indent = -1);

}  // namespace onnxsmith
