// Plain numbers, such as 0.5 or [1, -1], where the name of a value is expected.
#pragma once

#include <string>

#include "edits/common/shapes_in_calls.h"
#include "operation/call.h"

namespace onnxsmith {

// Whether the text is a number or a list of them, and no value's name. Warns if it is both.
bool MeansNumbers(Call& call, const std::string& text);

// Makes them that input of the node, as a constant of the type that its operator and its other inputs call for.
void FeedNumbers(Call& call, Node& node, size_t index, const std::string& text, ShapesInCalls& shapes);

}  // namespace onnxsmith
