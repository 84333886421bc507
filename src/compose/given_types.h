#pragma once

#include <onnx/onnx_pb.h>

#include <map>
#include <span>
#include <string>

#include "operation/call.h"
#include "operation/parameter.h"

namespace onnxsmith {

// What the user says of values that inference knows too little about, by name.
using GivenTypes = std::map<std::string, onnx::TypeProto>;

// The argument "types" of the operations that cut a model.
Parameter TypesParameter();

// Refuses a name that none of `models` has.
GivenTypes ReadGivenTypes(const Call& call, std::span<Model* const> models);

}  // namespace onnxsmith
