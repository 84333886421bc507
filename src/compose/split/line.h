#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "compose/boundary.h"
#include "compose/split/flow.h"

namespace onnxsmith {

// How well a value suits a boundary, best first.
enum class Grade : uint8_t {
  kPlain,    // A tensor of known rank, of a type that runtimes can be fed.
  kUntyped,  // Its type or rank is unknown.
  kAwkward,  // A sequence, a map, or a tensor of a type that few hosts have, such as int4.
};

// A flow's nodes in one running order. Gap `i` lies before node `i`, so gaps 0 and nodes.size() are the ends.
struct Line {
  std::vector<Node*> nodes;
  std::vector<uint64_t> crossing_bytes;  // For each gap, about how much data passes it,
  std::vector<Grade> grade;              // and the worst grade among those values.
};

// The file's order, and one that finishes each branch before it starts the next: exporters differ in how they order
// nodes, and some orders keep many values alive at every gap.
std::vector<Line> CandidateLines(const Flow& flow, Boundary& boundary);

}  // namespace onnxsmith
