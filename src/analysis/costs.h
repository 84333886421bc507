#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "analysis/shapes.h"
#include "graph/model.h"

namespace onnxsmith {

// Counts stop here, where JavaScript's numbers stop being exact.
inline constexpr uint64_t kLargestCount = (uint64_t{1} << 53) - 1;

inline uint64_t AddCounts(uint64_t left, uint64_t right) {
  return std::min(std::min(left, kLargestCount) + std::min(right, kLargestCount), kLargestCount);
}

// A symbol that is not listed is unknown. Exporters make such symbols up for sizes that depend on the data.
using SymbolSizes = std::map<std::string, int64_t, std::less<>>;

// What one run of a node costs, with its subgraphs and the function that it calls. An If costs its dearer branch.
struct NodeCost {
  uint64_t parameters = 0;        // Elements of the constants that it reads or holds. A Constant node itself has none.
  uint64_t macs = 0;              // Of convolutions, matrix products, recurrent cells and attention.
  uint64_t activation_bytes = 0;  // The size of its outputs.
  bool complete = true;           // False if a size, a trip count or the operator's work is unknown.
};

NodeCost CostOf(const Node& node, Shapes& shapes, const SymbolSizes& symbols = {});

// The data of an initializer or of a Constant node's output; of a sparse one, the values that are stored.
std::optional<Tensor> StoredParameters(const Value& value);

// The most that fed inputs and results take at one time, when `graph`'s nodes run in file order.
uint64_t PeakActivationBytes(const Graph& graph, Shapes& shapes, const SymbolSizes& symbols);

}  // namespace onnxsmith
