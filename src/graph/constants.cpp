#include "graph/constants.h"

#include <utility>

#include "graph/port_lists.h"
#include "graph/rewiring.h"
#include "graph/types.h"
#include "support/error.h"

namespace onnxsmith {
namespace {

std::optional<Tensor> ConstantAttributeTensor(const Attribute& attribute) {
  const onnx::AttributeProto& proto = attribute.proto;
  const std::string& name = attribute.name();
  if (attribute.is_reference()) return std::nullopt;
  if (name == "value" && !attribute.tensors.empty()) return attribute.tensors[0];
  if (name == "sparse_value" && !attribute.sparse_tensors.empty()) return attribute.sparse_tensors[0].Dense();
  if (name == "value_float") return Tensor::Scalar(kFloat32, proto.f());
  if (name == "value_int") return Tensor::FromInts(kInt64, {}, Shape{proto.i()});
  if (name == "value_ints") return Tensor::Int64List(Shape(proto.ints().begin(), proto.ints().end()));
  if (name == "value_string") return Tensor::FromStrings({}, std::span(&proto.s(), 1));
  if (name == "value_floats") {
    return Tensor::FromDoubles(kFloat32, {proto.floats_size()},
                               std::vector<double>(proto.floats().begin(), proto.floats().end()));
  }
  if (name == "value_strings") {
    return Tensor::FromStrings({proto.strings_size()},
                               std::vector<std::string>(proto.strings().begin(), proto.strings().end()));
  }
  return std::nullopt;
}

// Below IR 4 an initializer must be an input too, which a subgraph's cannot be.
bool ListsInitializersAsInputs(const Graph& graph) { return graph.model().ir_version() < 4; }

void AdmitTensor(Model& model, const Tensor& tensor) {
  // The dense form of an unreadable sparse tensor has neither data nor a reference to any, so it could not be saved.
  if (tensor.data_file() != nullptr && tensor.header().external_data().empty()) tensor.Data();
  const ElementType type = tensor.type();
  if (model.ir_version() < MinimumIrVersion(type) && MinimumIrVersion(type) > 1)
    model.SetIrVersion(MinimumIrVersion(type));
}

}  // namespace

std::optional<Tensor> ConstantOf(const Value* value) {
  if (value == nullptr) return std::nullopt;
  // A subgraph's caller always feeds its inputs, but for the initializers that IR 3 lists there.
  if (value->is_input() && !value->graph().is_main() && !ListsInitializersAsInputs(value->graph())) return std::nullopt;
  if (value->initializer()) return value->initializer();
  if (value->sparse_initializer()) return value->sparse_initializer()->Dense();
  const Node* producer = value->producer();
  if (producer == nullptr || !producer->Is("Constant") || producer->attributes().size() != 1) return std::nullopt;
  return ConstantAttributeTensor(producer->attributes()[0]);
}

std::optional<std::vector<int64_t>> ConstantInts(const Value* value) {
  constexpr uint64_t kMostElements = 65536;
  const std::optional<Tensor> tensor = ConstantOf(value);
  if (!tensor || !IsInteger(tensor->type()) || tensor->element_count() > kMostElements || !tensor->readable())
    return std::nullopt;
  return tensor->Ints();
}

Value& AddConstant(Graph& graph, std::string_view stem, Tensor tensor) {
  Graph& home = ListsInitializersAsInputs(graph) ? graph.Root() : graph;
  Value& value = home.NewValue(stem);
  DefineAsConstant(value, std::move(tensor));
  return value;
}

void DefineAsConstant(Value& value, Tensor tensor) {
  Graph& graph = value.graph();
  AdmitTensor(graph.model(), tensor);
  Node* producer = value.producer();
  const size_t slot = value.output_index();
  if (graph.Root().is_function() || (!graph.is_main() && ListsInitializersAsInputs(graph))) {
    NewNode constant = {
        .op_type = "Constant", .attributes = {TensorAttribute("value", std::move(tensor))}, .output_count = 0};
    graph.AddNode(std::move(constant), graph.first_node()).SetOutput(0, &value);
    return;
  }
  if (ListsInitializersAsInputs(graph) && !value.is_input())
    graph.InsertInput(graph.inputs().size(), Port(value, TypeOfTensor(tensor)));
  value.SetInitializer(std::move(tensor));
  if (producer != nullptr) producer->SetOutput(slot, nullptr);
}

void ReplaceConstant(Value& value, const Tensor& tensor) {
  const std::optional<Tensor> old = ConstantOf(&value);
  if (!old && !value.is_initializer())
    Refuse(Code::kBadArgument, "The value ", Quoted(value.name()), " is not a constant.");
  AdmitTensor(value.graph().model(), tensor);
  const Tensor replacement = old ? tensor.Replacing(*old) : tensor;
  const bool was_sparse = value.sparse_initializer() != nullptr;
  if (value.is_initializer()) {
    value.SetInitializer(replacement);
  } else {
    Node& node = *value.producer();
    Attribute attribute = node.attributes()[0];
    if (attribute.name() == "value") {
      attribute.tensors[0] = replacement;
    } else {
      node.RemoveAttribute(attribute.name());
      attribute = TensorAttribute("value", replacement);
    }
    node.SetAttribute(std::move(attribute));
  }
  if (!old || was_sparse || old->type() != tensor.type() || old->shape() != tensor.shape()) {
    UpdateDeclaredTypes(value, TypeOfTensor(tensor));
  }
}

void SetConstantInput(Node& node, size_t index, const Tensor& tensor) {
  Value* value = node.input(index);
  const std::optional<Tensor> old = ConstantOf(value);
  if (old && value->SoleConsumer() == &node) return ReplaceConstant(*value, tensor);
  const std::string stem = value != nullptr ? value->name() : Text(node.op_type(), "_input_", index);
  node.SetInput(index, &AddConstant(node.graph(), stem, old ? tensor.Replacing(*old) : tensor));
}

void RemoveConstant(Value& value) {
  if (value.producer() != nullptr) return value.producer()->Remove();
  Graph& graph = value.graph();
  // A subgraph's real inputs are positional and must stay.
  const bool drops_input = graph.is_main() || ListsInitializersAsInputs(graph);
  while (drops_input && value.is_input()) graph.RemoveInput(PlaceOfInput(value));
  value.SetInitializer(std::nullopt);
}

}  // namespace onnxsmith
