// Finds attention by its meaning: a Softmax over the last axis, between two products, with scales and masks on the way.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "analysis/shapes.h"

namespace onnxsmith {

struct AttentionBlock {
  // Queries times transposed keys, and weights times values. Their operands have three axes or four.
  Node* scores;
  Node* mixing;
  Node* softmax;
  // What the scores are multiplied by before the Softmax.
  double scale = 1;
  // Masks or biases are applied to the scores. With zeros for scores, the Softmax's input is then their sum.
  bool has_bias = false;
  // The steps that apply them depend on the shape of the scores.
  bool needs_full_scores = false;
  bool reshapes_scores = false;
  // A row in which every key is masked gives zeros, and not NaN.
  bool zeroes_dead_rows = false;
};

// Why a Softmax that looks like attention cannot be fused; empty if it does not look like it.
using Obstacle = std::string;

std::variant<AttentionBlock, Obstacle> FindAttention(Node& softmax, Shapes& shapes);

// Whether `bias` is minus infinity wherever a key comes after its query, for queries that are the last of the keys.
bool IsProvablyCausal(const Value& bias, const Dim& queries, const Dim& keys, Shapes& shapes);

}  // namespace onnxsmith
