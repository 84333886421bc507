#pragma once

#include <vector>

#include "analysis/costs.h"

namespace onnxsmith {

// Shapes as plain numbers. They are doubles, so that a product cannot overflow. What is unknown counts as 1, and is
// remembered.
class Sizes {
 public:
  Sizes(Shapes& shapes, const SymbolSizes& symbols) : shapes_(&shapes), symbols_(&symbols) {}

  double Of(const Dim& dim);
  // Empty if the rank is unknown.
  std::vector<double> Of(const Value* value);
  // A negative axis counts from the end.
  double Axis(const Value* value, int64_t axis);
  double Count(const Value* value);
  double Bytes(const Value& value);
  double Unknown();

  bool complete() const { return complete_; }

 private:
  Shapes* shapes_;
  const SymbolSizes* symbols_;
  bool complete_ = true;
};

// The multiply-accumulates of the node itself, without its subgraphs.
double MacsOf(const Node& node, Sizes& sizes);

}  // namespace onnxsmith
