#pragma once

#include <string_view>
#include <vector>

#include "graph/node.h"

namespace onnxsmith {

// Outermost first. The pieces point into the model's own strings.
using NameScope = std::vector<std::string_view>;

// The scope of each of `nodes`, which are in running order: from PyTorch's node metadata, or else the slashes in the
// name. A node that has neither, as those that converters insert, takes the scope that its neighbours share.
std::vector<NameScope> NameScopesOf(const std::vector<Node*>& nodes);

}  // namespace onnxsmith
