// Slice nodes in one form for every opset.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "edits/simplify/rewriter.h"

namespace onnxsmith::simplify {

// Keeps the work for each node bounded.
inline constexpr size_t kMostParts = 256;

struct Cut {
  size_t axis;
  int64_t start;
  int64_t end;
  int64_t step = 1;
};

// Nothing unless the bounds are known. Where the step is 1 and the size is known, they are clamped to it; an end that
// equals a dynamic size becomes INT64_MAX.
std::optional<std::vector<Cut>> CutsOf(const Node& slice, Rewriter& rewriter);

bool IsWhole(const Cut& cut, const Value* data, Rewriter& rewriter);

// The cut of a Slice that takes one stretch of one axis of known size.
std::optional<Cut> SingleStretch(const Node& node, Rewriter& rewriter);

// Makes `node` that Slice of `data`.
void RewriteAsSlice(Node& node, Value& data, const std::vector<Cut>& cuts, Rewriter& rewriter);

}  // namespace onnxsmith::simplify
