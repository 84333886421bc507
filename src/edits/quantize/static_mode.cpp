// Before: float layers. After: a QuantizeLinear and DequantizeLinear pair on each value of the integer region, and
// weights and biases behind a DequantizeLinear. Runtimes fuse those into integer kernels.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "edits/quantize/activation_range.h"
#include "edits/quantize/integer_region.h"
#include "edits/quantize/quantizer.h"
#include "graph/constants.h"
#include "graph/rewiring.h"

namespace onnxsmith {
namespace {

// Under one scale, the smaller of two values that differ by this much would keep fewer than four levels.
constexpr float kMostUnequalSpans = 64;
// Half of int32's range is left for the sums.
constexpr double kLargestBiasLevel = 0x1p30;

// The Concat that a value's elements come from unchanged; null if there is none.
const Node* JoinBehind(const Value& value) {
  const Node* maker = value.producer();
  while (maker != nullptr && KeepsLevels(*maker) && maker->input(0) != nullptr) maker = maker->input(0)->producer();
  return maker != nullptr && maker->Is("Concat") ? maker : nullptr;
}

// What each column adds to its sums. Nothing if the layer has no such bias and can be given none.
std::optional<std::vector<float>> BiasOf(const Layer& layer) {
  if (layer.node->Is("MatMul") || layer.node->Float("beta", 1) != 1) return std::nullopt;
  if (layer.node->input(2) == nullptr) return std::vector<float>(layer.matrix.width);
  const std::optional<Tensor> bias = ConstantOf(layer.node->input(2));
  if (!bias || bias->element_count() != layer.matrix.width ||
      (bias->rank() > 0 && bias->shape().back() != static_cast<int64_t>(layer.matrix.width))) {
    return std::nullopt;
  }
  return FloatsOf(*bias, 0, layer.matrix.width);
}

// Gives the input channel that a weight meets.
auto ChannelsOf(const Layer& layer) {
  const WeightMatrix& matrix = layer.matrix;
  const size_t per_group =
      layer.kind == Layer::Kind::kConvolution ? static_cast<size_t>(matrix.tensor.shape()[1]) : matrix.depth;
  const auto groups = static_cast<size_t>(layer.node->Int("group", 1));
  return [=, width = matrix.width, taps = matrix.depth / per_group](size_t row, size_t column) {
    return column * groups / width * per_group + row / taps;
  };
}

class StaticQuantizer {
 public:
  StaticQuantizer(Quantizer& job, Shapes& shapes) : job_(&job), shapes_(&shapes) {}

  void Run(const Model& model) {
    std::unordered_set<const Node*> integer_layers;
    for (const Layer& layer : job_->found.layers) {
      if (layer.precision != Precision::kAsked || layer.kind == Layer::Kind::kEmbedding) continue;
      const std::string obstacle = ObstacleTo(layer.input());
      if (obstacle.empty()) integer_layers.insert(layer.node);
      if (!obstacle.empty())
        job_->found.skipped.push_back({layer.node, "only its weights are quantized, as " + obstacle});
    }
    const IntegerRegion region(model, integer_layers, [this](const Value& value) { return ObstacleTo(value).empty(); });
    std::vector<ElementType> types;
    for (const Value* value : region.values()) types.push_back(shapes_->ElementTypeOf(*value));
    for (const Layer& layer : job_->found.layers) {
      if (layer.precision == Precision::kFloat || layer.kind == Layer::Kind::kEmbedding) continue;
      QuantizeLayer(layer, integer_layers.contains(layer.node) ? GridOf(region.SourceOf(layer.input())) : std::nullopt);
    }
    for (size_t i = 0; i < types.size(); ++i) AddPair(*region.values()[i], types[i], region);
    for (const Layer& layer : job_->found.layers) {
      if (layer.precision != Precision::kFloat && layer.kind == Layer::Kind::kEmbedding)
        QuantizeTableByEntries(*job_, layer);
    }
  }

 private:
  const std::optional<ActivationGrid>& GridOf(const Value& value) {
    const auto [entry, is_new] = grids_.try_emplace(&value);
    if (is_new)
      entry->second =
          ChooseActivationGrid(value, job_->calibration, job_->options.activation_bits, job_->options.symmetric);
    return entry->second;
  }

