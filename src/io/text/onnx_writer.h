#pragma once

#include "io/text/skeleton.h"
#include "io/text/text_sink.h"

namespace onnxsmith {

// Writes ONNX's text syntax, with the annotations of onnx_syntax.h. Every number keeps its bits. Refuses, with the
// cause, what the syntax cannot say or ONNX's own parser would misread.
void WriteOnnxText(const Skeleton& skeleton, TextSink& sink);

}  // namespace onnxsmith
