#pragma once

#include <vector>

#include "graph/model.h"

namespace onnxsmith {

// The main graph's nodes that give the same results on every run: a Constant, a Reshape of a weight, a weight's
// DequantizeLinear. A split copies them into each part that reads them, and a merge makes the copies one again.
class ConstantNodes {
 public:
  explicit ConstantNodes(const Model& model);

  bool Contains(const Node& node) const { return constant_[node.id()]; }
  // Whether it is an initializer or comes from one of these nodes.
  bool IsConstant(const Value& value) const;

 private:
  std::vector<bool> constant_;
};

}  // namespace onnxsmith
