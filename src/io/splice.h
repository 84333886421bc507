#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "io/encoded_tensor.h"

namespace onnxsmith {

// `skeleton` is a serialized model in which each tensor holds only a data_type: its index in `tensors`. Gives the
// model's real bytes, as ranges to be written one after another.
std::vector<ByteRange> SpliceTensors(std::string_view skeleton, std::span<const EncodedTensor> tensors);

}  // namespace onnxsmith
