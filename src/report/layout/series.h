// Inputs or outputs that differ only from their first number on, as a decoder's caches do: "past.0.key",
// "past.0.value", "past.1.key". Side by side they would be far wider than the model, so those of closed groups share
// one card.
#pragma once

#include <vector>

#include "graph/graph.h"

namespace onnxsmith {

using Series = std::vector<const Value*>;

// The long ones among these values, each in their order.
std::vector<Series> SeriesAmong(const std::vector<const Value*>& values);

}  // namespace onnxsmith
