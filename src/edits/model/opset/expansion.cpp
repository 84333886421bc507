// Before: a node that the target opset cannot express, such as Gelu. After: simpler operators of the present opset.
// Our own definitions come first. One of ONNX's function bodies serves only where no pair of graphs can say the same.
#include <algorithm>
#include <array>
#include <stdexcept>

#include "edits/common/call_expansion.h"
#include "edits/model/opset/conversion.h"
#include "graph/rewiring.h"
#include "graph/schemas.h"
#include "rules/rule.h"

namespace onnxsmith::opset {
namespace {

// The tests run each of these against ONNX Runtime or ONNX's reference implementation. Other bodies are not used, since
// some are wrong (AffineGrid, Bernoulli) or lose precision (LayerNormalization).
constexpr auto kTestedBodies = std::to_array<std::string_view>({
    "Attention",
    "BlackmanWindow",
    "CausalConvWithState",
    "CenterCropPad",
    "GroupedMatMul",
    "HammingWindow",
    "HannWindow",
    "LinearAttention",
    "LogCumSumExp",
    "NegativeLogLikelihoodLoss",
    "Pack",
    "Range",
    "RotaryEmbedding",
    "SoftmaxCrossEntropyLoss",
    "SpaceToDepth",
    "Unpack",
});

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

bool Puts(const rules::Rule& rule, std::string_view op_type) {
  return std::ranges::any_of(rules::SidesOf(rule).put.nodes, [&](const auto& node) { return node.op_type == op_type; });
}

constexpr std::string_view kMissing = "the operator does not exist there";

// Why the target cannot express the node; empty if steps can get it there.
std::string LackOfTarget(Job& job, const Job::Entry& entry) {
  const std::string& op_type = entry.node->op_type();
  for (int64_t version = job.source; version > job.target; --version) {
    const Step* step = FindStep(op_type, version);
    const onnx::OpSchema* older = FindSchema(op_type, "", version - 1);
    // Such a step turns the operator into another.
    if (older == nullptr) return step != nullptr && step->down != nullptr ? "" : std::string(kMissing);
    if (step != nullptr && step->outgrows != nullptr && step->outgrows({job, {entry.node, version - 1, entry.origin}}))
      return Text("the operator cannot do this before opset ", version);
  }
  return "";
}

}  // namespace

std::optional<std::vector<Node*>> SpellOutIfNeeded(Job& job, const Job::Entry& entry, Shapes& shapes) {
  Node& node = *entry.node;
  const onnx::OpSchema* schema = SchemaOf(node);
  const std::string lack = schema != nullptr ? LackOfTarget(job, entry) : "";
  if (lack.empty()) return std::nullopt;
  const Conversion conversion(job, entry);
  // Each of these refuses what differs between the calls of a function.
  for (size_t index = 0; index < node.inputs().size(); ++index) conversion.Has(index);
  for (const Attribute& attribute : node.attributes()) conversion.FindAttribute(attribute.name());
  const bool is_missing = lack == kMissing;
  std::string obstacle;
  for (const rules::Rule& rule : rules::Definitions()) {
    if (!rules::CanEndIn(rule, node.op_type()) || (is_missing && Puts(rule, node.op_type()))) continue;
    rules::Mismatch why;
    if (const auto match = rules::Find(rule, node, shapes, &why)) return rules::Replace(*match);
    if (!why.reason.empty()) obstacle = Text(", and it cannot be spelled out, as it ", why.reason);
  }
  if (std::ranges::find(kTestedBodies, node.op_type()) != kTestedBodies.end()) {
    if (auto body = BodyOf(node, *schema, shapes)) return PutBody(node, *schema, std::move(*body), shapes);
    obstacle = ", and it can be spelled out only if it is valid and the types and ranks of its inputs are known";
  }
  conversion.Fail(lack + obstacle);
}

}  // namespace onnxsmith::opset
