// Asking which operator a node is. Names are those of the table's rows, and an opaque node has none.
#pragma once

#include <string_view>

#include "operators/traits.h"

namespace onnxsmith {

// `names` is a list such as "Add Sub ms:BiasAdd", or one name.
bool IsOneOf(const Node& node, std::string_view names);

// The node that makes the value, if it is one of `names` and takes no attribute from a caller. The value may be null.
Node* MadeBy(const Value* value, std::string_view names);

}  // namespace onnxsmith
