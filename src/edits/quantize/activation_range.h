// The range over which the static mode spreads a value's levels.
#pragma once

#include <optional>

#include "edits/quantize/calibration.h"

namespace onnxsmith {

struct ActivationGrid {
  float scale;
  int64_t zero;
  // The width of what was measured, and the mean squared error of an element.
  float span;
  double noise;
};

// The range with the least error from rounding and from cutting outliers short. Nothing if the samples gave the value
// only zeros, or never reached it.
std::optional<ActivationGrid> ChooseActivationGrid(const Value& value, const Calibration& calibration, int bits,
                                                   bool symmetric);

}  // namespace onnxsmith
