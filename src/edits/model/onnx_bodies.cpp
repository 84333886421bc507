#include "edits/model/onnx_bodies.h"

#include <stdexcept>

#include "edits/common/call_expansion.h"
#include "edits/common/node_builder.h"
#include "graph/rewiring.h"
#include "graph/schemas.h"
#include "operators/traits.h"

namespace onnxsmith {
namespace {

std::optional<onnx::FunctionProto> BodyOf(const Node& node, const onnx::OpSchema& schema, Shapes& shapes) {
  const auto opset = static_cast<int>(node.graph().Opset());
  if (const onnx::FunctionProto* body = schema.GetFunction(opset)) return *body;
  if (!schema.HasContextDependentFunction() || std::ssize(node.inputs()) < schema.min_input()) return std::nullopt;
  std::vector<onnx::TypeProto> types;
  for (const Value* input : node.inputs())
    types.push_back(input != nullptr ? shapes.TypeOf(*input) : onnx::TypeProto());
  TensorMasks masks;
  const onnx::NodeProto proto = ExportNode(node, masks.Writer());
  onnx::FunctionProto body;
  try {
    if (schema.BuildContextDependentFunction(onnx::FunctionBodyBuildContextImpl(proto, types), body, opset))
      return body;
  } catch (const std::exception&) {
    return std::nullopt;  // ONNX throws where the node is malformed.
  }
  return std::nullopt;
}

std::vector<Node*> PutBody(Node& node, const onnx::OpSchema& schema, onnx::FunctionProto body, Shapes& shapes) {
  for (const auto& [name, declared] : schema.attributes()) {
    if (declared.default_value.has_type()) (*body.add_attribute_proto() = declared.default_value).set_name(name);
  }
  // That body mixes the wanted sizes with those from a Shape.
  if (node.Is("CenterCropPad") && node.input(1) != nullptr && shapes.ElementTypeOf(*node.input(1)) != kInt64)
    node.SetInput(1, &NodeBuilder(node).Cast(*node.input(1), kInt64));
  TensorMasks masks(TensorMasks::Mode::kAll);
  const std::vector<Value*> results = node.outputs();
  std::vector<Value*> made;
  std::vector<Node*> added;
  for (Node* outer : ExpandCall(node, std::move(body), masks)) {
    added.push_back(outer);
    made.insert(made.end(), outer->outputs().begin(), outer->outputs().end());
    for (Graph* subgraph : outer->Subgraphs()) {
      for (Node* inner : NodesWithin(*subgraph)) added.push_back(inner);
    }
  }
  for (Node* cast : added) {
    // ONNX Runtime cannot load a Cast from float16 to float16 beside its own inserted ones.
    if (!cast->Is("Cast") || cast->input(0) == nullptr || cast->attributes().size() != 1 ||
        cast->Int("to", 0) != kFloat16 || shapes.ElementTypeOf(*cast->input(0)) != kFloat16) {
      continue;
    }
    cast->SetOpType("Identity");
    cast->RemoveAttribute("to");
  }
  // A body also computes the outputs that this node did not ask for.
  for (Value* result : results) std::erase(made, result);
  RemoveIfUnread(std::move(made));
  return added;
}

}  // namespace

bool HasTestedOnnxBody(const Node& node) {
  const Operator* row = FindOperator(node.op_type(), node.domain());
  return row != nullptr && (row->traits & trait::kTestedBody) != 0;
}

std::optional<std::vector<Node*>> SpellOutByOnnxBody(Node& node, Shapes& shapes) {
  const onnx::OpSchema* schema = HasTestedOnnxBody(node) && !node.HasAttributeReference() ? SchemaOf(node) : nullptr;
  auto body = schema != nullptr ? BodyOf(node, *schema, shapes) : std::nullopt;
  return body ? std::optional(PutBody(node, *schema, std::move(*body), shapes)) : std::nullopt;
}

}  // namespace onnxsmith
