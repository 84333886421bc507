// Results go to standard output, and messages to standard error. Control characters in either are shown as text.
#pragma once

#include <string_view>

#include "support/json.h"

namespace onnxsmith {

void PrintResult(std::string_view text);
void PrintMessage(std::string_view text);
void PrintWarnings(const std::vector<std::string>& warnings);

// As the package's stringifyJson lays it out: NaN and the infinities are strings, and a list of scalars has one line.
void PrintJson(const Json& value);

}  // namespace onnxsmith
