// One rule divides the axes that change: entries along an extent may mix, and the items of a batch may not. What
// follows from that lies in batch/ and extent/, behind this interface.
#pragma once

#include <map>
#include <span>
#include <string_view>
#include <vector>

#include "edits/shapes/trace/axis_flow.h"
#include "operators/traits.h"

namespace onnxsmith::tracing {

class Visit;
struct Demand;

// Rewrites the arguments of some operators that held the old size.
struct Step {
  std::string_view operators;  // Separated by spaces, and spelled as in their rows.
  void (*follow)(Visit& visit);
  trait::Set traits = 0;  // It also serves every operator that has one of these.
};

// Lists of factors, by the label of an AxisFlow or by an axis.
using FactorsByLabel = std::map<int, Dims>;
using FactorsByAxis = std::map<size_t, Dims>;

class Role {
 public:
  Role() = default;
  Role(const Role&) = delete;
  Role& operator=(const Role&) = delete;
  virtual ~Role() = default;

  virtual bool entries_may_mix() const = 0;
  virtual std::span<const Step> steps() const = 0;

  // Sees each node once it is inferred, before any step.
  virtual void Inspect(Visit& visit) const = 0;
  // Makes the input axes that share a label agree. `passing` has the factors of each label that varies.
  virtual void Pair(Visit& visit, AxisFlow& flow, FactorsByLabel& passing) const = 0;
  // For a varying axis of a result that no input passes on.
  virtual Dims FactorsOfNewAxis(Visit& visit, size_t axis, const Dim& size) const = 0;

  // The demands that would make these axes of an input vary. Throws an Obstacle if there are none.
  virtual std::vector<Demand> PlanGrowth(Visit& visit, size_t index, const FactorsByAxis& axes) const = 0;
  // Meets the demands on an input.
  virtual void Widen(Visit& visit, size_t index, const FactorsByAxis& axes) const = 0;
};

// One variable, whose entries never meet. Each item then gives what it gave alone, whichever reading is taken. With
// `shared_ranges`, items may share the range of a DynamicQuantizeLinear.
const Role& BatchRole(bool shared_ranges);
// Heights, lengths and the like. A reading is taken only if no other one fits.
const Role& ExtentRole();

}  // namespace onnxsmith::tracing
