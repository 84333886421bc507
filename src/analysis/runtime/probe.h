// A probe reduces a model's values to a few numbers each inside the graph, so that a run returns one small tensor
// however large the values are.
#pragma once

#include <unordered_map>
#include <vector>

#include "analysis/runtime/statistics.h"

namespace onnxsmith {

struct ProbeRow {
  const Value* value;
  // Where its statistic's numbers begin.
  size_t offset;
};

struct Probe {
  // A flat float32 tensor of the main graph; null if nothing is measured.
  Value* numbers = nullptr;
  size_t length = 0;
  // In running order. A value of a function has a row for each call.
  std::vector<ProbeRow> rows;
};

struct Measurement {
  const Statistic* statistic;
  ElementType type;

  bool operator==(const Measurement&) const = default;
};

// Reaches into functions and the subgraphs of If, Loop and Scan. Values in other subgraphs get no row.
Probe AddProbe(Model& model, const std::unordered_map<const Value*, Measurement>& wanted);

}  // namespace onnxsmith
