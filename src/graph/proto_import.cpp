#include "graph/proto_import.h"

#include <unordered_map>
#include <utility>

#include "support/error.h"
#include "support/limits.h"
#include "support/progress.h"

namespace onnxsmith {
namespace {

// Unlike Clear, this frees the elements, and leaves them at their addresses.
template <typename Element>
google::protobuf::RepeatedPtrField<Element> TakeField(google::protobuf::RepeatedPtrField<Element>* field) {
  google::protobuf::RepeatedPtrField<Element> taken;
  taken.Swap(field);
  return taken;
}

}  // namespace

class Importer {
 public:
  Importer(Model& model, const TensorReader& read) : model_(&model), read_(&read) {}

  void Replace(onnx::ModelProto proto) {
    Model::Content other;
    std::swap(model_->content_, other);
    try {
      model_->journal().WithoutRecording([&] { FillModel(proto); });
    } catch (...) {
      std::swap(model_->content_, other);
      throw;
    }
    std::swap(model_->content_, other);
    model_->touched_values_.clear();
    const std::vector<Value*> stale = model_->stale_values();
    model_->journal().Assign(model_->content_, std::move(other));
    for (const Value* old : stale) {
      for (Value* value : model_->ValuesNamed(old->name())) value->MarkStale();
    }
    model_->SetHeader(std::move(proto));
  }

  Node& AddNode(Graph& graph, onnx::NodeProto& proto, Node* before) {
    if (++node_count_ > limits::kNodes) Refuse(Code::kLimit, "The model has more than ", limits::kNodes, " nodes.");
    if (node_count_ % 16384 == 0) ReportProgress("Linking nodes", static_cast<double>(node_count_), 0);
    const auto inputs = TakeField(proto.mutable_input());
    const auto outputs = TakeField(proto.mutable_output());
    auto attributes = TakeField(proto.mutable_attribute());
    Node& node = model_->MakeNode(graph, std::move(proto), before);
    std::vector<Value*> values;
    for (const std::string& name : inputs) values.push_back(name.empty() ? nullptr : &Read(graph, name));
    node.SetInputs(values);
    node.attributes_.reserve(attributes.size());
    for (onnx::AttributeProto& attribute : attributes) node.AppendAttribute(LiftAttribute(node, attribute));
    if (const auto unread = superseded_.extract(&proto)) {
      node.SetOutput(0, unread.mapped());
      return node;
    }
    for (int index = 0; index < outputs.size(); ++index) {
      node.SetOutput(index, outputs[index].empty() ? nullptr : &Undefined(graph, outputs[index]));
    }
    return node;
  }

  Attribute LiftAttribute(Node& owner, onnx::AttributeProto& proto) {
    Attribute attribute;
    if (proto.has_t()) attribute.tensors.push_back(LiftTensor(*proto.mutable_t()));
    for (onnx::TensorProto& tensor : *proto.mutable_tensors()) attribute.tensors.push_back(LiftTensor(tensor));
    if (proto.has_sparse_tensor()) attribute.sparse_tensors.push_back(LiftSparse(*proto.mutable_sparse_tensor()));
    for (onnx::SparseTensorProto& sparse : *proto.mutable_sparse_tensors())
      attribute.sparse_tensors.push_back(LiftSparse(sparse));
    if (proto.has_g()) attribute.graphs.push_back(&LiftGraph(&owner, *proto.mutable_g()));
    for (onnx::GraphProto& graph : *proto.mutable_graphs()) attribute.graphs.push_back(&LiftGraph(&owner, graph));
    attribute.proto.Swap(&proto);
    return attribute;
  }

 private:
  void FillModel(onnx::ModelProto& proto) {
    model_->content_.main = &LiftGraph(nullptr, *proto.mutable_graph());
    proto.clear_graph();
    for (onnx::FunctionProto& function : TakeField(proto.mutable_functions())) {
      model_->content_.functions.push_back(&LiftFunction(function));
    }
  }

  Tensor LiftTensor(onnx::TensorProto& proto) {
    Tensor tensor = (*read_)(proto);
    onnx::TensorProto().Swap(&proto);
    return tensor;
  }

  SparseTensor LiftSparse(onnx::SparseTensorProto& proto) {
    Tensor values = proto.has_values() ? LiftTensor(*proto.mutable_values()) : Tensor(onnx::TensorProto());
    Tensor indices = proto.has_indices() ? LiftTensor(*proto.mutable_indices()) : Tensor(onnx::TensorProto());
    return {proto, std::move(values), std::move(indices)};
  }

  Graph& LiftGraph(Node* owner, onnx::GraphProto& proto) {
    Graph& graph = model_->MakeGraph(owner);
    int depth = 0;
    for (const Graph* scope = graph.parent(); scope != nullptr; scope = scope->parent()) ++depth;
    if (depth > limits::kSubgraphDepth)
      Refuse(Code::kLimit, "Subgraphs nest more than ", limits::kSubgraphDepth, " deep.");

    for (onnx::ValueInfoProto& info : TakeField(proto.mutable_input())) {
      Value& value = Input(graph, info.name());
      graph.InsertInput(graph.inputs().size(), Port(value, std::move(info)));
    }
    for (onnx::TensorProto& tensor : TakeField(proto.mutable_initializer())) {
      Value& value = WithoutInitializer(graph, tensor.name());
      value.SetInitializer(LiftTensor(tensor));
    }
    for (onnx::SparseTensorProto& sparse : TakeField(proto.mutable_sparse_initializer())) {
      Value& value = WithoutInitializer(graph, sparse.values().name());
      value.SetSparseInitializer(std::make_shared<const SparseTensor>(LiftSparse(sparse)));
    }
    AddNodes(graph, TakeField(proto.mutable_node()));
    for (onnx::ValueInfoProto& info : TakeField(proto.mutable_output())) {
      Value& value = Read(graph, info.name());
      graph.InsertOutput(graph.outputs().size(), Port(value, std::move(info)));
    }
    AddInfos(graph, TakeField(proto.mutable_value_info()));
    graph.header_.Swap(&proto);
    return graph;
  }

