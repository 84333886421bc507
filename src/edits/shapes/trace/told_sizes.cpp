#include "edits/shapes/trace/told_sizes.h"

#include <algorithm>

namespace onnxsmith::tracing {
namespace {

void MeetListDemands(Visit& visit, size_t rank, Dims& list) {
  for (const auto& [axis, factors] : visit.output_demands) {
    list.insert(list.begin(), rank - std::min(rank, list.size()), 1);
    if (axis >= list.size()) visit.StopUntraceable();
    list[axis] = Product(factors);
    visit.factors[{0, axis}] = factors;
  }
}

}  // namespace

void FollowExpand(Visit& visit) {
  const Dims& input = visit.DimsIn(0);
  Dims target = visit.List("shape");
  FactorsByAxis growing;
  for (size_t back = 1; back <= std::min(input.size(), target.size()); ++back) {
    const size_t axis = input.size() - back;
    Dim& entry = target[target.size() - back];
    const bool varies = visit.sizes.Varies(input[axis]);
    // A 1 keeps whatever size the input has.
    if (varies && entry == visit.sizes.Old(input[axis])) entry = 1;
    if (varies || input[axis] == 1 || !visit.sizes.Varies(entry) || input[axis] != visit.sizes.Old(entry)) continue;
    if (entry != visit.sizes.Variable(0) && !visit.trace.role().entries_may_mix()) visit.StopUntraceable();
    growing[axis] =
        visit.trace.role().entries_may_mix() ? visit.trace.role().FactorsOfNewAxis(visit, axis, entry) : Dims{entry};
  }
  if (!growing.empty()) visit.Grow(0, growing);
  MeetListDemands(visit, input.size(), target);
  visit.SetList("shape", target);
}

void FollowTile(Visit& visit) {
  const Dims& input = visit.DimsIn(0);
  Dims repeats = visit.List("repeats");
  if (repeats.size() != input.size()) visit.StopUntraceable();
  MeetListDemands(visit, input.size(), repeats);
  visit.SetList("repeats", repeats);
  for (size_t axis = 0; axis < input.size(); ++axis) {
    const Dims& inner = visit.inputs[0].factors[axis];
    const Dim& count = repeats[axis];
    if (count == 1 || input[axis] == 1) continue;
    if (visit.sizes.Varies(count) && (!inner.empty() || count != visit.sizes.Variable(0)))
      visit.Mix("computes with the number of items");
    Dims factors = inner.empty() ? Dims{input[axis]} : inner;
    factors.insert(factors.begin(), count);
    visit.factors[{0, axis}] = visit.sizes.TidyFactors(factors);
    visit.labels[{0, axis}] = AxisFlow::kExempt;
  }
}

void FollowConstantOfShape(Visit& visit) {
  Dims shape = visit.ListIn(0);
  MeetListDemands(visit, shape.size(), shape);
  visit.SetListIn(0, "shape", shape);
}

void FollowRange(Visit& visit) {
  for (const auto& [axis, factors] : visit.output_demands)
    visit.SetListIn(1, "limit", {Product(visit.ListIn(0)) + Product(factors) * Product(visit.ListIn(2))});
}

void RewriteSlice(Visit& visit, const std::function<void(SliceRange&)>& follow) {
  auto ranges = SliceRangesOf(visit.inference, visit.DimsIn(0).size());
  if (!ranges) visit.StopUntraceable();
  Dims starts;
  Dims ends;
  for (SliceRange& range : *ranges) {
    follow(range);
    const auto demand = visit.output_demands.find(range.axis);
    if (demand != visit.output_demands.end()) range.end = range.start + Product(demand->second);
    starts.push_back(range.start);
    ends.push_back(range.end);
  }
  visit.SetList("starts", starts);
  visit.SetList("ends", ends);
}

std::pair<size_t, size_t> IndexedAxes(const Visit& visit) {
  const size_t rank = visit.DimsIn(0).size();
  const Dims& indices = visit.DimsIn(1);
  if (!IsIndexTable(visit.node)) return {visit.Axis(), 1};
  const int64_t first = visit.inference.Int("batch_dims", 0);
  const int64_t depth = indices.empty() ? -1 : indices.back().constant().value_or(-1);
  if (first < 0 || depth < 0 || depth > static_cast<int64_t>(rank) - first) visit.StopUntraceable();
  return {static_cast<size_t>(first), static_cast<size_t>(depth)};
}

}  // namespace onnxsmith::tracing
