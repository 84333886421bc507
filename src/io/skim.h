#pragma once

#include <onnx/onnx_pb.h>

#include <unordered_map>

#include "support/byte_source.h"
#include "tensor/tensor.h"

namespace onnxsmith {

struct SkimmedModel {
  onnx::ModelProto proto;
  // Where the data of each large tensor in `proto` was left.
  std::unordered_map<const onnx::TensorProto*, Tensor::Stored> payloads;
};

// Parses a binary model, skipping over large tensor payloads. `name` is for messages.
SkimmedModel SkimModel(const SourcePtr& source, std::string_view name);

}  // namespace onnxsmith
