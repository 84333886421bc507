// Finds attention by its meaning: a Softmax over the last axis, between two products, with scales and masks on the way.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "analysis/shapes.h"

namespace onnxsmith {

// Any score is lost beside it, and a scale does not make it overflow.
inline constexpr double kAbsorbingNumber = -1e30;

// A node between the scores and the Softmax.
struct ScoreStep {
  enum class Kind {
    // A Reshape or the like.
    kView,
    // A Cast, or the Tanh of a soft cap: no bias comes before it, or it leaves the bias as it is.
    kPassing,
    kScale,
    // A factor for each head or query, which can go to the queries.
    kQueryFactor,
    kBias,
    // A Where whose other number is too mild to absorb a score, and that is the only mask.
    kMildMask,
  };

  Node* node;
  // The input that carries the scores.
  size_t index;
  Kind kind = Kind::kPassing;

  bool joins_bias() const { return kind == Kind::kBias || kind == Kind::kMildMask; }
};

struct AttentionBlock {
  // Queries times transposed keys, and weights times values.
  Node* scores;
  Node* mixing;
  Node* softmax;
  // In running order.
  std::vector<ScoreStep> steps;
  // What the scores are multiplied by before the Softmax.
  double scale = 1;
  // The scaled scores x become cap * tanh(x / cap); 0 if they do not.
  double cap = 0;
  // A row in which every key is masked gives zeros, and not NaN.
  bool zeroes_dead_rows = false;
  // The scores are seen as [batch, heads, queries, keys], and the keys and values have `key_heads` in that view.
  int64_t heads = 1;
  int64_t key_heads = 1;
};

// Why a Softmax that looks like attention cannot be fused; empty if it does not look like it.
using Obstacle = std::string;

std::variant<AttentionBlock, Obstacle> FindAttention(Node& softmax, Shapes& shapes);

// The two products around a Softmax, as far as they are Einsums.
std::vector<Node*> EinsumsAround(Node& softmax);

}  // namespace onnxsmith
