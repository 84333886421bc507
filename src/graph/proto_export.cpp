#include "graph/proto_export.h"

#include "graph/message_tensors.h"
#include "support/text.h"

namespace onnxsmith {
namespace {

void ExportSparse(const SparseTensor& sparse, const std::string* name, const TensorWriter& write,
                  onnx::SparseTensorProto& out) {
  out = sparse.header;
  if (out.has_values()) write(sparse.values, name, *out.mutable_values());
  if (out.has_indices()) write(sparse.indices, nullptr, *out.mutable_indices());
}

template <typename Container>
void ExportBody(const Graph& graph, const TensorWriter& write, Container& out) {
  out.mutable_node()->Reserve(static_cast<int>(graph.node_count()));
  for (const Node* node = graph.first_node(); node != nullptr; node = node->next())
    *out.add_node() = ExportNode(*node, write);
  for (onnx::ValueInfoProto& info : graph.ValueInfos()) *out.add_value_info() = std::move(info);
}

}  // namespace

void WriteHeldTensor(const Tensor& tensor, const std::string* name, onnx::TensorProto& out) {
  out = tensor.ToHeldProto();
  if (name != nullptr) out.set_name(*name);
}

onnx::ValueInfoProto ExportPort(const Port& port) {
  onnx::ValueInfoProto info = *port.info;
  if (info.name() != port.value->name()) info.set_name(port.value->name());
  return info;
}

onnx::AttributeProto ExportAttribute(const Attribute& attribute, const TensorWriter& write) {
  onnx::AttributeProto proto = attribute.proto;
  size_t next = 0;
  if (proto.has_t()) write(attribute.tensors.at(next++), nullptr, *proto.mutable_t());
  for (onnx::TensorProto& tensor : *proto.mutable_tensors()) write(attribute.tensors.at(next++), nullptr, tensor);
  next = 0;
  if (proto.has_sparse_tensor())
    ExportSparse(attribute.sparse_tensors.at(next++), nullptr, write, *proto.mutable_sparse_tensor());
  for (onnx::SparseTensorProto& sparse : *proto.mutable_sparse_tensors()) {
    ExportSparse(attribute.sparse_tensors.at(next++), nullptr, write, sparse);
  }
  next = 0;
  if (proto.has_g()) *proto.mutable_g() = ExportGraph(*attribute.graphs.at(next++), write);
  for (onnx::GraphProto& graph : *proto.mutable_graphs()) graph = ExportGraph(*attribute.graphs.at(next++), write);
  return proto;
}

onnx::NodeProto ExportNode(const Node& node, const TensorWriter& write) {
  onnx::NodeProto proto = node.header();
  for (const Value* value : node.inputs()) value != nullptr ? proto.add_input(value->name()) : proto.add_input("");
  for (const Value* value : node.outputs()) value != nullptr ? proto.add_output(value->name()) : proto.add_output("");
  for (const Attribute& attribute : node.attributes()) *proto.add_attribute() = ExportAttribute(attribute, write);
  return proto;
}

onnx::GraphProto ExportGraph(const Graph& graph, const TensorWriter& write) {
  onnx::GraphProto proto = graph.header();
  ExportBody(graph, write, proto);
  for (const Value* value : graph.Initializers()) {
    const std::string* name = value->name().empty() ? nullptr : &value->name();
    if (const std::optional<Tensor>& dense = value->initializer()) {
      write(*dense, name, *proto.add_initializer());
    } else {
      ExportSparse(*value->sparse_initializer(), name, write, *proto.add_sparse_initializer());
    }
  }
  for (const Port& port : graph.inputs()) *proto.add_input() = ExportPort(port);
  for (const Port& port : graph.outputs()) *proto.add_output() = ExportPort(port);
  return proto;
}

onnx::FunctionProto ExportFunction(const Graph& function, const TensorWriter& write) {
  onnx::FunctionProto proto = function.function_header();
  ExportBody(function, write, proto);
  for (const Port& port : function.inputs()) proto.add_input(port.value->name());
  for (const Port& port : function.outputs()) proto.add_output(port.value->name());
  return proto;
}

onnx::ModelProto ExportModel(const Model& model, const TensorWriter& write) {
  onnx::ModelProto proto = model.header();
  *proto.mutable_graph() = ExportGraph(model.graph(), write);
  for (const Graph* function : model.functions()) *proto.add_functions() = ExportFunction(*function, write);
  return proto;
}

void ForEachTensor(const Model& model, const std::function<void(const Tensor&, const std::string&)>& visit) {
  const auto visit_sparse = [&](const SparseTensor& sparse, const std::string& label) {
    visit(sparse.values, "the values of " + label);
    visit(sparse.indices, "the indices of " + label);
  };
  for (const Graph* graph : model.AllGraphs()) {
    for (const Value* value : graph->Initializers()) {
      const std::string label = "initializer " + Quoted(value->name());
      const std::optional<Tensor>& dense = value->initializer();
      dense ? visit(*dense, label) : visit_sparse(*value->sparse_initializer(), label);
    }
    for (const Node* node = graph->first_node(); node != nullptr; node = node->next()) {
      for (const Attribute& attribute : node->attributes()) {
        if (attribute.tensors.empty() && attribute.sparse_tensors.empty()) continue;
        const std::string label = Text("attribute ", Quoted(attribute.name()), " of ", Describe(*node));
        for (const Tensor& tensor : attribute.tensors) visit(tensor, label);
        for (const SparseTensor& sparse : attribute.sparse_tensors) visit_sparse(sparse, label);
      }
    }
  }
  ForEachHeaderTensor(model, [&](const Tensor& tensor) {
    visit(tensor, Text("tensor ", Quoted(tensor.header().name()), " of a function's defaults or of training_info"));
  });
}

}  // namespace onnxsmith
