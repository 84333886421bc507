// Indexing into an axis that changes. With a batch, indices that picked from the only item must pick from each.
#include <algorithm>

#include "edits/shapes/trace/visit.h"

namespace onnxsmith {
namespace {

bool IsIndexTable(const Node& node) { return node.Is("GatherND") || node.Is("ScatterND"); }

// The axes of the data that the indices address: the first, and how many.
std::pair<size_t, size_t> IndexedAxes(const Visit& visit) {
  const size_t rank = visit.DimsIn(0).size();
  if (!IsIndexTable(visit.node)) return {NormalAxis(visit.inference.Int("axis", 0), rank), 1};
  const int64_t first = visit.inference.Int("batch_dims", 0);
  const int64_t depth = visit.DimsIn(1).empty() ? -1 : visit.DimsIn(1).back().constant().value_or(-1);
  if (first < 0 || depth < 0 || depth > static_cast<int64_t>(rank) - first) visit.StopUntraceable();
  return {static_cast<size_t>(first), static_cast<size_t>(depth)};
}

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
    if (visit.DimsIn(1)[axis] == visit.trace.old_batch()) axes.push_back(axis);
  }
  if (axes.empty()) visit.StopMixing();
  return axes[visit.trace.Choose(axes.size(), false)];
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
  const auto updated = visit.inputs.at(2).FirstVaryingAxis();
  if (!visit.inputs[1].FirstVaryingAxis() && !(updated && *updated + 1 < visit.DimsIn(1).size())) return std::nullopt;
  for (size_t axis = 0; axis < depth; ++axis) {
    if (visit.DimsIn(0)[axis] == visit.trace.old_batch()) return axis;
  }
  visit.StopMixing();
}

void FollowBatchIndices(Visit& visit) {
  const auto [first, depth] = IndexedAxes(visit);
  const auto axis = ItemAxisOfData(visit, depth);
  if (!axis || *axis < first || *axis >= first + depth) return;
  const Dims batch = {visit.trace.batch()};
  if (visit.inputs[0].factors[*axis].empty()) Grow(visit, 0, *axis, batch);
  const BatchPlace place = PlaceOfBatch(visit.sizes, visit.inputs[0].factors[*axis]);
  if (place.outer != 1 || (IsIndexTable(visit.node) && place.inner != 1)) visit.StopMixing();
  Dims step(depth, 0);
  step[*axis - first] = place.inner;
  const size_t item_axis = ItemAxisOfIndices(visit);
  Traced& indices = visit.inputs[1];
  if (indices.step.empty() && visit.trace.old_batch() == 1) {
    const Dims view = {visit.DimsIn(1)[item_axis]};
    visit.Widen(1, {item_axis, view, batch, step, !AreKnownNonNegative(indices.fact)});
  } else if (indices.factors[item_axis].empty()) {
    Grow(visit, 1, item_axis, batch);
  }
  if (indices.step != step) visit.StopMixing();
  indices.step.clear();
  const int label = visit.node.Is("ScatterND") ? static_cast<int>(*axis) : AxisFlow::kExempt;
  visit.labels[{0, *axis}] = label;
  if (visit.node.Is("ScatterND")) visit.labels[{1, item_axis}] = visit.labels[{2, item_axis}] = label;
}

// Fixed indices into an extent are trusted only near the edge that they count from, or as a ramp that can be extended.
void FollowExtentIndices(Visit& visit) {
  const auto [first, depth] = IndexedAxes(visit);
  const Traced& indices = visit.inputs.at(1);
  if (indices.FirstVaryingAxis() || visit.sizes.AnyVaries(indices.fact.contents)) return;
  std::optional<std::vector<int64_t>> numbers =
      indices.fact.contents ? ConstantsOf(*indices.fact.contents) : std::nullopt;
  if (const auto& table = indices.fact.constant; table && table->readable() && table->element_count() <= (1U << 22))
    numbers = table->Ints();
  for (size_t column = 0; column < depth; ++column) {
    const Dim size = visit.DimsIn(0)[first + column];
    if (!visit.sizes.Varies(size)) continue;
    const int64_t old_size = visit.sizes.Old(size).constant().value_or(INT32_MAX);
    bool near_edge = numbers.has_value();
    for (size_t i = column; numbers && i < numbers->size(); i += depth) {
      const int64_t index = (*numbers)[i];
      near_edge = near_edge && (index == 0 || index == -1 || (index <= old_size / 4 && index >= -old_size / 4));
    }
    if (near_edge || (!numbers && FedSourceOf(*visit.node.input(1), false) != nullptr)) continue;
    const Dims& dims = visit.DimsIn(1);
    const auto match = std::find(dims.begin(), dims.end(), Dim(old_size));
    if (match != dims.end()) Grow(visit, 1, static_cast<size_t>(match - dims.begin()), {size});
    if (!numbers && dims.empty() && FedSourceOf(*visit.node.input(1), true) != nullptr) continue;
    visit.Stop("has fixed indices into an axis of the old size");
  }
}

Dims StepOfConcat(const Visit& visit) {
  const size_t rank = visit.DimsIn(0).size();
  if (NormalAxis(visit.inference.Int("axis", 0), rank) + 1 != rank) visit.StopUntraceable();
  Dims step;
  for (size_t i = 0; i < visit.inputs.size(); ++i) {
    const Dims& part = visit.inputs[i].step;
    const int64_t columns = visit.DimsIn(i).back().constant().value_or(-1);
    if (columns < 0 || columns > static_cast<int64_t>(kMostTracedElements)) visit.StopUntraceable();
    for (size_t column = 0; column < static_cast<size_t>(columns); ++column)
      step.push_back(part.empty() ? Dim(0) : part.at(part.size() == 1 ? 0 : column));
  }
  return step;
}

}  // namespace

void FollowIndices(Visit& visit) {
  const Node& node = visit.node;
  if (node.input(0) == nullptr || node.input(1) == nullptr) return;
  const bool picks = node.Is("Gather") || IsIndexTable(node);
  if (visit.trace.is_batch() && picks) FollowBatchIndices(visit);
  if (!visit.trace.is_batch() && (picks || node.Is("GatherElements") || node.Is("ScatterElements")))
    FollowExtentIndices(visit);
}

// Numbers that count items differ from item to item, which is right only if they end as indices into the batch.
Dims StepOfResult(Visit& visit) {
  const Node& node = visit.node;
  if (node.Is("Range")) {
    const bool counts_items = visit.ListIn("", 0) == Dims{0} && visit.ListIn("", 1) == Dims{visit.trace.batch()} &&
                              visit.ListIn("", 2) == Dims{1};
    if (!counts_items) visit.Stop("computes with the number of items");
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

}  // namespace onnxsmith
