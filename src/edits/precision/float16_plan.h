// Which nodes can compute in float16 without harm.
#pragma once

#include <cstddef>
#include <string>
#include <unordered_set>
#include <vector>

#include "graph/model.h"

namespace onnxsmith {

struct Float16Options {
  std::vector<std::string> keep_operators;
  // Converted although they are sensitive.
  std::vector<std::string> convert_operators;
  std::unordered_set<const Node*> keep_nodes;
};

// The slots of a node that go from float32 to float16.
struct HalvedNode {
  Node* node;
  std::vector<size_t> inputs;
  std::vector<size_t> outputs;
};

struct Float16Plan {
  std::vector<HalvedNode> halved;
  // Nodes that stay in float32 because of a constant that float16 cannot hold.
  std::vector<const Node*> out_of_range;
  size_t kept = 0;
};

// Covers the main graph and its subgraphs, which must be sorted. Reads each float32 weight once.
Float16Plan PlanFloat16(Model& model, const Float16Options& options);

}  // namespace onnxsmith
