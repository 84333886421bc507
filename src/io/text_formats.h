#pragma once

#include <optional>
#include <string_view>

#include "io/skim.h"

namespace onnxsmith {

// The model in a JSON or ONNX text file, told by its first bytes (`start`); nothing if the file is not text.
std::optional<SkimmedModel> ReadTextModel(const SourcePtr& source, std::string_view name, std::string_view start);

}  // namespace onnxsmith
