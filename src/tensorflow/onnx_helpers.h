// The ONNX side of a conversion, shared by the converter and the public utilities.
#pragma once

#include <onnx/onnx_pb.h>

#include <cstdint>
#include <string>

#include "support/json.h"
#include "tensorflow/names.h"

namespace onnxsmith::tensorflow {

// 0 gives the default.
int64_t FindOpset(int64_t opset);

// Each negative size becomes a fresh symbol "unk__<n>". Null stays null.
Json NameUnknownDims(Json dims, NameCounter& names);

// Runs ONNX's inference with every check on. Returns what it objects to, or nothing.
std::string InferStrictly(onnx::ModelProto& model);

}  // namespace onnxsmith::tensorflow
