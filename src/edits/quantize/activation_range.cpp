#include "edits/quantize/activation_range.h"

#include <algorithm>
#include <cmath>

namespace onnxsmith {
namespace {

// Outliers carry more of the signal than their number suggests, and new data has larger ones than the samples.
constexpr double kCutCost = 4;

// How far below zero the readers of a value can tell its elements apart.
float UsefulDepth(const Value& value) {
  constexpr float kSigmoidReach = 9;
  constexpr float kHardSwishReach = 3;
  float depth = value.is_output() ? INFINITY : 0;
  for (const Use& use : value.uses()) {
    const Value* other = use.node->Is("Mul") && use.index < 2 ? use.node->input(1 - use.index) : nullptr;
    const Node* gate = other != nullptr ? other->producer() : nullptr;
    const bool is_swish = gate != nullptr && gate->Is("Sigmoid") && gate->input(0) == &value;
    depth = std::max(depth, is_swish || use.node->Is("Sigmoid") ? kSigmoidReach
                            : use.node->Is("HardSwish")         ? kHardSwishReach
                                                                : INFINITY);
  }
  return depth;
}

double CutError(const std::vector<float>& tail, float end) {
  double error = 0;
  for (size_t rank = 0; rank < tail.size() && tail[rank] > end; ++rank) error += std::pow(tail[rank] - end, 2);
  return error;
}

}  // namespace

std::optional<ActivationGrid> ChooseActivationGrid(const Value& value, const Calibration& calibration, int bits,
                                                   bool symmetric) {
  const std::vector<float> upper = calibration.OfValue(value, Measure::kUpperTail);
  if (upper.empty()) return std::nullopt;
  std::vector<float> lower = calibration.OfValue(value, Measure::kLowerTail);
  const float depth = UsefulDepth(value);
  for (float& number : lower) number = std::min(number, depth);
  const double count = calibration.OfValue(value, Measure::kNonZeros).front();
  const double steps = std::ldexp(1.0, bits) - (symmetric ? 2 : 1);
  const auto step_of = [&](float below, float above) {
    return (symmetric ? 2 * std::max(below, above) : below + above) / steps;
  };
  const auto error_of = [&](float below, float above, double cut_cost) {
    if (symmetric) below = above = std::max(below, above);
    return count * std::pow(step_of(below, above), 2) / 12 +
           cut_cost * (CutError(lower, below) + CutError(upper, above));
  };
  // With 16 bits there are levels to spare for what the samples did not show.
  const float room = bits > 8 ? 2 : 1;
  float below = lower.front() * room;
  float above = upper.front() * room;
  constexpr int kShares = 32;
  for (int low = 0; bits == 8 && low < kShares; ++low) {
    for (int high = 0; high < kShares; ++high) {
      // Nothing is known of the elements within the tails' ends.
      const float tried_below = std::lerp(lower.front(), lower.back(), static_cast<float>(low) / kShares);
      const float tried_above = std::lerp(upper.front(), upper.back(), static_cast<float>(high) / kShares);
      if (error_of(tried_below, tried_above, kCutCost) < error_of(below, above, kCutCost))
        std::tie(below, above) = std::pair(tried_below, tried_above);
    }
  }
  const auto scale = static_cast<float>(std::max(step_of(below, above), 1e-20));
  return ActivationGrid{scale, symmetric ? 0 : std::llround(below / scale), lower.front() + upper.front(),
                        error_of(below, above, 1) / count};
}

}  // namespace onnxsmith
