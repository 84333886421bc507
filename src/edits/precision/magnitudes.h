// How large and how small a model's float32 values may get, judged from the graph and from measured ranges. These are
// estimates and not bounds: strict bounds overflow within a few layers of any real network.
#pragma once

#include <string>
#include <unordered_map>

#include "analysis/shapes.h"
#include "graph/model.h"

namespace onnxsmith {

inline constexpr double kSmallestNormalHalf = 0x1p-14;

struct MeasuredRange {
  double largest;   // Magnitude; infinite if some element was not finite.
  double smallest;  // Magnitude, leaving out zeros; 0 if all were zero.
  bool has_negatives;
};
using MeasuredRanges = std::unordered_map<std::string, MeasuredRange>;

struct Magnitude {
  // An ordinary activation has size 1, and its elements may be some tens.
  double size = 1;
  // The smallest magnitude that matters, such as an epsilon that was added.
  double floor = 1;
  bool constant = false;
  bool list = false;     // A constant with at most one axis that is not 1.
  bool whole = false;    // Computed from sizes and positions alone.
  bool levels = false;   // Sums of quantized products, which the next Mul scales back.
  bool inverse = false;  // A reciprocal, which the next Mul with an activation cancels.
  bool carried = false;  // The state of a loop, which may add up over any number of steps.
  const MeasuredRange* measured = nullptr;

  bool IsHuge() const;
  bool IsTiny() const;
  bool WasMeasuredHuge() const;
  bool WasMeasuredTiny() const;
};

class Magnitudes {
 public:
  // The model's graphs must be sorted. Reads each float32 weight once.
  Magnitudes(const Model& model, Shapes& shapes, const MeasuredRanges& ranges);

  const Magnitude& Of(const Value& value);

 private:
  void Visit(const Graph& graph);
  void VisitBodies(const Node& node);
  void VisitCall(const Node& node, const Graph& function);
  void Set(const Value* value, Magnitude magnitude);
  Magnitude Operand(const Node& node, size_t index);
  Magnitude Joined(const Node& node);
  Magnitude Estimate(const Node& node);
  Magnitude OfLayer(const Node& node);
  Magnitude OfCast(const Node& node);
  Magnitude OfProduct(const Node& node);
  Magnitude OfQuotient(const Node& node);
  Magnitude OfPower(const Node& node, double exponent);
  Magnitude OfClip(const Node& node);
  double TermsOfSum(const Node& node);

  Shapes* shapes_;
  const MeasuredRanges* ranges_;
  std::unordered_map<const Value*, Magnitude> known_;
  std::unordered_map<const Graph*, Magnitude> function_results_;
  int call_depth_ = 0;
};

}  // namespace onnxsmith
