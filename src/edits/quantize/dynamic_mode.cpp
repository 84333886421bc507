// Before: y = MatMul(x, w). After: DynamicQuantizeLinear(x / s), MatMulInteger by int8 weights s * w, and a scaling
// back, in the form that ONNX Runtime fuses. With samples, s moves each input channel's outliers into the weights.
#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "edits/quantize/quantizer.h"

namespace onnxsmith {
namespace {

constexpr size_t kColumnsExamined = 256;

struct Smoothing {
  // Divide the input's channels and multiply the weights' rows. Empty for none.
  std::vector<float> factors;
  // Of the smoothed channels.
  std::vector<float> mean_squares;
  std::vector<float> highest_levels;
  // Noise power over signal power in the results, from rounding the input.
  double input_error = 0;
};

// Chooses the factors of one group of layers by the noise that they would leave.
class Smoother {
 public:
  Smoother(const Quantizer& job, const std::vector<const Layer*>& layers)
      : highs_(job.calibration.OfGroup(layers.front()->group, Measure::kHighs)),
        lows_(job.calibration.OfGroup(layers.front()->group, Measure::kLows)),
        squares_(job.calibration.OfGroup(layers.front()->group, Measure::kSquares)) {
    if (highs_.empty()) return;
    const float rows = job.calibration.OfGroup(layers.front()->group, Measure::kRows).front();
    for (float& square : squares_) square /= rows;
    row_peaks_.resize(highs_.size());
    row_powers_.resize(highs_.size());
    for (const Layer* layer : layers) {
      may_smooth_ = may_smooth_ && !layer->tied;
      const size_t columns = std::min(layer->matrix.width, kColumnsExamined);
      std::vector<float>& tile = tiles_.emplace_back();
      layer->matrix.ReadTile(0, highs_.size(), 0, columns, columns, tile);
      for (size_t at = 0; at < tile.size(); ++at) {
        row_peaks_[at / columns] = std::max(row_peaks_[at / columns], std::abs(tile[at]));
        row_powers_[at / columns] += tile[at] * tile[at];
      }
    }
  }

  Smoothing Choose() const {
    if (highs_.empty()) return {};
    std::vector<float> best(highs_.size(), 1);
    // The Mul that smoothing adds has to earn its time.
    double least = 0.8 * (InputNoise(best) + WeightNoise(best));
    Smoothing chosen;
    for (int tenths = 3; may_smooth_ && tenths <= 9; ++tenths) {
      const std::vector<float> factors = FactorsAt(static_cast<float>(tenths) / 10);
      const double noise = InputNoise(factors) + WeightNoise(factors);
      if (noise < least) std::tie(least, best, chosen.factors) = std::tuple(noise, factors, factors);
    }
    const auto [low, high] = RangeAfter(best);
    for (size_t row = 0; row < best.size(); ++row) {
      chosen.mean_squares.push_back(squares_[row] / best[row] / best[row]);
      chosen.highest_levels.push_back(high + low > 0 ? 255 * (highs_[row] / best[row] + low) / (high + low) : 0);
    }
    const double signal = std::inner_product(squares_.begin(), squares_.end(), row_powers_.begin(), 0.0);
    chosen.input_error = signal > 0 ? InputNoise(best) / signal : 0;
    return chosen;
  }

 private:
  std::vector<float> FactorsAt(float strength) const {
    std::vector<float> peaks(highs_.size());
    std::ranges::transform(highs_, lows_, peaks.begin(), [](float high, float low) { return std::max(high, low); });
    // A channel that the samples hardly used may be larger on other data, so it is not blown up.
    const float least_peak = std::max(MedianOf(peaks) / 2, 1e-6F);
    const float least_weight = std::max(MedianOf(row_peaks_) / 16, 1e-6F);
    std::vector<float> factors;
    for (size_t row = 0; row < peaks.size(); ++row) {
      factors.push_back(std::pow(std::max(peaks[row], least_peak), strength) /
                        std::pow(std::max(row_peaks_[row], least_weight), 1 - strength));
    }
    const float median = MedianOf(factors);
    for (float& factor : factors) factor /= median;
    return factors;
  }

  static float MedianOf(std::vector<float> numbers) {
    std::ranges::sort(numbers);
    return numbers[numbers.size() / 2];
  }

  // How far the smoothed input reaches below and above zero.
  std::pair<float, float> RangeAfter(const std::vector<float>& factors) const {
    std::pair<float, float> range;
    for (size_t row = 0; row < factors.size(); ++row)
      range = {std::max(range.first, lows_[row] / factors[row]), std::max(range.second, highs_[row] / factors[row])};
    return range;
  }

