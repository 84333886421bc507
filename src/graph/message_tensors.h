// The one walk over the tensors of ONNX's messages.
#pragma once

#include <onnx/onnx_pb.h>

#include <functional>

#include "graph/model.h"

namespace onnxsmith {

// The graph lifts tensors out of their messages, but for those in a function's attribute defaults and in training_info.
// These stay in the header of the function or the model.
enum class TensorHome { kGraph, kHeader };

using TensorMessageVisitor = std::function<void(onnx::TensorProto& tensor, TensorHome home)>;

// Initializers, attributes and the parts of sparse tensors, in every scope.
void ForEachTensorMessage(onnx::ModelProto& model, const TensorMessageVisitor& visit);

// Visits copies. One that is still external has a data file with no source.
void ForEachHeaderTensor(const Model& model, const std::function<void(const Tensor& tensor)>& visit);

void EditHeaderTensors(Model& model, const std::function<void(onnx::TensorProto& tensor)>& edit);

bool IsExternal(const onnx::TensorProto& tensor);
// Empty if it names no file.
std::string LocationOf(const onnx::TensorProto& tensor);

}  // namespace onnxsmith
