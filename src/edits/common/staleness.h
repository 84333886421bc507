// Which edits may change types and shapes. Refreshing them can lose what an exporter knew and inference does not, so
// it is spared where a look at the neighbourhood shows that it is needless.
#pragma once

#include "graph/model.h"

namespace onnxsmith {

// Marks the node's results stale, and the inputs of its subgraphs, whose types follow the node's own inputs.
void MarkResultsStale(const Node& node);

// Whether it is an activation or the like, whose one result has the type and shape of its first input.
bool KeepsTypeAndShape(const Node& node);

// The same, and its elements cannot be sizes: adding, changing or removing it leaves every declared shape true.
bool LeavesShapesAlone(const Node& node);

// False if the value's elements are plainly data or weights, and cannot end up as sizes, axes or scales.
bool MayDecideShapes(const Value& value);

}  // namespace onnxsmith
