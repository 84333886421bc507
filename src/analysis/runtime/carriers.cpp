#include "analysis/runtime/carriers.h"

#include <onnx/defs/parser.h>

#include "analysis/basics.h"
#include "graph/constants.h"
#include "graph/proto_import.h"
#include "graph/types.h"
#include "support/error.h"

namespace onnxsmith {
namespace {

constexpr const char* kJoinItemsBody = R"(
join_items (int64 item__index, bool item__go, float[?] item__joined, int64[?] item__dims)
    => (bool item__go_on, float[?] item__joined_next, int64[?] item__dims_next) {
  item__tensor = SequenceAt(sequence, item__index)
  item__end = Constant<value = int64[1] {-1}>()
  item__flat = Reshape(item__tensor, item__end)
  item__shape = Shape(item__tensor)
  item__go_on = Identity(item__go)
  item__joined_next = Concat<axis = 0>(item__joined, item__flat)
  item__dims_next = Concat<axis = 0>(item__dims, item__shape, item__end)
})";

Node* VectorizerReading(const Value& value) {
  Node* reader = value.SoleConsumer();
  return reader != nullptr && reader->op_type() == "DictVectorizer" ? reader : nullptr;
}

Node* ZipMapMaking(const Value& value) {
  Node* maker = value.producer();
  // Converters rename an output with an Identity or two.
  for (int step = 0; step < 4 && maker != nullptr && maker->Is("Identity") && maker->input(0) != nullptr; ++step) {
    maker = maker->input(0)->producer();
  }
  return maker != nullptr && maker->op_type() == "ZipMap" && maker->input(0) != nullptr ? maker : nullptr;
}

Value& AppendCast(Value& value, ElementType type, Node* before) {
  NewNode cast{.op_type = "Cast", .inputs = {&value}, .attributes = {IntAttribute("to", type)}};
  return *value.graph().AddNode(std::move(cast), before).output();
}

CarriedOutput JoinItems(Value& sequence, ElementType type) {
  onnx::AttributeProto body;
  body.set_name("body");
  body.set_type(onnx::AttributeProto::GRAPH);
  onnx::GraphProto& steps = *body.mutable_g();
  const auto status = onnx::OnnxParser::Parse(steps, kJoinItemsBody);
  if (!status.IsOK()) Refuse(Code::kInternal, status.ErrorMessage());
  steps.mutable_node(0)->set_input(0, sequence.name());
  steps.mutable_input(2)->mutable_type()->mutable_tensor_type()->set_elem_type(type);
  steps.mutable_output(1)->mutable_type()->mutable_tensor_type()->set_elem_type(type);

  Graph& graph = sequence.graph();
  Value& no_elements = AddConstant(graph, "no_elements", ZeroTensor(type, {0}));
  Value& no_dims = AddConstant(graph, "no_dims", Tensor::Int64List({}));
  Value* length = graph.AddNode({.op_type = "SequenceLength", .inputs = {&sequence}}, nullptr).output();
  Node& loop = graph.AddNode(
      {.op_type = "Loop", .inputs = {length, nullptr, &no_elements, &no_dims}, .output_count = 2}, nullptr);
  loop.SetAttribute(ImportAttribute(loop, std::move(body), ReadHeldTensor));
  return {loop.output(0), loop.output(1)};
}

// float32 for bfloat16 and the narrower floats, 8-bit integers for narrower ones, and otherwise the type itself.
ElementType CarrierOf(ElementType type) {
  const ElementTraits& traits = TraitsOf(type);
  if (IsFloat(type) && (traits.bits < 16 || type == kBfloat16)) return kFloat32;
  if (IsInteger(type) && traits.bits < 8) return traits.kind == ElementClass::kSigned ? kInt8 : kUint8;
  return type;
}

}  // namespace

onnx::TypeProto CarriedInputType(const Port& input) {
  const onnx::TypeProto& declared = input.info->type();
  if (declared.has_map_type() && VectorizerReading(*input.value) != nullptr) {
    const auto features = static_cast<int64_t>(KeysOf(*input.value).size());
    return TensorType(ElementTypeOf(declared.map_type().value_type()), {1, features});
  }
  onnx::TypeProto type = declared.has_optional_type() ? declared.optional_type().elem_type() : declared;
  if (type.has_tensor_type()) type.mutable_tensor_type()->set_elem_type(CarrierOf(ElementTypeOf(type)));
  return type;
}

void CarryInputs(Model& model) {
  Graph& graph = model.graph();
  for (size_t index = 0; index < graph.inputs().size(); ++index) {
    const Port port = graph.inputs()[index];
    Value& input = *port.value;
    const ElementType declared = ElementTypeOf(port.info->type());
    Node* vectorizer = VectorizerReading(input);
    if (vectorizer == nullptr && CarrierOf(declared) == declared) continue;
    if (input.is_initializer()) {
      if (model.ir_version() >= 4) graph.RemoveInput(index--);
      continue;
    }
    graph.SetInput(index, Port(input, CarriedInputType(port)));
    input.SetRecordedInfo(std::nullopt);
    if (vectorizer != nullptr) {
      Node& copy = graph.AddNode({.op_type = "Identity", .inputs = {&input}}, vectorizer);
      copy.SetOutput(0, vectorizer->output());
      vectorizer->Remove();
      if (graph.Opset() == 0) model.SetOpset("", 7);
    } else {
      Value& narrow = AppendCast(input, declared, graph.first_node());
      input.RedirectUses(narrow);
      narrow.producer()->SetInput(0, &input);
    }
  }
}

Json RuntimeDims(const onnx::TypeProto& type) {
  Json dims = DimsToJson(type);
  for (Json& dim : dims) {
    if (dim.is_number() && dim.get<int64_t>() < 0) dim = nullptr;
  }
  return dims;
}

std::vector<std::string> KeysOf(const Value& value) {
  const Node* node = value.is_input() ? VectorizerReading(value) : ZipMapMaking(value);
  std::vector<std::string> keys;
  if (node == nullptr) return keys;
  // Both operators have no attributes but their two lists of keys.
  for (const Attribute& attribute : node->attributes()) {
    for (const std::string& key : attribute.proto.strings()) keys.push_back(key);
    for (const int64_t key : attribute.proto.ints()) keys.push_back(Text(key));
  }
  return keys;
}

CarriedOutput CarryOutput(Value& value, const onnx::TypeProto& type) {
  if (const Node* zip = ZipMapMaking(value)) return {zip->input(0)};
  CarriedOutput carried{&value};
  ElementType elements = ElementTypeOf(type);
  if (type.has_sequence_type() || type.has_map_type()) {
    elements = ElementTypeOf(type.sequence_type().elem_type());
    if (elements == kUndefined) {
      Refuse(Code::kUnsupported, Quoted(value.name()), " is a ", TypeText(type),
             ", which ONNX Runtime cannot return to JavaScript.");
    }
    carried = JoinItems(value, elements);
  }
  if (CarrierOf(elements) != elements) carried.elements = &AppendCast(*carried.elements, CarrierOf(elements), nullptr);
  return carried;
}

}  // namespace onnxsmith
