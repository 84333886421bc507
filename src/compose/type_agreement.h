#pragma once

#include <onnx/onnx_pb.h>

#include <optional>

#include "support/error.h"

namespace onnxsmith {

// Narrows `type` by what `other` adds: a missing element type or rank, a size in place of a symbol. If no value can
// have both types, gives kTypeMismatch or kShapeMismatch, and `type` is then of no use.
std::optional<Code> NarrowType(onnx::TypeProto& type, const onnx::TypeProto& other);

// Whether ONNX accepts it for an input or output of a model: a tensor needs its element type and its rank.
bool IsCompleteType(const onnx::TypeProto& type);

}  // namespace onnxsmith
