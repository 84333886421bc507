#pragma once

#include <onnx/onnx_pb.h>

#include <string_view>

namespace onnxsmith {

// Reads ONNX's text syntax, with the annotations of onnx_syntax.h. ONNX's own parser will not do: it throws on
// subnormal floats and, in WebAssembly, on attributes beyond 32 bits; it drops lists of tensors and graphs without a
// word; and nothing bounds its recursion.
onnx::ModelProto ReadOnnxText(std::string_view text);

}  // namespace onnxsmith
