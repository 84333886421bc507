// The last check of a walk. Nothing reads the model's outputs, so nothing else would notice that one is wrong.
#include <algorithm>

#include "edits/shapes/trace/growth.h"
#include "edits/shapes/trace/visit.h"

namespace onnxsmith::tracing {
namespace {

// Whoever reads an output of a batch expects the items on an axis of their own, or one after another on the first.
void CheckOrderOfItems(Trace& trace, const Value& value) {
  const Traced output = trace.Of(&value);
  const auto axis = output.FirstVaryingAxis();
  if (!axis) return;
  const Dims& factors = output.factors[*axis];
  const Dims& dims = output.fact.dims.value();
  const bool passes_over_own_axis = output.lifted && dims.size() > 1 && dims[1] == 1;
  const bool in_order = factors.front() == trace.sizes().Variable(0) && (factors.size() == 1 || *axis == 0);
  if (in_order && !passes_over_own_axis && output.step.empty()) return;
  const Node& node = *value.producer();
  throw Obstacle(Code::kChangesResult, node,
                 Text(Describe(node), " would not give the items one after another in output ", Quoted(value.name())));
}

// An output that is a constant, such as a list of anchors, or that has the size of the image and no varying axis.
void WarnOfOldSize(Trace& trace, const Value& value, size_t index) {
  constexpr int64_t kSmallestTellingSize = 8;
  const Variables& sizes = trace.sizes();
  const Dims dims = trace.Original(value).dims.value_or(Dims());
  if (trace.IsAffected(&value)) return;
  const bool downstream = trace.IsDownstream(&value);
  if (!downstream && FedSourceOf(value, true) != nullptr) return;
  for (const Dim& size : downstream ? sizes.all() : trace.SeenSizes()) {
    const int64_t old_size = sizes.OldNumber(size);
    // The first two axes of a result count items and channels.
    const auto first = dims.begin() + static_cast<int>(std::min<size_t>(downstream ? 2 : 0, dims.size()));
    if (old_size < kSmallestTellingSize || sizes.New(size) == old_size) continue;
    if (std::find(first, dims.end(), old_size) == dims.end()) continue;
    const std::string subject = Text("makes output ", Quoted(value.name()), ' ', DimsText(dims),
                                     ", which has the old size ", old_size, " and cannot follow the new one");
    if (value.producer() == nullptr || downstream) {
      return trace.Warn(
          Text(value.producer() != nullptr ? Describe(*value.producer()) : "A constant", ' ', subject, '.'));
    }
    const Reading keep = {DimsText(dims), "it has nothing to do with the size", true, true};
    trace.Choose(*value.producer(), {Text("output-", index), DimsText(dims), subject, Doubt::kAsk, false, {keep}});
    return;
  }
}

}  // namespace

void CheckOutputs(Trace& trace) {
  size_t index = 0;
  for (const Port& port : trace.model().graph().outputs()) {
    if (trace.role().entries_may_mix()) {
      WarnOfOldSize(trace, *port.value, index++);
    } else if (port.value->producer() != nullptr) {
      CheckOrderOfItems(trace, *port.value);
    }
  }
}

}  // namespace onnxsmith::tracing
