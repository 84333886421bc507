#include "analysis/runtime/float16_rounding.h"

#include <algorithm>

#include "graph/constants.h"
#include "graph/types.h"
#include "operators/traits.h"

namespace onnxsmith {
namespace {

bool NamesFloat16(const Attribute& attribute) {
  const std::string& name = attribute.name();
  return (name == "to" || name.ends_with("dtype") || name == "output_datatype") && attribute.proto.i() == kFloat16;
}

bool MakesFloat16(const Node& node) {
  return !node.Is("Constant") && std::ranges::any_of(node.attributes(), [](const Attribute& attribute) {
    return NamesFloat16(attribute) || (!attribute.tensors.empty() && attribute.tensors.front().type() == kFloat16);
  });
}

// A function that is called with two types, or an operator that inference does not know, leaves the type open.
bool MayBeFloat16(const Value& value, Shapes& shapes) {
  const onnx::TypeProto type = shapes.TypeOf(value);
  if (type.has_tensor_type()) return ElementTypeOf(type) == kFloat16 || ElementTypeOf(type) == kUndefined;
  if (type.value_case() != onnx::TypeProto::VALUE_NOT_SET) return false;
  // Before opset 14, Identity takes nothing but tensors.
  const Operator* row = OperatorOf(*value.producer());
  return value.graph().Opset() >= 14 || (row != nullptr && row->family < Family::kControl);
}

}  // namespace

std::string_view Float16Use(const Model& model) {
  const auto is_float16 = [](const Port& port) {
    return !port.value->is_initializer() && ElementTypeOf(port.info->type()) == kFloat16;
  };
  if (std::ranges::any_of(model.graph().inputs(), is_float16)) return "computed";
  bool stored = false;
  for (const Node* node : model.AllNodes()) {
    if (MakesFloat16(*node)) return "computed";
    for (const Value* input : node->inputs()) {
      const std::optional<Tensor> constant = ConstantOf(input);
      if (!constant || constant->type() != kFloat16) continue;
      if (!node->Is("Cast")) return "computed";
      stored = true;
    }
  }
  return stored ? "stored" : "none";
}

std::vector<Value*> ValuesToRound(const Model& model, Shapes& shapes) {
  std::vector<Value*> values;
  for (const Node* node : model.AllNodes()) {
    const bool copies = node->Is("Constant") || HasTrait(*node, trait::kMoves | trait::kReshapes);
    if (copies || node->graph().Opset() == 0) continue;
    for (Value* value : node->outputs()) {
      if (value != nullptr && value->is_read() && MayBeFloat16(*value, shapes)) values.push_back(value);
    }
  }
  return values;
}

void ForceRounding(Value& value) {
  Node* maker = value.producer();
  if (maker == nullptr || maker->removed()) return;
  Graph& graph = value.graph();
  Node* following = maker->next();
  Value& exact = graph.NewValue("unrounded");
  maker->SetOutput(value.output_index(), &exact);
  Value* held = graph.AddNode({.op_type = "Identity", .inputs = {&exact}}, following).output();
  graph.AddNode({.op_type = "Identity", .inputs = {held}}, following).SetOutput(0, &value);
}

}  // namespace onnxsmith
