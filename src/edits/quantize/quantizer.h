// One run of `quantize`: what it was asked, what it found and what it has done. Each mode has a file of its own.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "edits/common/node_builder.h"
#include "edits/quantize/calibration.h"
#include "edits/quantize/layers.h"
#include "edits/quantize/rounding.h"

namespace onnxsmith {

struct QuantizeOptions {
  QuantizeMode mode;
  int bits;
  int embedding_bits;
  int activation_bits;
  size_t block;
  bool standard_operators;
  bool symmetric;
  bool unsigned_weights;
  bool int8_products;
};

struct QuantizedLayer {
  // The node may be gone.
  std::string name;
  std::string op_type;
  std::string output;
  std::string form;
  // Noise power over signal power in its result, from its own rounding alone.
  double error;
  uint64_t weights;
  // Whether Precision::kWide would be more exact.
  bool can_widen;
};

// Levels, scales and perhaps zeros, as constants of the model.
struct LevelConstants {
  StoredLevels stored;
  Value* levels;
  Value* scales;
  Value* zeros;
};

class Quantizer {
 public:
  Quantizer(const QuantizeOptions& options, FoundLayers& found, const Calibration& calibration)
      : options(options), found(found), calibration(calibration) {}

  const QuantizeOptions& options;
  FoundLayers& found;
  const Calibration& calibration;
  std::vector<QuantizedLayer> done;
  // The first layer whose integer products can saturate on x86 processors without VNNI, as Describe gives it.
  std::string saturating;

  // Layers that share weights in one `form` share the constants that `make` adds for the first.
  const LevelConstants& Shared(const Layer& layer, const std::string& form,
                               const std::function<LevelConstants()>& make);
  // Null if the layer's group has no Gram matrix.
  std::shared_ptr<const ErrorFeedback> FeedbackFor(const Layer& layer);
  // Beside the layer's weights, and named after them.
  static Value& AddBeside(const Layer& layer, std::string_view suffix, Tensor tensor);
  // One scale for each column. The levels are [width, depth] if `by_columns`.
  const LevelConstants& ColumnLevels(const Layer& layer, const std::string& form, RoundingScheme scheme,
                                     bool by_columns);

  // Some forms have no use for the zeros that come with their levels.
  void RemoveUnreadZeros();

  // Call it before the layer's node is replaced.
  void Record(const Layer& layer, std::string form, double error, bool can_widen);
  // `highest` is the greatest level of each row's input; empty if any may be 255.
  void CheckSaturation(const Layer& layer, const StoredLevels& stored, const std::vector<float>& highest);

 private:
  std::map<std::tuple<const Value*, bool, float, std::string>, LevelConstants> constants_;
  // Only the latest is kept, since each is as large as its Gram matrix and a group's layers mostly follow one another.
  std::optional<size_t> feedback_group_;
  std::shared_ptr<const ErrorFeedback> feedback_;
};

// ONNX Runtime cannot load a DequantizeLinear that reads an outer graph's constants for a product of float inputs.
bool HasOuterWeights(const Layer& layer);

// The [depth, width] weights of such a product from its ColumnLevels, by operators that runtimes fold.
Value& WidenColumnLevels(NodeBuilder& add, const Quantizer& job, const Layer& layer, const LevelConstants& weights);

// Adds Gemm's bias to the product that replaces it, and puts the result in the node's place.
void FinishProduct(NodeBuilder& add, const Layer& layer, Value& product);

// Weights in blocks, and float activations. In weights_mode.cpp.
void QuantizeInBlocks(Quantizer& job, const Layer& layer, int bits);
// A table of int8 with a scale for each entry. In weights_mode.cpp.
void QuantizeTableByEntries(Quantizer& job, const Layer& layer);

void QuantizeWeights(Quantizer& job);
void QuantizeDynamically(Quantizer& job);

// Every value that the static mode may quantize, whichever layers are chosen.
std::vector<Value*> StaticActivations(const Model& model, const FoundLayers& found, Shapes& shapes);
void QuantizeStatically(Quantizer& job, const Model& model, Shapes& shapes);

}  // namespace onnxsmith
