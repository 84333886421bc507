#pragma once

#include <onnx/onnx_pb.h>

#include <string_view>

namespace onnxsmith {

// Reads ONNX's text syntax, with the annotations of onnx_syntax.h. The parser of ONNX 1.24 will not do: it drops lists
// of tensors and graphs without a word, takes values that do not fit their type, and skips the annotations.
onnx::ModelProto ReadOnnxText(std::string_view text);

}  // namespace onnxsmith
