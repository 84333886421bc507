// Making and describing onnx::TypeProto.
#pragma once

#include <onnx/onnx_pb.h>

#include <string>

#include "support/json.h"
#include "tensor/tensor.h"

namespace onnxsmith {

onnx::TypeProto TensorType(ElementType type, const Shape& shape);
inline onnx::TypeProto TypeOfTensor(const Tensor& tensor) { return TensorType(tensor.type(), tensor.shape()); }

// `dims` is null for an unknown rank, or an array of sizes, symbols, and nulls or negative numbers for unknown sizes.
onnx::TypeProto TensorTypeFromDims(ElementType type, const Json& dims);

// The same form, for a dense or sparse tensor type; null for any other.
Json DimsToJson(const onnx::TypeProto& type);

// kUndefined unless it is a dense or sparse tensor type.
ElementType ElementTypeOf(const onnx::TypeProto& type);

// "float32[N,3,?]", "float32[...]" for an unknown rank, "sequence<int64[]>", "map<string,float32[]>", "unknown".
std::string TypeText(const onnx::TypeProto& type);

}  // namespace onnxsmith
