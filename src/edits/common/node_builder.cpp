#include "edits/common/node_builder.h"

#include <utility>

#include "edits/common/wiring.h"
#include "graph/constants.h"
#include "graph/rewiring.h"
#include "operators/traits.h"

namespace onnxsmith {

NodeBuilder::NodeBuilder(Graph& graph, Node* position, std::string_view stem)
    : graph_(&graph), position_(position), stem_(stem) {}

NodeBuilder::NodeBuilder(Node& node) : NodeBuilder(node.graph(), &node, StemOf(node)) {}

Value& NodeBuilder::Add(std::string_view op_type, std::vector<Value*> inputs, std::vector<Attribute> attributes) {
  if (graph_->Opset() < 1) {
    Refuse(Code::kUnsupported, "A ", op_type, " node is needed, but ", Describe(*graph_), " does not import ONNX's ",
           "standard operators.");
  }
  ImportDomain(*graph_, "", graph_->Opset());
  NewNode description;
  description.op_type = op_type;
  description.inputs = std::move(inputs);
  description.attributes = std::move(attributes);
  description.name = Text(stem_, '/', op_type);
  nodes_.push_back(&graph_->AddNode(std::move(description), position_));
  return *nodes_.back()->output();
}

Value& NodeBuilder::AddForRuntime(std::string_view op_type, std::vector<Value*> inputs,
                                  std::vector<Attribute> attributes) {
  constexpr std::string_view kDomain = "com.microsoft";
  while (inputs.back() == nullptr) inputs.pop_back();
  Value& result = Add(op_type, std::move(inputs), std::move(attributes));
  onnx::NodeProto header = result.producer()->header();
  header.set_domain(std::string(kDomain));
  result.producer()->SetHeader(std::move(header));
  ImportDomain(*graph_, std::string(kDomain), 1);
  return result;
}

Value& NodeBuilder::Constant(std::string_view role, Tensor tensor) {
  if (graph_->Root().is_function() && graph_->Opset() > 0) ImportDomain(*graph_, "", graph_->Opset());
  return AddConstant(*graph_, Text(stem_, '/', role), std::move(tensor));
}

Value& NodeBuilder::Arithmetic(std::string_view op_type, Value& left, Value& right) {
  if (graph_->Opset() < 7) return Add(op_type, {&left, &right}, {IntAttribute("broadcast", 1)});
  return Add(op_type, {&left, &right});
}

Value& NodeBuilder::Cast(Value& data, ElementType type) {
  if (graph_->Opset() < 6) return Add("Cast", {&data}, {StringAttribute("to", onnx::TensorProto::DataType_Name(type))});
  return Add("Cast", {&data}, {IntAttribute("to", type)});
}

Value& NodeBuilder::Concat(std::vector<Value*> parts, int64_t axis) {
  return Add("Concat", std::move(parts), {IntAttribute("axis", axis)});
}

Value& NodeBuilder::Reduce(std::string_view op_type, Value& data, int64_t axis, bool keep_axis) {
  const std::span axes(&axis, 1);
  const Attribute keeps = IntAttribute("keepdims", keep_axis ? 1 : 0);
  if (graph_->Opset() < FindOperator(op_type)->operands_since)
    return Add(op_type, {&data}, {IntsAttribute("axes", axes), keeps});
  return Add(op_type, {&data, &Constant("axes", Tensor::Int64List(axes))}, {keeps});
}

Value& NodeBuilder::Reshape(Value& data, const Shape& target) {
  if (graph_->Opset() < 5) return Add("Reshape", {&data}, {IntsAttribute("shape", target)});
  return Add("Reshape", {&data, &Constant("shape", Tensor::Int64List(target))});
}

Value& NodeBuilder::ReshapeExactly(Value& data, Value& shape) {
  if (graph_->Opset() < 14) return Add("Reshape", {&data, &shape});
  return Add("Reshape", {&data, &shape}, {IntAttribute("allowzero", 1)});
}

Value& NodeBuilder::Slice(Value& data, int64_t axis, int64_t start, int64_t end) {
  const std::span axes(&axis, 1);
  const std::span starts(&start, 1);
  const std::span ends(&end, 1);
  if (graph_->Opset() < 10) {
    return Add("Slice", {&data},
               {IntsAttribute("axes", axes), IntsAttribute("ends", ends), IntsAttribute("starts", starts)});
  }
  return Add("Slice", {&data, &Constant("starts", Tensor::Int64List(starts)),
                       &Constant("ends", Tensor::Int64List(ends)), &Constant("axes", Tensor::Int64List(axes))});
}

Value& NodeBuilder::Squeeze(Value& data, const std::vector<int64_t>& axes) { return WithAxes("Squeeze", data, axes); }

Value& NodeBuilder::Transpose(Value& data, const std::vector<int64_t>& perm) {
  return Add("Transpose", {&data}, {IntsAttribute("perm", perm)});
}

Value& NodeBuilder::Unsqueeze(Value& data, const std::vector<int64_t>& axes) {
  return WithAxes("Unsqueeze", data, axes);
}

Value& NodeBuilder::WithAxes(std::string_view op_type, Value& data, const std::vector<int64_t>& axes) {
  if (graph_->Opset() < 13) return Add(op_type, {&data}, {IntsAttribute("axes", axes)});
  return Add(op_type, {&data, &Constant("axes", Tensor::Int64List(axes))});
}

void NodeBuilder::Replace(Node& node, Value& result) {
  HandOver(result, *node.output());
  position_ = node.next();
  RemoveWithUnreadInputs(node);
}

std::string StemOf(const Node& node) {
  if (!node.name().empty()) return node.name();
  return node.output() != nullptr ? node.output()->name() : node.op_type();
}

void ReportNodes(Json& result, const std::vector<Node*>& nodes) {
  if (!result.contains("nodes")) {
    result["nodes"] = Json::array();
    result["outputs"] = Json::array();
  }
  for (const Node* node : nodes) {
    result["nodes"].push_back(node->name());
    for (const Value* output : node->outputs()) {
      if (output != nullptr) result["outputs"].push_back(output->name());
    }
  }
}

}  // namespace onnxsmith
