#include "edits/quantize/quantizer.h"

#include "graph/constants.h"
#include "graph/rewiring.h"
#include "support/progress.h"

namespace onnxsmith {

const LevelConstants& Quantizer::Shared(const Layer& layer, const std::string& form,
                                        const std::function<LevelConstants()>& make) {
  const std::tuple<const Value*, bool, float, std::string> key(layer.constant, layer.matrix.by_columns,
                                                               layer.matrix.factor, form);
  const auto known = constants_.find(key);
  return known != constants_.end() ? known->second : constants_.emplace(key, make()).first->second;
}

std::shared_ptr<const ErrorFeedback> Quantizer::FeedbackFor(const Layer& layer) {
  if (feedback_group_ == layer.group) return feedback_;
  feedback_.reset();
  const std::vector<float> gram = calibration.OfGroup(layer.group, Measure::kGram);
  if (!gram.empty()) feedback_ = std::make_shared<ErrorFeedback>(gram, layer.matrix.depth);
  feedback_group_ = layer.group;
  return feedback_;
}

Value& Quantizer::AddBeside(const Layer& layer, std::string_view suffix, Tensor tensor) {
  return AddConstant(layer.constant->graph(), Text(layer.constant->name(), '_', suffix), std::move(tensor));
}

const LevelConstants& Quantizer::ColumnLevels(const Layer& layer, const std::string& form, RoundingScheme scheme,
                                              bool by_columns) {
  return Shared(layer, form, [&] {
    const StoredLevels stored(layer.matrix, std::move(scheme), layer.constant->name());
    const ElementType type = options.unsigned_weights ? kUint8 : kInt8;
    const Shape columns = {static_cast<int64_t>(layer.matrix.width)};
    Tensor levels = stored.Levels(type, by_columns);
    if (layer.kind == Layer::Kind::kConvolution) levels = levels.WithShape(layer.matrix.tensor.shape());
    const std::vector<int64_t> zeros(layer.matrix.width, options.unsigned_weights ? 128 : 0);
    return LevelConstants{stored, &AddBeside(layer, "quantized", levels),
                          &AddBeside(layer, "scale", stored.Scales(true).WithShape(columns)),
                          &AddBeside(layer, "zero_point", Tensor::FromInts(type, columns, zeros))};
  });
}

void Quantizer::RemoveUnreadZeros() {
  for (const auto& [key, made] : constants_) {
    if (made.zeros != nullptr) RemoveIfUnread({made.zeros});
  }
}

void Quantizer::Record(const Layer& layer, std::string form, double error, bool can_widen) {
  const Node& node = *layer.node;
  done.push_back({node.name(), node.op_type(), node.output()->name(), std::move(form), error,
                  layer.matrix.tensor.element_count(), can_widen});
  ReportProgress("Quantizing", static_cast<double>(done.size()), static_cast<double>(found.layers.size()));
}

// Without VNNI, ONNX Runtime adds the products of neighbouring rows in 16 bits.
void Quantizer::CheckSaturation(const Layer& layer, const StoredLevels& stored, const std::vector<float>& highest) {
  if (!saturating.empty() || options.unsigned_weights) return;
  const auto rounded = stored.Rounded();
  for (size_t column = 0; column < layer.matrix.width; ++column) {
    const auto product = [&](size_t row) {
      return static_cast<float>(rounded->Level(8, row, column) - 128) * (highest.empty() ? 255 : highest[row]);
    };
    for (size_t row = 0; row + 1 < layer.matrix.depth; row += 2) {
      if (std::abs(product(row) + product(row + 1)) <= INT16_MAX) continue;
      saturating = Describe(*layer.node);
      return;
    }
  }
}

bool HasOuterWeights(const Layer& layer) { return &layer.constant->graph() != &layer.node->graph(); }

Value& WidenColumnLevels(NodeBuilder& add, const Quantizer& job, const Layer& layer, const LevelConstants& weights) {
  Value* floats = &add.Cast(layer.tied ? add.Transpose(*weights.levels, {1, 0}) : *weights.levels, layer.type());
  if (job.options.unsigned_weights)
    floats = &add.Add("Sub", {floats, &add.Constant("zero", Tensor::Scalar(layer.type(), 128))});
  return add.Add("Mul", {floats, weights.scales});
}

void FinishProduct(NodeBuilder& add, const Layer& layer, Value& product) {
  Value* bias = layer.node->input(2);
  const float beta = layer.node->Float("beta", 1);
  if (bias == nullptr || beta == 0) return add.Replace(*layer.node, product);
  if (beta != 1) bias = &add.Add("Mul", {bias, &add.Constant("beta", Tensor::Scalar(layer.type(), beta))});
  add.Replace(*layer.node, add.Add("Add", {&product, bias}));
}

}  // namespace onnxsmith
