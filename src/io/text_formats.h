#pragma once

#include <onnx/onnx_pb.h>

#include <optional>
#include <string_view>

#include "support/byte_source.h"

namespace onnxsmith {

// The model in a text file, told by its name or its first bytes (`start`); nothing if the file is not text.
std::optional<onnx::ModelProto> ReadTextModel(const SourcePtr& source, std::string_view name, std::string_view start);

}  // namespace onnxsmith
