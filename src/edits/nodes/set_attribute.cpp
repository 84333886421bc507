// After: one attribute of a node is added, changed in place or gone; its other fields are as they were.
// Refused: a name or type that the schema lacks, and removing an attribute that it requires.
#include <algorithm>
#include "edits/common/parameters.h"
#include "edits/common/staleness.h"
#include "edits/nodes/attribute_parser.h"
#include "graph/schemas.h"
#include "tensor/compare.h"

namespace onnxsmith {
namespace {

// A single float, such as an epsilon, is never a size unless a Constant or a function makes it one.
bool MayChangeShapes(const Node& node, const Attribute& attribute) {
  const bool is_coefficient =
      attribute.proto.type() == onnx::AttributeProto::FLOAT && SchemaOf(node) != nullptr && !node.Is("Constant");
  return !is_coefficient && !LeavesShapesAlone(node);
}

bool AreEqual(const Attribute& left, const Attribute& right) {
  return left.graphs.empty() && left.sparse_tensors.empty() &&
         left.proto.SerializeAsString() == right.proto.SerializeAsString() &&
         std::equal(left.tensors.begin(), left.tensors.end(), right.tensors.begin(), right.tensors.end(),
                    HaveSameContent);
}

void RemoveAttributeOf(Call& call, Node& node, const std::string& name) {
  if (node.attribute(name) == nullptr) {
    std::vector<std::string> present;
    for (const Attribute& attribute : node.attributes()) present.push_back(attribute.name());
    Refuse(Code::kNotFound, Describe(node), " has no attribute ", Quoted(name), ".", Suggestion(name, present));
  }
  if (const onnx::OpSchema* schema = SchemaOf(node)) {
    const auto known = schema->attributes().find(name);
    const bool is_only_value = node.Is("Constant") && node.attributes().size() == 1;
    if (known != schema->attributes().end() && (known->second.required || is_only_value)) {
      Refuse(Code::kBadArgument, Describe(node), " needs its attribute ", Quoted(name), ".");
    }
  }
  if (MayChangeShapes(node, *node.attribute(name))) MarkResultsStale(node);
  node.RemoveAttribute(name);
  call.Note("Removed the attribute ", Quoted(name), " of ", Describe(node), ".");
}

// Of several nodes, those that lack the attribute are passed over.
void RunRemoveAttribute(Call& call) {
  const std::string name = call.String("name");
  const std::vector<Node*> nodes = SelectedNodes(call, "node");
  const auto has_it = [&name](const Node* node) { return node->attribute(name) != nullptr; };
  const bool some_have_it = std::any_of(nodes.begin(), nodes.end(), has_it);
  for (Node* node : nodes) {
    if (has_it(node) || !some_have_it) RemoveAttributeOf(call, *node, name);
  }
}

// The attributes of a Constant are alternatives.
void RemoveOtherAttributes(Node& node, const std::string& kept) {
  for (size_t index = node.attributes().size(); index-- > 0;) {
    const std::string name = node.attributes()[index].name();
    if (name != kept) node.RemoveAttribute(name);
  }
}

void SetAttributeOf(Call& call, Node& node, const std::string& name) {
  Attribute attribute = ParseAttribute(node, name, call.Argument("value"), call.Has("type") ? call.String("type") : "");
  const Attribute* old = node.attribute(name);
  if (old != nullptr && AreEqual(*old, attribute)) return;
  const bool may_change_shapes = MayChangeShapes(node, attribute);
  call.Note(old != nullptr ? "Changed the " : "Added the ", AttributeTypeName(attribute.proto.type()), " attribute ",
            Quoted(name), " of ", Describe(node), ".");
  node.SetAttribute(std::move(attribute));
  if (node.Is("Constant")) RemoveOtherAttributes(node, name);
  if (may_change_shapes) MarkResultsStale(node);
}

void RunSetAttribute(Call& call) {
  if (call.Argument("value").is_null()) return RunRemoveAttribute(call);
  for (Node* node : SelectedNodes(call, "node")) SetAttributeOf(call, *node, call.String("name"));
}

const Registration kSetAttribute({
    .name = "setAttribute",
    .group = "Nodes",
    .help = "Adds or changes one attribute of a node.",
    .parameters =
        {
            Required("node", Kind::kNode, "The node, or a selector of several."),
            Required("name", Kind::kString, "The attribute."),
            WithType(Required("value", Kind::kAnything, "Its value; null removes it."), "AttributeValue | null"),
            WithChoices(Optional("type", Kind::kChoice, "Its type, where the operator has no schema to give it."),
                        AttributeTypeNames()),
            ScopeParameter(),
        },
    .run = RunSetAttribute,
    .details = "The type comes from the schema, so 1 may be a float, and an element type may be given by name. A "
               "tensor is {dtype, shape, values}, and a sparse one has flat indices too. A graph or a type is written "
               "in ONNX's text syntax. In a function, {ref: NAME} refers to one of the function's attributes.",
});

const Registration kRemoveAttribute({
    .name = "removeAttribute",
    .group = "Nodes",
    .help = "Removes one attribute of a node, so that its default applies.",
    .parameters = {Required("node", Kind::kNode, "The node, or a selector of several."),
                   Required("name", Kind::kString, "The attribute."), ScopeParameter()},
    .run = RunRemoveAttribute,
});

}  // namespace
}  // namespace onnxsmith
