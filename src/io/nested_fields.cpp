#include "io/nested_fields.h"

#include <array>

namespace onnxsmith {
namespace {

using google::protobuf::MessageLite;
using onnx::AttributeProto;
using onnx::FunctionProto;
using onnx::GraphProto;
using onnx::ModelProto;
using onnx::NodeProto;
using onnx::SparseTensorProto;

template <typename Parent, auto Accessor>
MessageLite* OpenField(MessageLite& parent) {
  return (static_cast<Parent&>(parent).*Accessor)();
}

#define NESTED(parent, field, accessor, kind)                                          \
  {MessageKind::k##parent, parent##Proto::k##field##FieldNumber, MessageKind::k##kind, \
   OpenField<parent##Proto, &parent##Proto::accessor>}

constexpr auto kNestedFields = std::to_array<NestedField>({
    NESTED(Model, Graph, mutable_graph, Graph),
    NESTED(Model, Functions, add_functions, Function),
    NESTED(Function, Node, add_node, Node),
    NESTED(Graph, Node, add_node, Node),
    NESTED(Graph, Initializer, add_initializer, Tensor),
    NESTED(Graph, SparseInitializer, add_sparse_initializer, SparseTensor),
    NESTED(Node, Attribute, add_attribute, Attribute),
    NESTED(Attribute, T, mutable_t, Tensor),
    NESTED(Attribute, Tensors, add_tensors, Tensor),
    NESTED(Attribute, G, mutable_g, Graph),
    NESTED(Attribute, Graphs, add_graphs, Graph),
    NESTED(Attribute, SparseTensor, mutable_sparse_tensor, SparseTensor),
    NESTED(Attribute, SparseTensors, add_sparse_tensors, SparseTensor),
    NESTED(SparseTensor, Values, mutable_values, Tensor),
    NESTED(SparseTensor, Indices, mutable_indices, Tensor),
});

#undef NESTED

}  // namespace

const NestedField* FindNestedField(MessageKind parent, int number) {
  for (const NestedField& field : kNestedFields) {
    if (field.parent == parent && field.number == number) return &field;
  }
  return nullptr;
}

}  // namespace onnxsmith
