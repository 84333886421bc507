// The function bodies by which ONNX defines some operators, for those that no pair of graphs can spell out.
#pragma once

#include <optional>
#include <vector>

#include "analysis/shapes.h"
#include "graph/model.h"

namespace onnxsmith {

bool HasTestedOnnxBody(const Node& node);

// Puts that body in the node's place, in the scope's present opset, and gives the new nodes of every scope. Some of
// them may be removed again. Gives nothing, and changes nothing, if there is none or the inputs are not known well
// enough.
std::optional<std::vector<Node*>> SpellOutByOnnxBody(Node& node, Shapes& shapes);

}  // namespace onnxsmith
