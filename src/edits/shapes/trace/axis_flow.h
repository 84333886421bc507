#pragma once

#include <optional>
#include <vector>

#include "analysis/shapes/inference.h"

namespace onnxsmith::tracing {

// How axes pass through an operator, as in an Einsum equation. Where an input's and an output's axis share a label,
// entry i of the output is computed from entry i of the input alone.
struct AxisFlow {
  // The entries along this axis are combined, moved or picked from.
  static constexpr int kMixed = -1000;
  // The axis does not affect the result, or has been dealt with.
  static constexpr int kExempt = -1001;

  std::vector<std::vector<int>> inputs;
  std::vector<std::vector<int>> outputs;
  // Whether an axis of size 1 may stand beside a longer one of the same label.
  bool broadcasts = false;
};

// `node` has been run. There is a list for each input and output, as long as its rank. Nothing for an operator that
// is not known, and for those that only reshape.
std::optional<AxisFlow> AxisFlowOf(const Inference& node);

}  // namespace onnxsmith::tracing
