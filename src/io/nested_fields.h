// Where in a model file tensors can lie. The reader and the writer descend only these fields.
#pragma once

#include <onnx/onnx_pb.h>

namespace onnxsmith {

enum class MessageKind { kModel, kFunction, kGraph, kNode, kAttribute, kSparseTensor, kTensor };

struct NestedField {
  MessageKind parent;
  int number;
  MessageKind kind;
  // Adds or finds the field's message in `parent`.
  google::protobuf::MessageLite* (*open)(google::protobuf::MessageLite& parent);
};

// Null if that field holds no tensor.
const NestedField* FindNestedField(MessageKind parent, int number);

}  // namespace onnxsmith
