#pragma once

#include "graph/model.h"
#include "support/json.h"

namespace onnxsmith {

// The value in the form that setAttribute takes, but for a large tensor ({dtype, shape} alone), a type (its TypeText)
// and a graph ({scope, nodeCount}). A list of any kind is an array.
Json AttributeToJson(const Attribute& attribute);

// {name, opType, domain, inputs, outputs, attributes}. An empty slot is "".
Json NodeToJson(const Node& node);

}  // namespace onnxsmith