  std::string ObstacleTo(const Value& value) {
    if (!GridOf(value)) return "the samples did not reach its input, or gave only zeros";
    const Node* join = JoinBehind(value);
    if (join == nullptr || job_->options.activation_bits > 8) return "";
    for (const Value* part : join->inputs()) {
      if (part != nullptr && GridOf(*part) && GridOf(*part)->span * kMostUnequalSpans < GridOf(value)->span)
        return "its input joins values of very different sizes";
    }
    return "";
  }

  void AddPair(Value& value, ElementType type, const IntegerRegion& region) {
    const ActivationGrid grid = *GridOf(region.SourceOf(value));
    const bool is_wide = job_->options.activation_bits > 8;
    const ElementType level = job_->options.symmetric ? (is_wide ? onnx::TensorProto::INT16 : kInt8)
                              : is_wide               ? onnx::TensorProto::UINT16
                                                      : kUint8;
    const std::vector<Use> uses(value.uses().begin(), value.uses().end());
    Graph& graph = value.graph();
    NodeBuilder add(graph, value.producer() != nullptr ? value.producer()->next() : graph.first_node(), value.name());
    // Float16's smallest number stands for a scale that it cannot hold.
    Value& scale = add.Constant("scale", Tensor::Scalar(type, std::max(grid.scale, type == kFloat32 ? 0 : 0x1p-24F)));
    Value& zero = add.Constant("zero_point", Tensor::Scalar(level, static_cast<double>(grid.zero)));
    Value& levels = add.Add("QuantizeLinear", {&value, &scale, &zero});
    Value& rounded = add.Add("DequantizeLinear", {&levels, &scale, &zero});
    for (const Use& use : uses) {
      if (region.ReadsRounded(use, value)) use.node->SetInput(use.index, use.node->Is("Shape") ? &levels : &rounded);
    }
    RemoveIfUnread({&rounded});
  }

  // Without `input`, the layer computes in float.
  void QuantizeLayer(const Layer& layer, const std::optional<ActivationGrid>& input) {
    const std::vector<float> squares = job_->calibration.OfGroup(layer.group, Measure::kSquares);
    std::optional<std::vector<float>> bias = BiasOf(layer);
    const bool has_integer_bias =
        input && bias && !job_->options.symmetric && job_->options.activation_bits == 8 && layer.type() == kFloat32;
    RoundingScheme scheme = {8, 0, Grid::kBalanced};
    for (size_t row = 0; row < layer.matrix.depth && !squares.empty(); ++row)
      scheme.importance.push_back(layer.node->Int("group", 1) == 1 ? squares[ChannelsOf(layer)(row, 0)] : 1);
    for (size_t column = 0; column < layer.matrix.width && has_integer_bias; ++column)
      scheme.least_scales.push_back(
          static_cast<float>(2 * std::abs((*bias)[column]) / input->scale / kLargestBiasLevel));
    const bool by_columns = layer.kind == Layer::Kind::kConvolution || layer.tied;
    const LevelConstants& weights = job_->ColumnLevels(layer, by_columns ? "entries" : "columns", scheme, by_columns);
    double error = weights.stored.error();
    if (input && !squares.empty()) {
      const double elements = job_->calibration.OfGroup(layer.group, Measure::kRows).front() * std::ssize(squares);
      error += input->noise * elements / std::max(std::accumulate(squares.begin(), squares.end(), 0.0), 1e-30);
    }
    if (input && job_->options.activation_bits == 8 && !job_->options.symmetric && layer.node->Int("group", 1) == 1)
      job_->CheckSaturation(layer, weights.stored, {});
    job_->Record(layer, input ? Text("int", job_->options.activation_bits, " static") : "int8 weights", error,
                 input.has_value());

    const std::vector<Value*> replaced = {layer.node->input(1), layer.node->input(2)};
    NodeBuilder add(*layer.node);
    if (!input && layer.kind == Layer::Kind::kProduct && HasOuterWeights(layer)) {
      layer.node->SetInput(1, &WidenColumnLevels(add, *job_, layer, weights));
    } else {
      Value* floats = &add.Add("DequantizeLinear", {weights.levels, weights.scales, weights.zeros},
                               {IntAttribute("axis", by_columns ? 0 : 1)});
      layer.node->SetInput(1, layer.tied ? &add.Transpose(*floats, {1, 0}) : floats);
    }
    for (const char* folded : {"alpha", "transB"}) layer.node->RemoveAttribute(folded);
    if (bias) {
      CorrectBias(layer, *weights.stored.Rounded(), *bias);
      layer.node->SetInput(2,
                           &AddBias(add, layer, *bias, *weights.stored.Rounded(), has_integer_bias ? input->scale : 0));
    }
    RemoveIfUnread(replaced.back() != nullptr ? replaced : std::vector{replaced.front()});
  }

