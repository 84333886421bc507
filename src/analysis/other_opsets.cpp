#include "analysis/other_opsets.h"

#include <onnx/checker.h>

#include <algorithm>

#include "analysis/signature.h"
#include "operators/operands.h"
#include "support/text.h"

namespace onnxsmith {
namespace {

// Its tensors and subgraphs are empty: they have checks of their own.
onnx::NodeProto ShallowMessage(const Node& node) {
  onnx::NodeProto proto;
  proto.set_name(node.name());
  proto.set_op_type(node.op_type());
  if (!IsDefaultDomain(node.domain())) proto.set_domain(node.domain());
  for (const Value* value : node.inputs()) proto.add_input(value != nullptr ? "x" : "");
  for (const Value* value : node.outputs()) proto.add_output(value != nullptr ? "y" : "");
  for (const Attribute& attribute : node.attributes()) *proto.add_attribute() = attribute.proto;
  return proto;
}

// Before opset 11 the scales came second, where the region of interest is now.
bool LacksScales(const Node& node, const onnx::OpSchema& schema) {
  return node.Is("Resize") && schema.SinceVersion() >= 11 && node.inputs().size() == 2;
}

// Before opset 18 a Split needed neither sizes nor a count. ONNX minds only where it knows the input's shape.
bool LacksParts(const Node& node, const onnx::OpSchema& schema) {
  return node.Is("Split") && schema.attributes().contains("num_outputs") && node.input(1) == nullptr &&
         node.attribute("num_outputs") == nullptr;
}

// The other versions of the node's operator, nearest first, each with its nearest opset.
std::vector<std::pair<const onnx::OpSchema*, int64_t>> OtherVersionsOf(const Node& node) {
  const int64_t latest = LatestOpset(node.domain());
  const int64_t own = std::clamp<int64_t>(node.graph().Opset(node.domain()), 0, latest);
  std::vector<std::pair<const onnx::OpSchema*, int64_t>> versions;
  std::vector<const onnx::OpSchema*> seen = {nullptr, SchemaOf(node)};
  for (int64_t distance = 1; distance <= latest; ++distance) {
    for (const int64_t opset : {own - distance, own + distance}) {
      const onnx::OpSchema* schema = FindSchema(node.op_type(), node.domain(), opset);
      if (std::find(seen.begin(), seen.end(), schema) != seen.end()) continue;
      seen.push_back(schema);
      if (!schema->Deprecated()) versions.emplace_back(schema, opset);
    }
  }
  return versions;
}

// A node that only lacks something may fit an old version by chance, and would get a default that nobody chose.
bool ShowsItsAge(const Node& node, const onnx::OpSchema& schema) {
  const auto is_stray = [&schema](const Attribute& attribute) {
    const auto known = schema.attributes().find(attribute.name());
    return known == schema.attributes().end() || known->second.type != attribute.proto.type();
  };
  return std::any_of(node.attributes().begin(), node.attributes().end(), is_stray) ||
         std::ssize(node.outputs()) > schema.max_output() || LacksScales(node, schema) || LacksParts(node, schema);
}

}  // namespace

std::string SchemaObjection(const Node& node, const onnx::OpSchema& schema) {
  try {
    schema.Verify(ShallowMessage(node));
  } catch (const onnx::checker::ValidationError& error) {
    return error.what();
  }
  return LacksScales(node, schema) ? "It has neither scales nor sizes" : "";
}

bool IsRuntimeExtension(const Node& node) {
  if (!IsDefaultDomain(node.domain())) return false;
  const Operator* row = FindOperator(node.op_type());
  const std::vector<std::string_view> others =
      Words("LayerNormalization MeanVarianceNormalization ThresholdedRelu MemcpyFromHost MemcpyToHost");
  return (row != nullptr && row->reviewed == 0) || onnx::checker::check_is_experimental_op(node.header()) ||
         std::find(others.begin(), others.end(), node.op_type()) != others.end();
}

std::vector<MisplacedOperand> MisplacedOperands(const Node& node) {
  const Operator* row = OperatorOf(node);
  const onnx::OpSchema* schema = KnownSchemaOf(node);
  std::vector<MisplacedOperand> misplaced;
  if (row == nullptr || schema == nullptr || row->operands_since == 0) return misplaced;
  for (const std::string_view word : Words(row->operands)) {
    const std::string name(word);
    const size_t index = *OperandIndex(node, name);
    const bool is_attribute = node.attribute(name) != nullptr;
    if (is_attribute == (node.input(index) != nullptr)) continue;
    const bool takes_attribute = schema->attributes().contains(name);
    const bool takes_input = index < schema->inputs().size();
    if (takes_attribute != takes_input && takes_input == is_attribute) misplaced.push_back({name, index, is_attribute});
  }
  return misplaced;
}

int64_t OpsetWrittenFor(const Node& node) {
  const int64_t own = node.graph().Opset();
  if (!IsDefaultDomain(node.domain()) || own < 1 || own > LatestOpset()) return 0;
  const onnx::OpSchema* current = KnownSchemaOf(node);
  const auto fits = [&node](const onnx::OpSchema& schema) {
    return SchemaObjection(node, schema).empty() && !LacksParts(node, schema);
  };
  if (current != nullptr ? fits(*current) : node.model().FunctionCalledBy(node) != nullptr) return 0;
  const bool may_be_older = current == nullptr || ShowsItsAge(node, *current);
  for (const auto& [schema, opset] : OtherVersionsOf(node)) {
    if ((opset > own || may_be_older) && fits(*schema)) return opset;
  }
  return 0;
}

const onnx::OpSchema::Attribute* AttributeInOtherOpset(const Node& node, const std::string& name) {
  for (const auto& version : OtherVersionsOf(node)) {
    const auto found = version.first->attributes().find(name);
    if (found != version.first->attributes().end()) return &found->second;
  }
  return nullptr;
}

}  // namespace onnxsmith
