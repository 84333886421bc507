#pragma once

#include <string>
#include <string_view>

namespace onnxsmith {

// The standard alphabet, padded.
std::string EncodeBase64(std::string_view bytes);

// Takes the URL-safe alphabet, missing padding and line breaks too. Refuses anything else.
std::string DecodeBase64(std::string_view text);

}  // namespace onnxsmith
