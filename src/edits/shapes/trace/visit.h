// Tracing one node.
#pragma once

#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "edits/shapes/trace/trace.h"
#include "operators/matching.h"

namespace onnxsmith::tracing {

// An end of a Slice that is past every size.
inline constexpr int64_t kToTheEnd = INT64_MAX;

class Visit {
 public:
  // Meets the demands on the node's inputs.
  Visit(Trace& trace, Node& node);
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;
  ~Visit() = default;

  Trace& trace;
  const Variables& sizes;
  Node& node;
  std::vector<Traced> inputs;
  std::vector<Ties> ties;  // Of the inputs.
  Inference inference;     // Reads `inputs`.
  Patch patch;
  FactorsByAxis output_demands;
  // Set by a step: input axes that it has dealt with, and factors that it has worked out for axes of the outputs. Both
  // are keyed by slot and axis.
  std::map<std::pair<size_t, size_t>, int> labels;
  std::map<std::pair<size_t, size_t>, Dims> factors;
  // Set by a step whose patch inference cannot see: the shape of the first result, and the ties of its elements.
  std::optional<Dims> result_dims;
  std::optional<Ties> result_ties;
  Dims result_step;  // See Traced::step.

  // These three are an obstacle if the rank, the axis or the list's length is unknown.
  const Dims& DimsIn(size_t index) const;
  size_t Axis() const;
  Dims ListIn(size_t index, std::string_view attribute = "") const;
  // The operand of that name in the node's row, whether it is an input or an attribute.
  Dims List(std::string_view name) const;
  void SetList(std::string_view name, Dims list);
  void SetListIn(size_t index, std::string_view name, Dims list);
  // `build` gets what the node reads there by then.
  void ReplaceInput(size_t index, std::string note, std::function<Value&(Builder&, Value&)> build);
  // Makes an axis of an input vary, and walks on from where that starts; an obstacle if it cannot.
  [[noreturn]] void Grow(size_t index, const FactorsByAxis& axes);

  // Says that the node combines entries along a changing axis, or computes with their number. An obstacle for a batch.
  void Mix(std::string_view how = "would mix the items along that axis") const;
  // `pieces` follow the node's description.
  template <typename... Pieces>
  [[noreturn]] void Stop(const Pieces&... pieces) const {
    throw Obstacle(Code::kChangesResult, node, Text(Describe(node), ' ', pieces...));
  }
  [[noreturn]] void StopMixing(std::string_view how = "would mix the items along that axis") const;
  [[noreturn]] void StopUntraceable() const;
};

// Collects the readings of a list of sizes, the likeliest first, and picks one. Those that come to the same are one.
class Readings {
 public:
  // `subject` follows the node's description in a question.
  Readings(Visit& visit, std::string topic, Dims kept, std::string subject);

  // Without a meaning, the sizes speak for themselves.
  void Follow(const Dims& list, std::string meaning = "", bool daring = false);
  void Keep() { Follow(kept_, "it has nothing to do with the size"); }
  Dims Pick(Doubt doubt);

 private:
  Visit& visit_;
  Dims kept_;
  std::vector<Dims> lists_;
  Choice choice_;
};

// "16" or "[1,16]".
std::string SizesText(const Dims& sizes);
// Whether the node takes that input as a list of sizes.
bool ReadsAsSizes(const Node& node, size_t index);

void TraceNode(Trace& trace, Node& node);
// Fills in what inference left unknown, checks the result against the original's, and stores it.
void StoreResult(Visit& visit, size_t index, Traced result);
// An obstacle unless the sizes that the node needs equal stay so.
void CheckRequirements(const Visit& visit);

// reshapes.cpp. For Reshape, Flatten, Squeeze, Unsqueeze, and a Gather that only drops the batch axis.
bool OnlyReshapes(const Visit& visit);
void TraceReshaping(Visit& visit);

void EnterSubgraphs(Trace& trace, Node& node);
bool MayRun(Trace& trace, const Graph& branch);
void LeaveSubgraphs(Trace& trace, Node& node);

// outputs.cpp
void CheckOutputs(Trace& trace);

}  // namespace onnxsmith::tracing
