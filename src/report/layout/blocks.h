#pragma once

#include <vector>

#include "report/layout/groups.h"

namespace onnxsmith {

// The groups that a picture shows: those of the name scopes, and further ones wherever a group has too many members to
// be seen at once. Those hold blocks that repeat, or else stretches between places that few values cross.
// `nodes` are in running order. The keys of the further groups begin with a semicolon.
std::vector<Group> GroupIntoBlocks(const std::vector<Node*>& nodes);

}  // namespace onnxsmith
