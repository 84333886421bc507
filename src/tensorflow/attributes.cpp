#include "tensorflow/attributes.h"

#include <algorithm>

#include "support/error.h"
#include "support/limits.h"
#include "tensorflow/tensors.h"

namespace onnxsmith::tensorflow {

const AttrValue* FindAttr(const NodeDef& node, std::string_view name) {
  // In a protobuf map the last entry of a key wins.
  for (int i = node.attr_size(); i-- > 0;) {
    if (node.attr(i).key() == name) return &node.attr(i).value();
  }
  return nullptr;
}

const AttrValue& Attr(const NodeDef& node, std::string_view name) {
  const AttrValue* value = FindAttr(node, name);
  return value != nullptr ? *value : AttrValue::default_instance();
}

int64_t IntAttr(const NodeDef& node, std::string_view name, int64_t fallback) {
  const AttrValue* value = FindAttr(node, name);
  return value != nullptr ? value->i() : fallback;
}

float FloatAttr(const NodeDef& node, std::string_view name, float fallback) {
  const AttrValue* value = FindAttr(node, name);
  return value != nullptr ? value->f() : fallback;
}

bool BoolAttr(const NodeDef& node, std::string_view name, bool fallback) {
  const AttrValue* value = FindAttr(node, name);
  return value != nullptr ? value->b() : fallback;
}

Ints IntsAttr(const NodeDef& node, std::string_view name) {
  const auto& numbers = Attr(node, name).list().i();
  return {numbers.begin(), numbers.end()};
}

ElementType TypeAttr(const NodeDef& node, std::string_view name, ElementType fallback) {
  const AttrValue& value = Attr(node, name);
  return value.has_type() ? MapDataType(value.type()) : fallback;
}

std::optional<Shape> ReadShape(const TensorShapeProto& shape) {
  if (shape.unknown_rank()) return std::nullopt;
  if (shape.dim_size() > limits::kRank) Refuse(Code::kLimit, "A shape has more than ", limits::kRank, " axes.");
  Shape sizes;
  for (const auto& dim : shape.dim()) sizes.push_back(std::max<int64_t>(dim.size(), -1));
  return sizes;
}

std::string Describe(const NodeDef& node) { return Text(Printable(node.op()), " node ", Quoted(node.name())); }

}  // namespace onnxsmith::tensorflow