  Graph& LiftFunction(onnx::FunctionProto& proto) {
    Graph& graph = model_->MakeGraph(nullptr);
    graph.function_ = std::make_unique<onnx::FunctionProto>();
    for (const std::string& name : TakeField(proto.mutable_input()))
      graph.InsertInput(graph.inputs().size(), Port(Input(graph, name)));
    AddNodes(graph, TakeField(proto.mutable_node()));
    for (const std::string& name : TakeField(proto.mutable_output()))
      graph.InsertOutput(graph.outputs().size(), Port(Read(graph, name)));
    AddInfos(graph, TakeField(proto.mutable_value_info()));
    graph.function_->Swap(&proto);
    return graph;
  }

  void AddNodes(Graph& graph, google::protobuf::RepeatedPtrField<onnx::NodeProto> nodes) {
    // Declared first, since in an unsorted graph a reader comes before the producer.
    std::unordered_map<Value*, const onnx::NodeProto*> constants;
    for (const onnx::NodeProto& node : nodes) {
      const bool is_constant = node.op_type() == "Constant" && node.output_size() == 1;
      for (const std::string& name : node.output()) {
        Value* known = model_->FindIn(graph, name);
        // ONNX Runtime accepts Constants that share a name, and gives every reader the last.
        const bool supersedes = is_constant && constants.contains(known);
        if (name.empty() || (known != nullptr && !supersedes)) continue;
        if (supersedes) superseded_[constants[known]] = known;
        Value& value = model_->MakeValue(graph, name);
        if (is_constant) constants[&value] = &node;
      }
    }
    for (onnx::NodeProto& node : nodes) AddNode(graph, node, nullptr);
  }

  // The graph is new, so nothing here needs undoing.
  void AddInfos(Graph& graph, google::protobuf::RepeatedPtrField<onnx::ValueInfoProto> infos) {
    for (onnx::ValueInfoProto& info : infos) {
      Value* value = graph.Resolve(info.name());
      const uint64_t position = model_->next_position_++;
      if (value != nullptr && &value->graph() == &graph && value->is_defined() && value->recorded_info() == nullptr) {
        value->recorded_ = {std::make_shared<const onnx::ValueInfoProto>(std::move(info)), position};
      } else {
        graph.stray_infos_.push_back({value, std::move(info), position});
      }
    }
  }

  Value& Input(Graph& graph, const std::string& name) {
    Value* value = model_->FindIn(graph, name);
    return value != nullptr ? *value : model_->MakeValue(graph, name);
  }

  Value& WithoutInitializer(Graph& graph, const std::string& name) {
    Value* value = model_->FindIn(graph, name);
    return value != nullptr && !value->is_initializer() ? *value : model_->MakeValue(graph, name);
  }

  Value& Undefined(Graph& graph, const std::string& name) {
    Value* value = model_->FindIn(graph, name);
    return value != nullptr && !value->is_defined() ? *value : model_->MakeValue(graph, name);
  }

  Value& Read(Graph& graph, const std::string& name) {
    Value* value = graph.Resolve(name);
    return value != nullptr ? *value : model_->MakeValue(graph, name);
  }

  Model* model_;
  const TensorReader* read_;
  uint64_t node_count_ = 0;
  std::unordered_map<const onnx::NodeProto*, Value*> superseded_;
};

Tensor ReadHeldTensor(onnx::TensorProto& proto) {
  if (proto.raw_data().size() <= kSmallTensorBytes) return Tensor(std::move(proto));
  // Out of the message, so that copying the header stays cheap.
  SourcePtr bytes = MemorySource(std::move(*proto.mutable_raw_data()));
  proto.clear_raw_data();
  return {std::move(proto), Tensor::Stored{onnx::TensorProto::kRawDataFieldNumber, WholeOf(std::move(bytes))}};
}

std::unique_ptr<Model> ImportModel(onnx::ModelProto proto, const TensorReader& read) {
  auto model = std::make_unique<Model>();
  ReplaceModel(*model, std::move(proto), read);
  return model;
}

void ReplaceModel(Model& model, onnx::ModelProto proto, const TensorReader& read) {
  Importer(model, read).Replace(std::move(proto));
}

Node& ImportNode(Graph& graph, onnx::NodeProto proto, Node* before, const TensorReader& read) {
  return Importer(graph.model(), read).AddNode(graph, proto, before);
}

Attribute ImportAttribute(Node& owner, onnx::AttributeProto proto, const TensorReader& read) {
  return Importer(owner.model(), read).LiftAttribute(owner, proto);
}

}  // namespace onnxsmith
