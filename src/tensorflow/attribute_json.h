// Attributes as the package presents them; ts/tensorflow/types.ts has the types.
#pragma once

#include "support/json.h"
#include "tensorflow/attributes.h"

namespace onnxsmith::tensorflow {

// A type stays TensorFlow's number, a function is its name, and a tensor is {dtype, shape, encoded, stored?}.
Json AttrToJson(const AttrValue& value);

// What an ONNX node would take: ONNX's type numbers, and no tensors, functions or bookkeeping.
Json OnnxAttributesOf(const NodeDef& node);

// Null for an unknown rank.
Json ShapeToJson(const std::optional<Shape>& shape);

}  // namespace onnxsmith::tensorflow
