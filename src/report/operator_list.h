#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace onnxsmith {

// The operators in a list as people write one: a name to a line, separated by commas or spaces, or as a JSON, YAML or
// Markdown list, with comments after # or //. Refuses an empty list, and a table that marks some as unsupported.
std::vector<std::string> ParseOperatorList(std::string_view text);

}  // namespace onnxsmith
