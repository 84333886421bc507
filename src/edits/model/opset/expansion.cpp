// Before: an operator that the target opset lacks, such as Gelu. After: the older operators that ONNX defines it by.
#include <onnx/defs/parser.h>

#include <stdexcept>

#include "edits/common/call_expansion.h"
#include "edits/model/opset/conversion.h"
#include "graph/rewiring.h"
#include "graph/schemas.h"
#include "graph/types.h"

namespace onnxsmith::opset {
namespace {

// ONNX's own body flattens the input and computes every shape; runtimes recognise and fuse this one.
std::optional<onnx::FunctionProto> PlainLayerNormBody(const Node& node, Shapes& shapes) {
  if (!node.Is("LayerNormalization") || node.outputs().size() != 1 || node.input(0) == nullptr ||
      node.HasAttributeReference() || shapes.ElementTypeOf(*node.input(0)) != kFloat32) {
    return std::nullopt;
  }
  int64_t axis = node.Int("axis", -1);
  if (const auto dims = shapes.DimsOf(*node.input(0)); dims && axis >= 0) axis -= std::ssize(*dims);
  if (axis >= 0 || axis < -8) return std::nullopt;
  Ints axes;
  for (; axis < 0; ++axis) axes.push_back(axis);
  const bool as_input = node.graph().Opset() >= 18;
  const auto mean = [&](const char* of) {
    return as_input ? Text("ReduceMean(", of, ", axes)\n")
                    : Text("ReduceMean<axes = ", ListText(axes), ">(", of, ")\n");
  };
  const std::string text = Text(
      "LayerNormalization <epsilon> (x, scale, bias) => (y) {\n",
      as_input ? Text("axes = Constant<value_ints = ", ListText(axes), ">()\n") : "", "mean = ", mean("x"),
      "centred = Sub(x, mean)\n two = Constant<value = float {2.0}>()\n square = Pow(centred, two)\n variance = ",
      mean("square"), "epsilon = Constant<value_float: float = @epsilon>()\n padded = Add(variance, epsilon)\n",
      "deviation = Sqrt(padded)\n normal = Div(centred, deviation)\n",
      node.input(2) != nullptr ? "scaled = Mul(normal, scale)\n y = Add(scaled, bias) }" : "y = Mul(normal, scale) }");
  onnx::FunctionProto body;
  return onnx::OnnxParser::Parse(body, text.c_str()).IsOK() ? std::optional(body) : std::nullopt;
}

std::optional<onnx::FunctionProto> DefiningBody(const Node& node, const onnx::OpSchema& schema, Shapes& shapes) {
  if (auto plain = PlainLayerNormBody(node, shapes)) return plain;
  const auto opset = static_cast<int>(node.graph().Opset());
  if (const onnx::FunctionProto* body = schema.GetFunction(opset)) return *body;
  if (!schema.HasContextDependentFunction() || node.HasAttributeReference()) return std::nullopt;
  std::vector<onnx::TypeProto> types;
  for (const Value* input : node.inputs())
    types.push_back(input != nullptr ? shapes.TypeOf(*input) : onnx::TypeProto());
  if (node.Is("CastLike") && (types.size() != 2 || ElementTypeOf(types[1]) == kUndefined)) return std::nullopt;
  TensorMasks masks;
  const onnx::NodeProto proto = ExportNode(node, masks.Writer());
  onnx::FunctionProto body;
  try {
    if (!node.Subgraphs().empty() || std::ssize(node.inputs()) < schema.min_input() ||
        !schema.BuildContextDependentFunction(onnx::FunctionBodyBuildContextImpl(proto, types), body, opset)) {
      return std::nullopt;
    }
  } catch (const std::exception&) {
    // The node is then refused as an operator that does not exist in the target.
    return std::nullopt;
  }
  return body;
}

bool LacksOperator(const Node& node, int64_t target) {
  // Steps turn these into their predecessors.
  if (!IsDefaultDomain(node.domain()) || node.Is("Resize") || node.Is("ScatterElements")) return false;
  const onnx::OpSchema* schema = FindSchema(node.op_type(), "", target);
  return schema == nullptr || (schema->Deprecated() && schema != SchemaOf(node));
}

}  // namespace

void ExpandMissingOperators(Graph& root, int64_t target, Shapes& shapes) {
  std::vector<Node*> pending = NodesWithin(root);
  for (size_t next = 0; next < pending.size(); ++next) {
    Node& node = *pending[next];
    const onnx::OpSchema* schema = !node.removed() && LacksOperator(node, target) ? SchemaOf(node) : nullptr;
    auto body = schema != nullptr ? DefiningBody(node, *schema, shapes) : std::nullopt;
    if (!body) continue;
    for (const auto& [name, declared] : schema->attributes()) {
      if (declared.default_value.has_type()) (*body->add_attribute_proto() = declared.default_value).set_name(name);
    }
    TensorMasks masks(TensorMasks::Mode::kAll);
    std::vector<Value*> made = node.inputs();
    const std::vector<Value*> results = node.outputs();
    for (Node* added : ExpandCall(node, std::move(*body), masks)) {
      pending.push_back(added);
      // ONNX Runtime cannot load a Cast from float16 to float16 beside its own inserted ones.
      if (added->Is("Cast") && added->input(0) != nullptr && added->attributes().size() == 1 &&
          added->Int("to", 0) == kFloat16 && shapes.ElementTypeOf(*added->input(0)) == kFloat16) {
        added->SetOpType("Identity");
        added->RemoveAttribute("to");
      }
      made.insert(made.end(), added->outputs().begin(), added->outputs().end());
    }
    // A body also computes the outputs that this node did not ask for.
    for (Value* result : results) std::erase(made, result);
    RemoveIfUnread(std::move(made));
  }
}

}  // namespace onnxsmith::opset
