#include "graph/message_tensors.h"

#include <memory>
#include <utility>

#include "support/text.h"

namespace onnxsmith {
namespace {

class TensorWalk {
 public:
  TensorWalk(const TensorMessageVisitor& visit, TensorHome home) : visit_(&visit), home_(home) {}

  void Walk(onnx::ModelProto& model) const {
    if (model.has_graph()) Walk(*model.mutable_graph());
    WalkAll(*model.mutable_functions());
    TensorWalk(*visit_, TensorHome::kHeader).WalkAll(*model.mutable_training_info());
  }

  void Walk(onnx::FunctionProto& function) const {
    WalkAll(*function.mutable_node());
    TensorWalk(*visit_, TensorHome::kHeader).WalkAll(*function.mutable_attribute_proto());
  }

 private:
  template <typename Message>
  void WalkAll(google::protobuf::RepeatedPtrField<Message>& messages) const {
    for (Message& message : messages) Walk(message);
  }

  void Walk(onnx::TrainingInfoProto& training) const {
    if (training.has_initialization()) Walk(*training.mutable_initialization());
    if (training.has_algorithm()) Walk(*training.mutable_algorithm());
  }

  void Walk(onnx::GraphProto& graph) const {
    WalkAll(*graph.mutable_initializer());
    WalkAll(*graph.mutable_sparse_initializer());
    WalkAll(*graph.mutable_node());
  }

  void Walk(onnx::NodeProto& node) const { WalkAll(*node.mutable_attribute()); }

  void Walk(onnx::AttributeProto& attribute) const {
    if (attribute.has_t()) Walk(*attribute.mutable_t());
    if (attribute.has_sparse_tensor()) Walk(*attribute.mutable_sparse_tensor());
    if (attribute.has_g()) Walk(*attribute.mutable_g());
    WalkAll(*attribute.mutable_tensors());
    WalkAll(*attribute.mutable_sparse_tensors());
    WalkAll(*attribute.mutable_graphs());
  }

  void Walk(onnx::SparseTensorProto& sparse) const {
    if (sparse.has_values()) Walk(*sparse.mutable_values());
    if (sparse.has_indices()) Walk(*sparse.mutable_indices());
  }

  void Walk(onnx::TensorProto& tensor) const { (*visit_)(tensor, home_); }

  const TensorMessageVisitor* visit_;
  TensorHome home_;
};

template <typename Header>
Header WalkedCopy(Header header, const std::function<void(onnx::TensorProto&)>& visit) {
  const TensorMessageVisitor anywhere = [&](onnx::TensorProto& tensor, TensorHome /*home*/) { visit(tensor); };
  TensorWalk(anywhere, TensorHome::kHeader).Walk(header);
  return header;
}

}  // namespace

void ForEachTensorMessage(onnx::ModelProto& model, const TensorMessageVisitor& visit) {
  TensorWalk(visit, TensorHome::kGraph).Walk(model);
}

void ForEachHeaderTensor(const Model& model, const std::function<void(const Tensor&)>& visit) {
  const auto lift = [&](onnx::TensorProto& proto) {
    if (!IsExternal(proto)) return visit(Tensor(std::move(proto)));
    const std::string location = LocationOf(proto);
    const DataFile file = {location, nullptr, Text("the data file ", Quoted(location), " is missing or too short")};
    visit(Tensor(std::move(proto), std::make_shared<const DataFile>(file)));
  };
  if (model.header().training_info_size() > 0) WalkedCopy(model.header(), lift);
  for (const Graph* function : model.functions()) {
    if (function->function_header().attribute_proto_size() > 0) WalkedCopy(function->function_header(), lift);
  }
}

void EditHeaderTensors(Model& model, const std::function<void(onnx::TensorProto&)>& edit) {
  if (model.header().training_info_size() > 0) model.SetHeader(WalkedCopy(model.header(), edit));
  for (Graph* function : model.functions()) {
    if (function->function_header().attribute_proto_size() == 0) continue;
    function->SetFunctionHeader(WalkedCopy(function->function_header(), edit));
  }
}

bool IsExternal(const onnx::TensorProto& tensor) { return tensor.data_location() == onnx::TensorProto::EXTERNAL; }

std::string LocationOf(const onnx::TensorProto& tensor) {
  for (const onnx::StringStringEntryProto& entry : tensor.external_data()) {
    if (entry.key() == "location") return entry.value();
  }
  return "";
}

}  // namespace onnxsmith
