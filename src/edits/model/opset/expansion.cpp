// Before: a node that the target opset cannot express, such as Gelu. After: simpler operators of the present opset.
// Our own definitions come first. One of ONNX's function bodies serves only where no pair of graphs can say the same.
#include <algorithm>

#include "edits/model/onnx_bodies.h"
#include "edits/model/opset/conversion.h"
#include "graph/schemas.h"
#include "rules/rule.h"

namespace onnxsmith::opset {
namespace {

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
  if (auto added = SpellOutByOnnxBody(node, shapes)) return added;
  if (HasTestedOnnxBody(node)) {
    obstacle = ", and it can be spelled out only if it is valid and the types and ranks of its inputs are known";
  }
  conversion.Fail(lack + obstacle);
}

}  // namespace onnxsmith::opset
