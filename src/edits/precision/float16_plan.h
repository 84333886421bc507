// Which nodes can compute in float16 without harm.
#pragma once

#include <cstddef>
#include <string>
#include <unordered_set>
#include <vector>

#include "edits/precision/magnitudes.h"
#include "graph/model.h"

namespace onnxsmith {

struct Float16Options {
  std::vector<std::string> keep_operators;
  // Converted although they are sensitive.
  std::vector<std::string> convert_operators;
  std::unordered_set<const Node*> keep_nodes;
  MeasuredRanges ranges;
};

// The slots of a node that go from float32 to float16.
struct HalvedNode {
  Node* node;
  std::vector<size_t> inputs;
  std::vector<size_t> outputs;
};

enum class KeepReason {
  kAsked,
  kMeasuredHuge,
  kMeasuredTiny,
  kSensitive,
  kWhole,
  kHuge,
  kTiny,
  kDelicate,
  kCarried,
  kQuantized,
  kRuntimeFault,
  kUnsupported,
};

struct KeptNode {
  const Node* node;
  KeepReason reason;
};

struct Float16Plan {
  std::vector<HalvedNode> halved;
  std::vector<KeptNode> kept;
  // Large weights of kept nodes, which can be stored in float16 all the same.
  std::vector<Value*> stored_halved;
  // The model's inputs and outputs that float16 may not hold.
  std::unordered_set<const Value*> wide_ports;
};

// Covers the main graph and its subgraphs, which must be sorted.
Float16Plan PlanFloat16(Model& model, const Float16Options& options);

}  // namespace onnxsmith
