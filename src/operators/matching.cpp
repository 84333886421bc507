#include "operators/matching.h"

#include <algorithm>

namespace onnxsmith {

bool IsOneOf(const Node& node, std::string_view names) {
  // Most nodes are turned away here, before the table is looked at.
  if (names.find(node.op_type()) == std::string_view::npos) return false;
  const std::vector<std::string_view> words = Words(names);
  return std::ranges::find(words, OperatorName(node)) != words.end();
}

Node* MadeBy(const Value* value, std::string_view names) {
  Node* maker = value != nullptr ? value->producer() : nullptr;
  return maker != nullptr && IsOneOf(*maker, names) && !maker->HasAttributeReference() ? maker : nullptr;
}

}  // namespace onnxsmith
