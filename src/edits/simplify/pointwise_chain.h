// Nodes that treat each element alone do not care about layout, so the layout changes on both sides of them can merge.
#pragma once

#include <vector>

#include "edits/simplify/rewriter.h"

namespace onnxsmith::simplify {

struct PointwiseChain {
  // In running order. Each has one input that is not constant, and one reader.
  std::vector<Node*> nodes;
  // What the first of them reads, or if there are none, the value at which the search began.
  Value* source;
};

// The chain that ends in `value`. Its constants are scalars, or with `any_constants` of any shape that the data covers.
PointwiseChain PointwiseChainBefore(Value& value, bool any_constants, Rewriter& rewriter);

// Runs the chain on `source`, and gives the result. Every value in it is replaced, since its shape changes.
Value& RunChainOn(const PointwiseChain& chain, Value& source, Rewriter& rewriter);

}  // namespace onnxsmith::simplify
