// Before: MatMul, Gemm and Gather on float weights. After: MatMulNBits and GatherBlockQuantized, or standard operators
// behind a blocked DequantizeLinear. Activations stay float.
#include "edits/quantize/quantizer.h"

namespace onnxsmith {
namespace {

RoundingScheme SchemeFor(Quantizer& job, const Layer& layer, int bits) {
  RoundingScheme scheme = {bits, job.options.block, Grid::kFull};
  // Feedback trades the weights' own errors for the product's, which would harm a table that is looked up too.
  if (layer.kind == Layer::Kind::kEmbedding || layer.tied) return scheme;
  scheme.feedback = job.FeedbackFor(layer);
  scheme.importance =
      scheme.feedback ? scheme.feedback->importance() : job.calibration.OfGroup(layer.group, Measure::kSquares);
  if (!scheme.importance.empty() && bits == 4 && !job.options.symmetric) scheme.grid = Grid::kShifted;
  return scheme;
}

// ONNX Runtime folds the Transposes into constants of the subgraph, which a DequantizeLinear can then read.
bool ReadsTransposed(const Quantizer& job, const Layer& layer) {
  return job.options.standard_operators && HasOuterWeights(layer);
}

const LevelConstants& BlockLevels(Quantizer& job, const Layer& layer, int bits) {
  const bool by_columns = ReadsTransposed(job, layer);
  return job.Shared(layer, Text("blocks", bits, by_columns ? " by columns" : ""), [&] {
    RoundingScheme scheme = SchemeFor(job, layer, bits);
    const bool standard = job.options.standard_operators;
    // TensorRT and others take no negative scales.
    if (standard && scheme.grid == Grid::kFull && job.options.symmetric) scheme.grid = Grid::kBalanced;
    const bool shifted = scheme.grid == Grid::kShifted;
    const StoredLevels stored(layer.matrix, std::move(scheme), layer.constant->name());
    const ElementType type = bits == 8 ? kInt8 : onnx::TensorProto::INT4;
    LevelConstants made = {stored};
    made.levels =
        &job.AddBeside(layer, "quantized", standard ? stored.Levels(type, by_columns) : stored.PackedLevels());
    made.scales = &job.AddBeside(layer, "scale", stored.Scales(!standard || by_columns));
    if (shifted)
      made.zeros =
          &job.AddBeside(layer, "zero_point", standard ? stored.Zeros(type, by_columns) : stored.PackedZeros());
    return made;
  });
}

// The product reads the table's entries as its columns.
void MultiplyByEntries(Quantizer& job, const Layer& layer) {
  const LevelConstants& table = job.ColumnLevels(layer, "entries", {8, 0, Grid::kBalanced}, true);
  job.Record(layer, "int8 weights", table.stored.error(), false);
  NodeBuilder add(*layer.node);
  if (HasOuterWeights(layer))
    return FinishProduct(add, layer, add.Add("MatMul", {&layer.input(), &WidenColumnLevels(add, job, layer, table)}));
  Value& weights = add.Add("DequantizeLinear", {table.levels, table.scales, table.zeros}, {IntAttribute("axis", 0)});
  FinishProduct(add, layer, add.Add("MatMul", {&layer.input(), &add.Transpose(weights, {1, 0})}));
}

}  // namespace

void QuantizeTableByEntries(Quantizer& job, const Layer& layer) {
  const LevelConstants& table = job.ColumnLevels(layer, "entries", {8, 0, Grid::kBalanced}, true);
  job.Record(layer, "int8 entries", table.stored.error(), false);
  NodeBuilder add(*layer.node);
  Value* entries = &add.Cast(add.Add("Gather", {table.levels, &layer.input()}), layer.type());
  if (job.options.unsigned_weights)
    entries = &add.Add("Sub", {entries, &add.Constant("zero", Tensor::Scalar(layer.type(), 128))});
  Value& scales = add.Add("Gather", {&add.Reshape(*table.scales, {-1, 1}), &layer.input()});
  add.Replace(*layer.node, add.Add("Mul", {entries, &scales}));
}

void QuantizeInBlocks(Quantizer& job, const Layer& layer, int bits) {
  const bool is_table = layer.kind == Layer::Kind::kEmbedding;
  const auto block = static_cast<int64_t>(job.options.block);
  // The standard Gather takes no blocks, and ONNX Runtime's takes only whole ones.
  const bool blocks_fit = !job.options.standard_operators && layer.matrix.depth % job.options.block == 0;
  if (is_table && !blocks_fit) return QuantizeTableByEntries(job, layer);
  if (layer.tied && (!blocks_fit || job.options.mode == QuantizeMode::kDynamic)) return MultiplyByEntries(job, layer);
  const LevelConstants& weights = BlockLevels(job, layer, bits);
  job.Record(layer, Text("int", bits, " blocks"), weights.stored.error(), bits < 8);
  NodeBuilder add(*layer.node);
  if (is_table) {
    Value& table = add.Reshape(*weights.levels, {static_cast<int64_t>(layer.matrix.width), -1});
    return add.Replace(*layer.node, add.AddForRuntime("GatherBlockQuantized", {&table, &layer.input(), weights.scales},
                                                      {IntAttribute("bits", bits), IntAttribute("block_size", block)}));
  }
  if (job.options.standard_operators) {
    std::vector<Value*> inputs = {weights.levels, weights.scales};
    if (weights.zeros != nullptr) inputs.push_back(weights.zeros);
    for (Value*& input : inputs) input = ReadsTransposed(job, layer) ? &add.Transpose(*input, {1, 0}) : input;
    Value& floats = add.Add("DequantizeLinear", inputs, {IntAttribute("axis", 0), IntAttribute("block_size", block)});
    return FinishProduct(add, layer, add.Add("MatMul", {&layer.input(), &floats}));
  }
  std::vector<Attribute> attributes = {IntAttribute("K", static_cast<int64_t>(layer.matrix.depth)),
                                       IntAttribute("N", static_cast<int64_t>(layer.matrix.width)),
                                       IntAttribute("bits", bits), IntAttribute("block_size", block)};
  constexpr int64_t kInt8Accuracy = 4;
  if (job.options.int8_products && layer.precision != Precision::kWide)
    attributes.push_back(IntAttribute("accuracy_level", kInt8Accuracy));
  FinishProduct(
      add, layer,
      add.AddForRuntime("MatMulNBits", {&layer.input(), weights.levels, weights.scales, weights.zeros}, attributes));
}

void QuantizeWeights(Quantizer& job) {
  for (const Layer& layer : job.found.layers) {
    if (layer.precision == Precision::kFloat) continue;
    const bool is_table = layer.kind == Layer::Kind::kEmbedding || layer.tied;
    const int asked = is_table ? job.options.embedding_bits : job.options.bits;
    QuantizeInBlocks(job, layer, layer.precision == Precision::kWide ? 8 : asked);
  }
}

}  // namespace onnxsmith
