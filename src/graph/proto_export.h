// From the graph to ONNX's messages. Nothing is lost: proto_import.h reads them back as they were.
#pragma once

#include <onnx/onnx_pb.h>

#include <functional>

#include "graph/model.h"

namespace onnxsmith {

// Fills `out` for a tensor. `name` is an initializer's name, and null for any other tensor; the writer sets it.
using TensorWriter = std::function<void(const Tensor& tensor, const std::string* name, onnx::TensorProto& out)>;

// The writer that reads all data into the message.
void WriteHeldTensor(const Tensor& tensor, const std::string* name, onnx::TensorProto& out);

onnx::ModelProto ExportModel(const Model& model, const TensorWriter& write);
onnx::GraphProto ExportGraph(const Graph& graph, const TensorWriter& write);
onnx::FunctionProto ExportFunction(const Graph& function, const TensorWriter& write);
onnx::NodeProto ExportNode(const Node& node, const TensorWriter& write);
onnx::AttributeProto ExportAttribute(const Attribute& attribute, const TensorWriter& write);
onnx::ValueInfoProto ExportPort(const Port& port);

// Visits initializers, the parts of sparse ones, and tensor attributes. `label` names the tensor for a message.
void ForEachTensor(const Model& model,
                   const std::function<void(const Tensor& tensor, const std::string& label)>& visit);

}  // namespace onnxsmith
