// A node may need an axis of its input to vary that does not. The grower walks back from there to the nodes that can be
// told the size, and to the constants that can be rebuilt.
#pragma once

#include <deque>
#include <map>

#include <vector>

#include "edits/shapes/trace/visit.h"

namespace onnxsmith::tracing {

class Grower {
 public:
  explicit Grower(Visit& visit) : visit_(visit) {}
  Grower(const Grower&) = delete;
  Grower& operator=(const Grower&) = delete;
  virtual ~Grower() = default;

  std::vector<Demand> Plan(size_t index, const FactorsByAxis& axes);

 protected:
  // Settles what is wanted of one input, pushes it further back, or stops.
  virtual void Follow(const Demand& wanted) = 0;

  Visit& visit() const { return visit_; }
  Trace& trace() const { return visit_.trace; }
  Dims DimsOf(const Value* value) const;
  std::optional<Dims> ContentsOf(const Value* value) const { return trace().Of(value).fact.contents; }

  void Settle(Demand demand);
  void Push(const Node& reader, size_t slot, size_t axis, Dims factors);
  // These give false, and push nothing, if they do not apply.
  bool PushIntoLoop(const Value& value, const Demand& wanted);
  bool PushSources(const Value& value, const Demand& wanted);
  bool CanBeToldSize(const Node& node, const Demand& wanted) const;

  void StopIfFed(const Value& value, const Demand& wanted) const;
  [[noreturn]] void StopAt(const Value& value, const Demand& wanted, std::string_view kind = "",
                           std::string_view advice = "") const;

 private:
  bool PushReshaped(const Node& node, const Dims& result, const Demand& wanted);

  Visit& visit_;
  std::deque<Demand> pending_;
  std::map<std::pair<Id, size_t>, FactorsByAxis> wanted_;  // By node and slot.
  std::vector<Demand> demands_;
};

// The input of the model that the value is computed from, if any. `sizes_count` says whether reading only its shape
// does.
const Value* FedSourceOf(const Value& value, bool sizes_count);

}  // namespace onnxsmith::tracing
