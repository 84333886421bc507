// All that the inspector shows of a node, and what it needs of a selected region.
#include <set>

#include "analysis/shapes.h"
#include "graph/constants.h"
#include "graph/schemas.h"
#include "graph/types.h"
#include "operation/selection.h"
#include "report/layout/cards.h"
#include "report/view/view_support.h"
#include "tensor/value_text.h"

namespace onnxsmith {
namespace {

// Tree ensembles have lists of millions.
constexpr int kLongestEditableList = 512;

std::string FloatText(float number) { return Text(ShortestDecimal(kFloat32, number)); }

// As setAttribute reads it back; nothing for what cannot be typed in one line.
std::optional<std::string> EditableText(const Attribute& attribute) {
  const onnx::AttributeProto& proto = attribute.proto;
  if (attribute.is_reference()) return std::nullopt;
  if (proto.ints_size() + proto.floats_size() + proto.strings_size() > kLongestEditableList) return std::nullopt;
  std::vector<std::string> items;
  for (const int64_t number : proto.ints()) items.push_back(Text(number));
  for (const float number : proto.floats()) items.push_back(FloatText(number));
  for (const std::string& text : proto.strings()) items.push_back(DumpJson(Json(text)));
  switch (proto.type()) {
    case onnx::AttributeProto::INT:
      return Text(proto.i());
    case onnx::AttributeProto::FLOAT:
      return FloatText(proto.f());
    case onnx::AttributeProto::STRING:
      return proto.s();
    case onnx::AttributeProto::INTS:
    case onnx::AttributeProto::FLOATS:
    case onnx::AttributeProto::STRINGS:
      return "[" + Join(items) + "]";
    default:
      return std::nullopt;
  }
}

std::string AttributeSummary(const Attribute& attribute) {
  const onnx::AttributeProto& proto = attribute.proto;
  if (attribute.is_reference()) return "the caller's " + Quoted(proto.ref_attr_name());
  if (attribute.tensors.size() == 1) {
    return Text(NameOf(attribute.tensors[0].type()), " ", TensorLabel(attribute.tensors[0]));
  }
  if (proto.has_tp()) return TypeText(proto.tp());
  const int listed = proto.ints_size() + proto.floats_size() + proto.strings_size() + proto.type_protos_size();
  return Counted(static_cast<size_t>(listed) + attribute.tensors.size() + attribute.sparse_tensors.size(), "item");
}

Json GraphLink(const Graph& graph) {
  return Json::object({{"graph", graph.id()}, {"name", graph.name()}, {"nodeCount", graph.node_count()}});
}

Json AttributeDetails(const Attribute& attribute) {
  const std::optional<std::string> text = EditableText(attribute);
  Json details;
  details["name"] = attribute.name();
  details["text"] = text ? *text : AttributeSummary(attribute);
  details["editable"] = text.has_value();
  details["graphs"] = Json::array();
  for (const Graph* graph : attribute.graphs) details["graphs"].push_back(GraphLink(*graph));
  return details;
}

// Optional inputs that the node leaves out are listed too, so that they can be filled.
Json SlotDetails(const Node& node, bool outputs, Shapes& shapes) {
  const onnx::OpSchema* schema = SchemaOf(node);
  size_t count = (outputs ? node.outputs() : node.inputs()).size();
  if (!outputs && schema != nullptr) count = std::max(count, schema->inputs().size());
  Json slots = Json::array();
  for (size_t index = 0; index < count; ++index) {
    Json slot;
    slot["slot"] = SlotName(node, index, outputs);
    if (const Value* value = outputs ? node.output(index) : node.input(index)) {
      slot["value"] = value->name();
      slot["type"] = TypeText(shapes.TypeOf(*value));
      if (const std::optional<Tensor> constant = ConstantOf(value)) slot["constant"] = TensorLabel(*constant);
    }
    slots.push_back(std::move(slot));
  }
  return slots;
}

void DescribeNode(Call& call) {
  const Node* node = call.model().NodeWithId(static_cast<Id>(call.Integer("id")));
  if (node == nullptr) Refuse(Code::kNotFound, "That node is no longer in the model.");
  Shapes shapes(call.model());
  Json& result = call.result() = NodeLink(*node);
  result["reference"] = ReferenceTo(*node);
  result["domain"] = node->domain();
  result["docString"] = node->header().doc_string();
  result["inputs"] = SlotDetails(*node, false, shapes);
  result["outputs"] = SlotDetails(*node, true, shapes);
  result["attributes"] = Json::array();
  for (const Attribute& attribute : node->attributes()) result["attributes"].push_back(AttributeDetails(attribute));
  result["unsetAttributes"] = Json::array();
  if (const onnx::OpSchema* schema = SchemaOf(*node)) {
    result["sinceVersion"] = schema->since_version();
    for (const auto& [name, unused] : schema->attributes()) {
      if (node->attribute(name) == nullptr) result["unsetAttributes"].push_back(name);
    }
    std::sort(result["unsetAttributes"].begin(), result["unsetAttributes"].end());
  }
  result["metadata"] = Json::array();
  for (const auto& entry : node->header().metadata_props()) {
    result["metadata"].push_back(Json::object({{"key", entry.key()}, {"value", entry.value()}}));
  }
  if (const Graph* function = call.model().FunctionCalledBy(*node)) result["function"] = GraphLink(*function);
}

void DescribeRegion(Call& call) {
  const std::vector<Node*> nodes = ViewedNodes(call, "ids");
  const std::set<const Node*> inside(nodes.begin(), nodes.end());
  Json references = Json::array();
  Json inputs = Json::array();
  Json outputs = Json::array();
  std::set<const Value*> listed;
  for (const Node* node : nodes) {
    references.push_back(ReferenceTo(*node));
    for (const Value* value : node->Reads()) {
      if (inside.contains(value->producer()) || IsDrawnInsideReader(*value)) continue;
      if (listed.insert(value).second) inputs.push_back(value->name());
    }
    for (const Value* value : node->outputs()) {
      if (value == nullptr) continue;
      const auto is_outside = [&](const Use& use) { return !inside.contains(node->graph().AncestorOf(*use.node)); };
      if (value->is_output() || std::any_of(value->uses().begin(), value->uses().end(), is_outside)) {
        outputs.push_back(value->name());
      }
    }
  }
  call.result()["references"] = std::move(references);
  call.result()["inputs"] = std::move(inputs);
  call.result()["outputs"] = std::move(outputs);
}

const Registration kDescribeNode(ViewQuery("describeNode", "A node, for the inspector.",
                                           {Required("id", Kind::kInteger, "The node's id.")}, DescribeNode));

const Registration kDescribeRegion(ViewQuery("describeRegion",
                                             "How to name some nodes, and what enters and leaves them.",
                                             {Required("ids", Kind::kIntegers, "The nodes' ids.")}, DescribeRegion));

}  // namespace
}  // namespace onnxsmith
