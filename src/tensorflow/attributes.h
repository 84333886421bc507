// Tools strip attributes that have their default value, so every reader takes a fallback.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tensor/tensor.h"
#include "tensorflow/graph_def.pb.h"

namespace onnxsmith::tensorflow {

using Ints = std::vector<int64_t>;

// Null if it is absent.
const AttrValue* FindAttr(const NodeDef& node, std::string_view name);
// Empty if it is absent.
const AttrValue& Attr(const NodeDef& node, std::string_view name);

int64_t IntAttr(const NodeDef& node, std::string_view name, int64_t fallback = 0);
float FloatAttr(const NodeDef& node, std::string_view name, float fallback);
bool BoolAttr(const NodeDef& node, std::string_view name, bool fallback = false);
Ints IntsAttr(const NodeDef& node, std::string_view name);
ElementType TypeAttr(const NodeDef& node, std::string_view name, ElementType fallback);

// -1 for an unknown size; nothing for an unknown rank.
std::optional<Shape> ReadShape(const TensorShapeProto& shape);

// For messages: "Conv2D node 'conv1'".
std::string Describe(const NodeDef& node);

}  // namespace onnxsmith::tensorflow
