#pragma once

#include <span>
#include <string>

#include "support/byte_source.h"

namespace onnxsmith {

// Of the ranges' bytes, one after another, in small hexadecimal digits.
std::string Sha256Of(std::span<const ByteRange> ranges);

}  // namespace onnxsmith
