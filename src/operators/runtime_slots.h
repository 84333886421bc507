// The names of the inputs and outputs of ONNX Runtime's own operators, for which ONNX has no schema.
#pragma once

#include <string_view>
#include <vector>

#include "graph/node.h"

namespace onnxsmith {

// Empty if they are not known. A newer runtime may have more.
std::vector<std::string_view> RuntimeSlotNames(const Node& node, bool outputs);

}  // namespace onnxsmith
