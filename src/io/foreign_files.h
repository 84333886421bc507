#pragma once

#include <string_view>

namespace onnxsmith {

// If a file's first bytes show it to be something that people mistake for a model: what it is, and what to do.
// Otherwise empty.
std::string_view DescribeForeignFile(std::string_view start);

}  // namespace onnxsmith