  // A rounding error is uniform within a step, but never more than the number that is rounded.
  double InputNoise(const std::vector<float>& factors) const {
    const auto [low, high] = RangeAfter(factors);
    double noise = 0;
    for (size_t row = 0; row < factors.size(); ++row) {
      const double step = (low + high) / 255 * factors[row];
      noise += std::min<double>(step * step / 12, squares_[row]) * row_powers_[row];
    }
    return noise;
  }

  double WeightNoise(const std::vector<float>& factors) const {
    double inputs = 0;
    for (size_t row = 0; row < factors.size(); ++row) inputs += squares_[row] / factors[row] / factors[row];
    double steps = 0;
    for (const std::vector<float>& tile : tiles_) {
      std::vector<float> peaks(tile.size() / factors.size());
      for (size_t row = 0, at = 0; row < factors.size(); ++row) {
        for (float& peak : peaks) peak = std::max(peak, std::abs(tile[at++]) * factors[row]);
      }
      for (const float peak : peaks) steps += peak * peak / (127 * 127);
    }
    return inputs * steps / 12;
  }

  std::vector<float> highs_, lows_, squares_, row_peaks_, row_powers_;
  std::vector<std::vector<float>> tiles_;
  bool may_smooth_ = true;
};

// The DynamicQuantizeLinear of a layer's input, before the first layer that reads it.
Node& QuantizeInput(const Layer& layer, const Smoothing& smoothing) {
  NodeBuilder add(*layer.node);
  Value* input = layer.type() == kFloat32 ? &layer.input() : &add.Cast(layer.input(), kFloat32);
  if (!smoothing.factors.empty()) {
    std::vector<float> inverses;
    for (const float factor : smoothing.factors) inverses.push_back(1 / factor);
    input = &add.Add("Mul",
                     {input, &add.Constant("smoothing", TensorOfFloats(kFloat32, {std::ssize(inverses)}, inverses))});
  }
  Node& node = *add.Add("DynamicQuantizeLinear", {input}).producer();
  node.SetOutput(1, &node.graph().NewValue(node.name() + "_scale"));
  node.SetOutput(2, &node.graph().NewValue(node.name() + "_zero_point"));
  return node;
}

void MultiplyIntegers(Quantizer& job, Layer layer, const Smoothing& smoothing, const Node& input) {
  layer.matrix.row_factors = smoothing.factors;
  const LevelConstants& weights =
      layer.tied ? job.ColumnLevels(layer, "entries", {8, 0, Grid::kBalanced}, true)
                 : job.ColumnLevels(layer, "columns", {8, 0, Grid::kBalanced, smoothing.mean_squares}, false);
  job.CheckSaturation(layer, weights.stored, smoothing.highest_levels);
  job.Record(layer, "int8 dynamic", weights.stored.error() + smoothing.input_error, true);
  NodeBuilder add(*layer.node);
  Value* levels = layer.tied ? &add.Transpose(*weights.levels, {1, 0}) : weights.levels;
  Value& sums = add.Cast(add.Add("MatMulInteger", {input.output(0), levels, input.output(2), weights.zeros}), kFloat32);
  Value* scales = layer.type() == kFloat32 ? weights.scales : &add.Cast(*weights.scales, kFloat32);
  Value& product = add.Add("Mul", {&sums, &add.Add("Mul", {input.output(1), scales})});
  FinishProduct(add, layer, layer.type() == kFloat32 ? product : add.Cast(product, layer.type()));
}

}  // namespace

void QuantizeDynamically(Quantizer& job) {
  std::vector<std::vector<const Layer*>> groups(job.found.group_count);
  for (const Layer& layer : job.found.layers) {
    if (layer.precision == Precision::kAsked) groups[layer.group].push_back(&layer);
  }
  std::map<size_t, Smoothing> smoothings;
  std::map<std::pair<const Value*, const Graph*>, const Node*> inputs;
  for (const Layer& layer : job.found.layers) {
    if (layer.precision == Precision::kFloat) continue;
    if (layer.kind == Layer::Kind::kEmbedding) {
      QuantizeTableByEntries(job, layer);
    } else if (layer.precision == Precision::kWide) {
      QuantizeInBlocks(job, layer, 8);
    } else {
      if (!smoothings.contains(layer.group)) smoothings[layer.group] = Smoother(job, groups[layer.group]).Choose();
      const Node*& input = inputs[{&layer.input(), &layer.node->graph()}];
      if (input == nullptr) input = &QuantizeInput(layer, smoothings[layer.group]);
      MultiplyIntegers(job, layer, smoothings[layer.group], *input);
    }
  }
}

}  // namespace onnxsmith
