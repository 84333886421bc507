#include "edits/common/ports.h"

#include <algorithm>

#include "edits/common/node_rules.h"
#include "edits/common/wiring.h"
#include "graph/types.h"

namespace onnxsmith {
namespace {

void RearrangeCall(Node& call, Side side, const std::vector<size_t>& kept) {
  std::vector<Value*> slots;
  slots.reserve(kept.size());
  for (const size_t index : kept) slots.push_back(side == Side::kInput ? call.input(index) : call.output(index));
  while (!slots.empty() && slots.back() == nullptr) slots.pop_back();
  if (side == Side::kInput) return call.SetInputs(slots);
  for (const Value* output : call.outputs()) {
    if (output != nullptr && std::find(slots.begin(), slots.end(), output) == slots.end()) RequireUnread(*output);
  }
  call.SetOutputs({});
  call.SetOutputs(slots);
}

// A port takes over the value's entry in value_info, with its doc string and metadata.
Port TakePort(Value& value, const onnx::TypeProto& type) {
  onnx::ValueInfoProto info = value.recorded_info() != nullptr ? *value.recorded_info() : onnx::ValueInfoProto();
  *info.mutable_type() = type;
  if (value.recorded_info() != nullptr) value.SetRecordedInfo(std::nullopt);
  AdmitElementType(value.graph().model(), ElementTypeOf(type));
  return {value, std::move(info)};
}

}  // namespace

size_t FindPort(const Graph& graph, Side side, std::string_view name) {
  const std::vector<Port>& ports = PortsOn(graph, side);
  for (size_t index = 0; index < ports.size(); ++index) {
    if (ports[index].value->name() == name) return index;
  }
  std::vector<std::string> names;
  names.reserve(ports.size());
  for (const Port& port : ports) names.push_back(port.value->name());
  const std::string suggestion = Suggestion(name, names);
  Refuse(Code::kNotFound, "There is no ", side == Side::kInput ? "input " : "output ", Quoted(name), " in ",
         Describe(graph), ".",
         suggestion.empty() && !names.empty() ? Text(" It has ", QuotedList(names), ".") : suggestion);
}

Graph& InterfaceScope(const Call& call) {
  Graph& graph = call.ScopeOrMain();
  if (graph.owner() != nullptr) {
    Refuse(Code::kUnsupported, "The inputs and outputs of ", Describe(graph), " are dictated by its operator. Replace ",
           "that node, or use connectOutput.");
  }
  return graph;
}

Parameter InterfaceScopeParameter() {
  return Optional("scope", Kind::kScope, "A function whose interface to edit, with its calls; by default the model.");
}

void RearrangePorts(Graph& graph, Side side, const std::vector<size_t>& kept) {
  KeepPorts(graph, side, kept);
  if (!graph.is_function()) return;
  for (Node* call : CallsOf(graph)) RearrangeCall(*call, side, kept);
}

void RemoveFromOutputs(Graph& graph, const Value& value) {
  for (size_t index = graph.outputs().size(); value.is_output() && index-- > 0;) {
    if (graph.outputs()[index].value == &value) graph.RemoveOutput(index);
  }
}

size_t UnlistInitializers(Graph& graph) {
  return RemoveInputsIf(graph, [](const Value& input) { return input.is_initializer(); });
}

std::vector<Parameter> PortTypeParameters() {
  return {
      Optional("dtype", Kind::kElementType, "Its element type; by default inferred."),
      Optional("shape", Kind::kDims, "Its shape, in sizes and symbols; by default inferred."),
  };
}

onnx::TypeProto WithGivenType(const Call& call, onnx::TypeProto known) {
  if (call.Has("shape")) {
    const onnx::TypeProto given = TensorTypeFromDims(kUndefined, call.Argument("shape"));
    *known.mutable_tensor_type()->mutable_shape() = given.tensor_type().shape();
  }
  if (call.Has("dtype")) known.mutable_tensor_type()->set_elem_type(call.Type("dtype"));
  return known;
}

onnx::TypeProto RequirePortType(const Value& value, onnx::TypeProto type) {
  const bool is_tensor = type.has_tensor_type() || type.value_case() == onnx::TypeProto::VALUE_NOT_SET;
  const bool lacks_type = is_tensor && ElementTypeOf(type) == kUndefined;
  const bool lacks_rank = is_tensor && !type.tensor_type().has_shape();
  if (!lacks_type && !lacks_rank) return type;
  Refuse(Code::kBadArgument, "The ", lacks_type ? "type" : "rank", " of ", Quoted(value.name()),
         " cannot be inferred, ", "and a model's inputs and outputs need one. Give addInput or addOutput its ",
         !lacks_rank  ? "'dtype'"
         : lacks_type ? "'dtype' and 'shape'"
                      : "'shape'",
         ".");
}

void AddModelInput(Call& call, Value& value, const onnx::TypeProto& type) {
  Graph& main = call.model().graph();
  size_t index = main.inputs().size();
  while (index > 0 && main.inputs()[index - 1].value->is_initializer()) --index;
  main.InsertInput(index, TakePort(value, type));
  call.Note("Added the input ", Quoted(value.name()), " (", TypeText(type), ").");
}

void AddModelOutput(Call& call, Value& value, const onnx::TypeProto& type) {
  Graph& main = call.model().graph();
  main.InsertOutput(main.outputs().size(), TakePort(value, type));
  call.Note("Added the output ", Quoted(value.name()), " (", TypeText(type), ").");
}

}  // namespace onnxsmith