  // Rounded weights shift each column's mean, since inputs are seldom centred. The bias takes that back.
  void CorrectBias(const Layer& layer, const RoundedWeights& rounded, std::vector<float>& bias) const {
    const std::vector<float> sums = job_->calibration.OfGroup(layer.group, Measure::kSums);
    if (sums.empty()) return;
    const float count = job_->calibration.OfGroup(layer.group, Measure::kRows).front();
    const auto channel_of = ChannelsOf(layer);
    std::vector<float> weights;
    layer.matrix.ReadTile(0, layer.matrix.depth, 0, bias.size(), bias.size(), weights);
    for (size_t row = 0; row < layer.matrix.depth; ++row) {
      for (size_t column = 0; column < bias.size(); ++column) {
        const float stored = static_cast<float>(rounded.Level(8, row, column) - 128) * rounded.scales[column];
        bias[column] -= (stored - weights[row * bias.size() + column]) * sums[channel_of(row, column)] / count;
      }
    }
  }

  // On the levels of the integer sums, unless `input_scale` is 0 or they cannot hold it.
  static Value& AddBias(NodeBuilder& add, const Layer& layer, const std::vector<float>& bias,
                        const RoundedWeights& rounded, float input_scale) {
    const Shape shape = {std::ssize(bias)};
    std::vector<float> scales;
    std::vector<double> levels;
    for (size_t column = 0; column < bias.size(); ++column) {
      scales.push_back(input_scale * rounded.scales[column]);
      levels.push_back(std::nearbyint(static_cast<double>(bias[column]) / scales.back()));
      if (!(std::abs(levels.back()) <= kLargestBiasLevel))
        return add.Constant("bias", TensorOfFloats(layer.type(), shape, bias));
    }
    return add.Add("DequantizeLinear",
                   {&add.Constant("bias_quantized", Tensor::FromDoubles(kInt32, shape, levels)),
                    &add.Constant("bias_scale", TensorOfFloats(kFloat32, shape, scales))},
                   {IntAttribute("axis", 0)});
  }

  Quantizer* job_;
  Shapes* shapes_;
  std::unordered_map<const Value*, std::optional<ActivationGrid>> grids_;
};

}  // namespace

std::vector<Value*> StaticActivations(const Model& model, const FoundLayers& found, Shapes& shapes) {
  std::unordered_set<const Node*> layers;
  for (const Layer& layer : found.layers) {
    if (layer.kind != Layer::Kind::kEmbedding) layers.insert(layer.node);
  }
  const auto has_type = [&shapes](const Value& value) { return shapes.ElementTypeOf(value) != kUndefined; };
  const IntegerRegion region(model, layers, has_type);
  std::vector<Value*> values;
  std::unordered_set<const Value*> listed;
  const auto list = [&](Value* value) {
    if (value != nullptr && has_type(*value) && listed.insert(value).second) values.push_back(value);
  };
  for (Value* value : region.values()) {
    list(value);
    if (const Node* join = JoinBehind(*value)) std::for_each(join->inputs().begin(), join->inputs().end(), list);
  }
  return values;
}

void QuantizeStatically(Quantizer& job, const Model& model, Shapes& shapes) { StaticQuantizer(job, shapes).Run(model); }

}  // namespace onnxsmith
