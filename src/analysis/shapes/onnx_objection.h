#pragma once

#include <string>

#include "analysis/shapes/inference.h"

namespace onnxsmith {

struct OnnxObjection {
  std::string text;  // Empty if there is none.
  bool to_shapes = false;
};

// What ONNX's full checker says against a node without subgraphs, on these inputs. `outputs` must have its size.
OnnxObjection ObjectionOfOnnx(const Inference& node);

}  // namespace onnxsmith
