// What the graph says of the values that an input may hold, so that generated inputs are ones that it can run on.
#pragma once

#include <cstdint>
#include <optional>
#include <set>

#include "analysis/shapes.h"

namespace onnxsmith {

struct InputHints {
  // Its elements index a table of this many rows (the smallest, if there are several), as token ids do.
  std::optional<int64_t> index_limit;
  // The single integers that it is tested against, such as a sample rate that chooses a branch.
  std::set<int64_t> compared_with;
};

InputHints HintsFor(const Value& input, Shapes& shapes);

}  // namespace onnxsmith
