// The nodes of a model that have weights to quantize.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "analysis/shapes.h"
#include "edits/quantize/weight_matrix.h"
#include "graph/model.h"

namespace onnxsmith {

enum class QuantizeMode { kWeights, kDynamic, kStatic };

enum class Precision {
  kAsked,  // What the mode and its arguments say.
  kWide,   // Weights of 8 bits, and float activations.
  kFloat,
};

struct Layer {
  enum class Kind { kProduct, kConvolution, kEmbedding };

  Node* node;
  Kind kind;
  // The constant that holds the weights, which the node may read through a Transpose.
  Value* constant;
  WeightMatrix matrix;
  // Layers that share an input or weights are measured as one, so that they can go on sharing them.
  size_t group = 0;
  // An embedding table that is also a product's weights, or that product.
  bool tied = false;
  Precision precision = Precision::kAsked;

  Value& input() const { return *node->input(kind == Kind::kEmbedding ? 1 : 0); }
  ElementType type() const { return matrix.tensor.type(); }
};

struct SkippedNode {
  const Node* node;
  std::string reason;
};

struct FoundLayers {
  // In running order.
  std::vector<Layer> layers;
  size_t group_count = 0;
  // Nodes with weights that the mode cannot quantize.
  std::vector<SkippedNode> skipped;
};

// Of the main graph and the subgraphs of standard operators, in running order.
std::vector<Node*> QuantizableNodes(const Graph& graph);

FoundLayers FindLayers(const Model& model, QuantizeMode mode, Shapes& shapes);

}  // namespace onnxsmith
