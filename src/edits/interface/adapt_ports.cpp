// After: an input or output of the model has another element type or layout and the same name. A Cast or a Transpose
// converts between it and the graph, which is otherwise as it was.
// Refused: a port that is no tensor, has an initializer, or is both an input and an output.
#include <functional>

#include "analysis/shapes.h"
#include "edits/common/layouts.h"
#include "edits/common/node_builder.h"
#include "edits/common/node_rules.h"
#include "edits/common/ports.h"
#include "edits/common/wiring.h"
#include "graph/rewiring.h"
#include "graph/types.h"
#include "operation/alias.h"

namespace onnxsmith {
namespace {

using PortConverter = std::function<Value&(NodeBuilder& builder, Value& from)>;

size_t AdaptablePort(Call& call, Side side, const std::string& name) {
  const Graph& main = call.model().graph();
  const size_t index = FindPort(main, side, name);
  const Value& value = *PortsOn(main, side)[index].value;
  if (side == Side::kInput && value.is_initializer()) {
    Refuse(Code::kUnsupported, "The input ", Quoted(value.name()), " has an initializer. Use convertConstant.");
  }
  if (value.is_input() && value.is_output()) {
    Refuse(Code::kUnsupported, Quoted(value.name()), " is both an input and an output, so it can have only one type.");
  }
  return index;
}

onnx::TypeProto PortTensorType(Call& call, Side side, size_t index) {
  // An earlier step of a recipe may have changed what the output carries.
  if (side == Side::kOutput) RefreshStaleShapes(call.model());
  const Port& port = PortsOn(call.model().graph(), side)[index];
  const bool declared = port.info->type().value_case() != onnx::TypeProto::VALUE_NOT_SET;
  onnx::TypeProto type = declared ? port.info->type() : Shapes(call.model()).TypeOf(*port.value);
  if (!type.has_tensor_type() || ElementTypeOf(type) == kUndefined) {
    Refuse(Code::kTypeMismatch, Quoted(port.value->name()), " is ", TypeText(type), ", not a tensor of known type.");
  }
  return type;
}

// The old value stays inside with its readers and recorded type, under a new name; a new one takes its port.
std::vector<Node*> Adapt(Call& call, Side side, size_t index, const onnx::TypeProto& type,
                         const PortConverter& convert) {
  Graph& main = call.model().graph();
  const Port port = PortsOn(main, side)[index];
  Value& inner = *port.value;
  const std::string name = inner.name();
  onnx::ValueInfoProto info = *port.info;
  *info.mutable_type() = type;
  inner.Rename(call.model().FreshValueName(name + "_inner"));
  NodeBuilder builder(main, side == Side::kInput ? main.first_node() : nullptr, name);
  if (side == Side::kInput) {
    Value& outer = ClaimName(main, name);
    main.SetInput(index, Port(outer, info));
    HandOver(convert(builder, outer), inner);
  } else {
    Value& outer = convert(builder, inner);
    outer.Rename(name);
    for (size_t other = index; other < main.outputs().size(); ++other) {
      if (main.outputs()[other].value == &inner) main.SetOutput(other, Port(outer, info));
    }
  }
  const Node& node = *builder.nodes().back();
  CheckAgainstSchema(node);
  call.Note("The ", side == Side::kInput ? "input " : "output ", Quoted(name), " is now ", TypeText(type), ", through ",
            Describe(node), ".");
  return builder.nodes();
}

// An input without a type needs no Cast, only the declaration. Gives whether it was one.
bool DeclareUntypedInput(Call& call, const std::string& name) {
  Graph& main = call.model().graph();
  const Port port = main.inputs()[FindPort(main, Side::kInput, name)];
  onnx::TypeProto type = port.info->type();
  const bool is_tensor = type.has_tensor_type() || type.value_case() == onnx::TypeProto::VALUE_NOT_SET;
  if (!is_tensor || ElementTypeOf(type) != kUndefined || port.value->is_initializer()) return false;
  type.mutable_tensor_type()->set_elem_type(call.Type("dtype"));
  AdmitElementType(call.model(), call.Type("dtype"));
  UpdateDeclaredTypes(*port.value, type);
  call.Note("Declared the input ", Quoted(port.value->name()), " as ", TypeText(type), ".");
  return true;
}

std::vector<Node*> SetPortType(Call& call, Side side, const std::string& name) {
  if (side == Side::kInput && DeclareUntypedInput(call, name)) return {};
  const size_t index = AdaptablePort(call, side, name);
  onnx::TypeProto type = PortTensorType(call, side, index);
  const ElementType inside = ElementTypeOf(type);
  const ElementType outside = call.Type("dtype");
  if (inside == outside) return {};
  const Graph& main = call.model().graph();
  const onnx::OpSchema& cast = *RequireSchema(main, "Cast", "");
  for (const ElementType end : {inside, outside}) {
    if (AllowsType(cast.outputs()[0], end)) continue;
    Refuse(Code::kUnsupported, "Cannot convert ", Quoted(name), ": at opset ", main.Opset(), " Cast does not handle ",
           NameOf(end), ".");
  }
  type.mutable_tensor_type()->set_elem_type(outside);
  AdmitElementType(call.model(), outside);
  return Adapt(call, side, index, type, [&](NodeBuilder& builder, Value& from) -> Value& {
    return builder.Cast(from, side == Side::kInput ? inside : outside);
  });
}

void SetPortTypes(Call& call, Side side) {
  std::vector<Node*> casts;
  for (const std::string& name : call.Strings("names")) {
    for (Node* cast : SetPortType(call, side, name)) casts.push_back(cast);
  }
  ReportNodes(call.result(), casts);
}

// With only `to`, the channels are taken to be at the other end: NHWC comes from NCHW, and NCDHW from NDHWC.
std::string PresentLayout(const Call& call) {
  if (call.Has("from")) return call.String("from");
  const std::string to = Lowercase(Trim(call.String("to")));
  if (to.size() > 2 && to.starts_with("nc")) return Text('n', to.substr(2), 'c');
  if (to.size() > 2 && to.starts_with('n') && to.ends_with('c')) return "nc" + to.substr(1, to.size() - 2);
  Refuse(Code::kBadArgument, "Give 'from' too: the layout that ", Quoted(call.String("name")), " has now.");
}

void SetPortLayout(Call& call, Side side) {
  const size_t index = AdaptablePort(call, side, call.String("name"));
  onnx::TypeProto type = PortTensorType(call, side, index);
  const std::vector<int64_t> outward = LayoutPermutation(PresentLayout(call), call.String("to"));
  if (type.tensor_type().has_shape()) {
    const onnx::TensorShapeProto old = type.tensor_type().shape();
    if (static_cast<size_t>(old.dim_size()) != outward.size()) {
      Refuse(Code::kShapeMismatch, Quoted(call.String("name")), " is ", TypeText(type), ", but the layout has ",
             outward.size(), " axes.");
    }
    onnx::TensorShapeProto& shape = *type.mutable_tensor_type()->mutable_shape();
    for (int axis = 0; axis < old.dim_size(); ++axis)
      *shape.mutable_dim(axis) = old.dim(static_cast<int>(outward[axis]));
  }
  ReportNodes(call.result(), {});
  if (std::is_sorted(outward.begin(), outward.end())) return;
  const auto transpose = [&](NodeBuilder& builder, Value& from) -> Value& {
    return builder.Transpose(from, side == Side::kInput ? InversePermutation(outward) : outward);
  };
  ReportNodes(call.result(), Adapt(call, side, index, type, transpose));
}

std::vector<Parameter> PortLayoutParameters(std::string_view name_help) {
  return {
      Required("name", Kind::kValue, name_help),
      Required("to", Kind::kString, "Its new layout, a letter for each axis, such as NHWC."),
      Optional("from", Kind::kString, "Its layout now; by default the same with the channels at the other end."),
  };
}

const Registration kSetInputType({
    .name = "setInputType",
    .group = "Inputs and outputs",
    .help = "Takes inputs in another element type, through a Cast.",
    .parameters = {AlsoNamed("name", Required("names", Kind::kValues, "The inputs.")),
                   Required("dtype", Kind::kElementType, "The type to feed.")},
    .run = [](Call& call) { SetPortTypes(call, Side::kInput); },
    .result = "NewNodes",
    .details = "Values are cast, not scaled: 255 as uint8 becomes 255.0. An input that has no type is only declared.",
});

const Registration kSetOutputType({
    .name = "setOutputType",
    .group = "Inputs and outputs",
    .help = "Gives outputs in another element type, through a Cast.",
    .parameters = {AlsoNamed("name", Required("names", Kind::kValues, "The outputs.")),
                   Required("dtype", Kind::kElementType, "The type to give.")},
    .run = [](Call& call) { SetPortTypes(call, Side::kOutput); },
    .result = "NewNodes",
});

const Registration kSetInputLayout({
    .name = "setInputLayout",
    .group = "Inputs and outputs",
    .help = "Takes an input in another layout, such as NHWC, through a Transpose.",
    .parameters = PortLayoutParameters("The input."),
    .run = [](Call& call) { SetPortLayout(call, Side::kInput); },
    .result = "NewNodes",
});

const Registration kSetOutputLayout({
    .name = "setOutputLayout",
    .group = "Inputs and outputs",
    .help = "Gives an output in another layout, such as NHWC, through a Transpose.",
    .parameters = PortLayoutParameters("The output."),
    .run = [](Call& call) { SetPortLayout(call, Side::kOutput); },
    .result = "NewNodes",
});

}  // namespace
}  // namespace onnxsmith
