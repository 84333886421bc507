// A tensor as a user gives it: values, Base64 or a .npy file, with an optional type and shape.
#pragma once

#include <optional>
#include <vector>

#include "operation/operation.h"

namespace onnxsmith {

// `values`, `base64` and `file`, of which one is needed.
std::vector<Parameter> TensorDataParameters();
bool HasTensorData(const Call& call);

// From those arguments. `type` may be kUndefined and `shape` absent: then the data decides.
Tensor GivenTensor(const Call& call, ElementType type, const std::optional<Shape>& shape);

// The same from JSON: bare values, a TensorData, or {dtype?, shape?, values | base64}.
Tensor TensorFromJson(const Json& given, ElementType type = kUndefined);

// The sizes in a kDims argument; nothing if it was not given. Refuses symbols.
std::optional<Shape> GivenShape(const Call& call);

enum class Fractions { kRefuse, kCut };

// Reads `tensor` in pieces, and refuses if a value lies outside the range of `type`.
Tensor CheckedCast(const Tensor& tensor, ElementType type, Fractions fractions);

}  // namespace onnxsmith
