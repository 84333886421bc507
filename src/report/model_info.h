#pragma once

#include <string>

#include "analysis/costs.h"
#include "graph/model.h"
#include "support/json.h"
#include "tensor/statistics.h"

namespace onnxsmith {

struct InfoOptions {
  bool statistics = true;  // The only part that reads weights.
  bool costs = true;
  bool per_node = false;
  SymbolSizes symbols;
};

// The ModelInfo of ts/results/info.ts. Refuses a size for a symbol that no input has.
Json DescribeModel(const Model& model, const InfoOptions& options);

// OnnxSharp's tables, then ours. `info` is what DescribeModel gave for this model.
std::string InfoMarkdown(const Model& model, const Json& info);

Json OpsetsToJson(const Model& model);

// The TensorSummary of ts/results/statistics.ts.
Json SummaryToJson(const Summary& summary, ElementType type);

// Adds "operators" and, if they are wanted, "costs".
void DescribeOperators(const Model& model, Shapes& shapes, const InfoOptions& options, Json& info);

}  // namespace onnxsmith
