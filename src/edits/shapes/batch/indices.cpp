// Indices that picked from the only item must pick from each.
#include <algorithm>

#include "edits/shapes/batch/batch.h"
#include "edits/shapes/trace/told_sizes.h"

namespace onnxsmith::tracing::batch {
namespace {

// The axis of the indices along which the items will lie.
size_t ItemAxisOfIndices(Visit& visit) {
  const size_t count = visit.DimsIn(1).size() - (IsIndexTable(visit.node) ? 1 : 0);
  for (size_t input = 1; input < visit.inputs.size(); ++input) {
    const auto axis = visit.inputs[input].FirstVaryingAxis();
    if (!axis) continue;
    if (*axis >= count || visit.inputs[input].factors[*axis].size() != 1) visit.StopMixing();
    return *axis;
  }
  std::vector<size_t> axes;
  for (size_t axis = 0; axis < count; ++axis) {
    if (visit.DimsIn(1)[axis] == OldBatch(visit)) axes.push_back(axis);
  }
  if (axes.empty()) visit.StopMixing();
  return axes[visit.trace.ChooseAny(visit.node, "items", axes.size())];
}

bool AreKnownNonNegative(const Fact& indices) {
  if (indices.contents)
    return std::all_of(indices.contents->begin(), indices.contents->end(),
                       [](const Dim& index) { return index.IsNonNegative(); });
  if (!indices.constant || !indices.constant->readable() || indices.constant->element_count() > (1U << 22))
    return false;
  const std::vector<int64_t> numbers = indices.constant->Ints();
  return std::all_of(numbers.begin(), numbers.end(), [](int64_t index) { return index >= 0; });
}

// The axis of a ScatterND's data that holds the items, or must come to.
std::optional<size_t> ItemAxisOfData(const Visit& visit, size_t depth) {
  const auto known = visit.inputs[0].FirstVaryingAxis();
  if (known || !visit.node.Is("ScatterND")) return known;
  if (visit.inputs.size() < 3) visit.StopUntraceable();
  const auto updated = visit.inputs[2].FirstVaryingAxis();
  if (!visit.inputs[1].FirstVaryingAxis() && !(updated && *updated + 1 < visit.DimsIn(1).size())) return std::nullopt;
  for (size_t axis = 0; axis < depth; ++axis) {
    if (visit.DimsIn(0)[axis] == OldBatch(visit)) return axis;
  }
  visit.StopMixing();
}

Dims StepOfConcat(const Visit& visit) {
  const size_t rank = visit.DimsIn(0).size();
  if (visit.Axis() + 1 != rank) visit.StopUntraceable();
  Dims step;
  for (size_t i = 0; i < visit.inputs.size(); ++i) {
    const Dims& part = visit.inputs[i].step;
    const int64_t columns = visit.DimsIn(i).size() == rank ? visit.DimsIn(i).back().constant().value_or(-1) : -1;
    if (part.size() > 1 && static_cast<int64_t>(part.size()) != columns) visit.StopUntraceable();
    if (columns < 0 || columns > static_cast<int64_t>(kMostTracedElements)) visit.StopUntraceable();
    for (size_t column = 0; column < static_cast<size_t>(columns); ++column)
      step.push_back(part.empty() ? Dim(0) : part[part.size() == 1 ? 0 : column]);
  }
  return step;
}

}  // namespace

void FollowIndices(Visit& visit) {
  const auto [first, depth] = IndexedAxes(visit);
  const auto axis = ItemAxisOfData(visit, depth);
  if (!axis || *axis < first || *axis >= first + depth) return;
  const Dims items = {Batch(visit)};
  if (visit.inputs[0].factors[*axis].empty()) visit.Grow(0, {{*axis, items}});
  const BatchPlace place = PlaceOfBatch(visit.sizes, visit.inputs[0].factors[*axis]);
  if (place.outer != 1 || (IsIndexTable(visit.node) && place.inner != 1)) visit.StopMixing();
  Dims step(depth, 0);
  step[*axis - first] = place.inner;
  const size_t item_axis = ItemAxisOfIndices(visit);
  Traced& indices = visit.inputs[1];
  if (indices.step.empty() && OldBatch(visit) == 1) {
    const Dims view = {visit.DimsIn(1)[item_axis]};
    Widen(visit, 1, {item_axis, view, items, step, !AreKnownNonNegative(indices.fact)});
  } else if (indices.factors[item_axis].empty()) {
    visit.Grow(1, {{item_axis, items}});
  }
  if (indices.step != step) visit.StopMixing();
  indices.step.clear();
  const int label = visit.node.Is("ScatterND") ? static_cast<int>(*axis) : AxisFlow::kExempt;
  visit.labels[{0, *axis}] = label;
  if (visit.node.Is("ScatterND")) visit.labels[{1, item_axis}] = visit.labels[{2, item_axis}] = label;
}

// Numbers that count items differ from item to item, which is right only if they end as indices into the batch.
Dims StepOfResult(Visit& visit) {
  const Node& node = visit.node;
  if (node.Is("Range")) {
    const bool counts_items =
        visit.ListIn(0) == Dims{0} && visit.ListIn(1) == Dims{Batch(visit)} && visit.ListIn(2) == Dims{1};
    if (!counts_items) StopCounting(visit);
    return {1};
  }
  const auto counts = [](const Traced& input) { return !input.step.empty(); };
  const auto counting = std::find_if(visit.inputs.begin(), visit.inputs.end(), counts);
  if (counting == visit.inputs.end()) return {};
  if (node.Is("Concat")) return StepOfConcat(visit);
  if (node.Is("Identity") || node.Is("Expand") || (node.Is("Cast") && IsInteger(visit.inference.outputs[0].type)))
    return counting->step;
  if (visit.inputs.size() == 2 && std::count_if(visit.inputs.begin(), visit.inputs.end(), counts) == 1) {
    if (node.Is("Add")) return counting->step;
    const auto& other = visit.inputs[counting == visit.inputs.begin() ? 1 : 0].fact.contents;
    if (node.Is("Mul") && other && other->size() == 1 && counting->step.size() == 1)
      return {counting->step[0] * other->front()};
  }
  visit.Stop("would treat each item by its position in the batch");
}

}  // namespace onnxsmith::tracing::batch
