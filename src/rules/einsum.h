// Spells out an Einsum, which no pair of graphs can say.
#pragma once

#include <vector>

#include "analysis/shapes.h"
#include "edits/common/node_builder.h"

namespace onnxsmith::rules {

// Gives the result, or nothing for a form that is not covered. Nodes may have been added by then.
std::vector<Value*> EinsumByProducts(const Node& node, NodeBuilder& builder, Shapes& shapes);

}  // namespace onnxsmith::rules
