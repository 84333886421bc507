#pragma once

#include <span>
#include <vector>

#include "graph/model.h"

namespace onnxsmith {

struct TransposedTwin {
  Value* kept;
  Value* dropped;  // Its readers can see `kept`.
};

// Pairs those of `constants` that are large matrices, one the transpose of the other. A table that a Gather reads is
// the one that is kept, since its rows can then be read, and quantized, where they lie.
std::vector<TransposedTwin> FindTransposedTwins(std::span<Value* const> constants);

}  // namespace onnxsmith
