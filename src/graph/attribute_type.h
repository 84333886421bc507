#pragma once

#include <onnx/onnx_pb.h>

#include <optional>

namespace onnxsmith {

// The declared type or, since old models leave that out, the type of the value. Nothing if the attribute holds another
// kind of value than it declares, or several kinds.
std::optional<onnx::AttributeProto::AttributeType> ConsistentTypeOf(const onnx::AttributeProto& attribute);

}  // namespace onnxsmith
