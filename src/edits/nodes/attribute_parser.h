#pragma once

#include <string_view>
#include <vector>

#include "graph/model.h"
#include "support/json.h"

namespace onnxsmith {

using AttributeType = onnx::AttributeProto::AttributeType;

// "float", "ints", "sparse_tensor", ...: the names in onnx.proto, in lower case.
std::string AttributeTypeName(AttributeType type);
std::vector<std::string_view> AttributeTypeNames();

// An attribute for `node`. `value` is in a form that the type allows, or is {type, value}, or in a function {ref}.
// The type is `type_name` if that is not empty; else the schema's, the present attribute's, or what the value suggests.
// Refuses a name that the schema lacks, a type that contradicts it, and a string that the operator does not know.
Attribute ParseAttribute(Node& node, const std::string& name, const Json& value, std::string_view type_name = "");

}  // namespace onnxsmith
