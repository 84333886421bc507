// Tracing one node.
#pragma once

#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "edits/shapes/trace/axis_flow.h"
#include "edits/shapes/trace/trace.h"

namespace onnxsmith {

class Visit {
 public:
  // Applies the demands on the node's inputs.
  Visit(Trace& trace, Node& node);
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;
  ~Visit() = default;

  Trace& trace;
  const Variables& sizes;
  Node& node;
  std::vector<Traced> inputs;
  Inference inference;  // Reads `inputs`.
  Patch patch;
  std::vector<Demand> output_demands;
  // Set by the rule for the operator: input axes that it has dealt with, and factors that it has worked out for axes of
  // the outputs. Both are keyed by slot and axis.
  std::map<std::pair<size_t, size_t>, int> labels;
  std::map<std::pair<size_t, size_t>, Dims> factors;

  // An obstacle if the rank is unknown.
  const Dims& DimsIn(size_t index) const;
  // The list as the node has it; an obstacle if its length is unknown.
  Dims ListIn(std::string_view attribute, size_t index) const;
  void SetList(std::string_view attribute, size_t index, Dims list);
  void Widen(size_t index, const Widening& widening);

  // `pieces` follow the node's description.
  template <typename... Pieces>
  [[noreturn]] void Stop(const Pieces&... pieces) const {
    throw Obstacle(Code::kChangesResult, node, Text(Describe(node), ' ', pieces...));
  }
  [[noreturn]] void StopMixing() const;
  [[noreturn]] void StopUntraceable() const;
};

// The factors of a batch's axis as the sizes outside and inside the batch.
struct BatchPlace {
  Dim outer;
  Dim inner;
};
BatchPlace PlaceOfBatch(const Variables& sizes, const Dims& factors);
// Without ones, and with neighbours that do not vary multiplied together. Empty if none varies.
Dims TidyFactors(const Variables& sizes, const Dims& factors);

void TraceNode(Trace& trace, Node& node);
// Fills in what inference left unknown, checks the result against the original's, and stores it.
void StoreResult(Visit& visit, size_t index, Traced result);

// reshapes.cpp. For Reshape, Flatten, Squeeze, Unsqueeze, and a Gather that only drops the batch axis.
bool OnlyReshapes(const Visit& visit);
void TraceReshaping(Visit& visit);

// sized_operators.cpp. Rewrites the sizes that the node is given as lists or attributes.
void FollowSizes(Visit& visit);

// indices.cpp
void FollowIndices(Visit& visit);
Dims StepOfResult(Visit& visit);

// growth.cpp
// Makes an axis of an input vary that does not, by raising demands; an obstacle if it cannot.
[[noreturn]] void Grow(Visit& visit, size_t index, size_t axis, const Dims& factors);
void MeetDemand(Visit& visit, const Demand& demand);
// The input of the model that the value is computed from, if any. `sizes_count` says whether reading only its shape
// does.
const Value* FedSourceOf(const Value& value, bool sizes_count);

// subgraphs.cpp
void EnterSubgraphs(Trace& trace, Node& node);
bool MayRun(Trace& trace, const Graph& branch);
void LeaveSubgraphs(Trace& trace, Node& node);

}  // namespace onnxsmith
