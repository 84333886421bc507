// From ONNX's messages to the graph. A broken model is taken as it is: unsorted, with repeated or undefined names.
#pragma once

#include <onnx/onnx_pb.h>

#include <functional>
#include <memory>

#include "graph/model.h"

namespace onnxsmith {

// May move from `proto`.
using TensorReader = std::function<Tensor(onnx::TensorProto& proto)>;

// The reader for messages that hold their data.
Tensor ReadHeldTensor(onnx::TensorProto& proto);

std::unique_ptr<Model> ImportModel(onnx::ModelProto proto, const TensorReader& read);

// Swaps all of `model`'s content in one step of the journal. Earlier pointers into the model must not be used again.
void ReplaceModel(Model& model, onnx::ModelProto proto, const TensorReader& read);

// Inserts before `before` (null: at the end). Inputs are resolved by name. An output takes over a value of its name
// that is read but undefined in `graph`, and is otherwise new: the caller sees to it that the name is free.
Node& ImportNode(Graph& graph, onnx::NodeProto proto, Node* before, const TensorReader& read);

// For Node::SetAttribute on `owner`. Subgraphs resolve names in the owner's scope.
Attribute ImportAttribute(Node& owner, onnx::AttributeProto proto, const TensorReader& read);

}  // namespace onnxsmith
