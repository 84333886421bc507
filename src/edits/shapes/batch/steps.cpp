// Operators that were told the old number of items, or that cut or join along the batch.
#include <algorithm>

#include "edits/shapes/batch/batch.h"
#include "edits/shapes/trace/told_sizes.h"
#include "operators/views.h"

namespace onnxsmith::tracing::batch {
namespace {

// A part of an axis keeps items apart if it holds all of them, as each third of [3, N] does.
Dims FactorsOfBatchPart(Visit& visit, size_t axis, const Dim& old_start, const Dim& old_size) {
  const Dim inner = PlaceOfBatch(visit.sizes, visit.inputs[0].factors[axis]).inner;
  const Dim round = inner * OldBatch(visit);
  const auto rounds = DivideExactly(old_size, round);
  if (!rounds || !DivideExactly(old_start, round) || rounds == Dim(0)) visit.StopMixing();
  visit.labels[{0, axis}] = AxisFlow::kExempt;
  return visit.sizes.TidyFactors({*rounds, Batch(visit), inner});
}

void FollowSliceRange(Visit& visit, SliceRange& range) {
  const Dim size = visit.DimsIn(0)[range.axis];
  const Dim old_size = visit.sizes.Old(size);
  const auto old_index = [&](const Dim& bound) {
    const Dim old = visit.sizes.Old(bound);
    if (old.constant().value_or(0) >= INT32_MAX) return Dim(old_size);
    return old.constant().value_or(0) < 0 ? Max(old + old_size, 0) : Min(old, old_size);
  };
  const Dim start = old_index(range.start);
  const Dim end = old_index(range.end);
  if (range.step != 1) visit.StopMixing();
  const Dims factors = FactorsOfBatchPart(visit, range.axis, start, end - start);
  visit.factors[{0, range.axis}] = factors;
  range.start = FloorDivide(start, OldBatch(visit)) * Batch(visit);
  if (range.end == size || range.end.constant().value_or(0) >= INT32_MAX) return;
  range.end = end == old_size ? Dim(kToTheEnd) : range.start + Product(factors);
}

// Batches that are joined end to end stay apart as [parts, N].
void FollowConcat(Visit& visit) {
  const size_t axis = visit.Axis();
  const auto varies = [axis](const Traced& input) {
    return axis < input.factors.size() && !input.factors[axis].empty();
  };
  const auto first = std::find_if(visit.inputs.begin(), visit.inputs.end(), varies);
  if (first == visit.inputs.end()) return;
  const Dim inner = PlaceOfBatch(visit.sizes, first->factors[axis]).inner;
  Dim rounds;
  for (size_t i = 0; i < visit.inputs.size(); ++i) {
    if (!varies(visit.inputs[i]) || PlaceOfBatch(visit.sizes, visit.inputs[i].factors[axis]).inner != inner)
      visit.StopMixing();
    rounds = rounds + PlaceOfBatch(visit.sizes, visit.inputs[i].factors[axis]).outer;
    visit.labels[{i, axis}] = AxisFlow::kExempt;
  }
  visit.factors[{0, axis}] = visit.sizes.TidyFactors({rounds, Batch(visit), inner});
}

void FollowSlice(Visit& visit) {
  RewriteSlice(visit, [&visit](SliceRange& range) {
    if (visit.sizes.Varies(visit.DimsIn(0)[range.axis])) return FollowSliceRange(visit, range);
    if (visit.sizes.AnyVaries(Dims{range.start, range.end})) StopCounting(visit);
  });
}

void FollowSplit(Visit& visit) {
  const size_t axis = visit.Axis();
  if (!visit.sizes.Varies(visit.DimsIn(0)[axis])) return;
  Dims sizes;
  Dim start;
  for (size_t i = 0; i < visit.inference.outputs.size(); ++i) {
    const std::optional<Dim> size = DimAt(visit.inference.outputs[i].dims, static_cast<int64_t>(axis));
    if (!size) visit.StopUntraceable();
    sizes.push_back(Product(visit.factors[{i, axis}] = FactorsOfBatchPart(visit, axis, start, visit.sizes.Old(*size))));
    start = start + visit.sizes.Old(*size);
  }
  if (!visit.inference.List("split").value_or(Dims()).empty()) return visit.SetList("split", sizes);
  if (std::count(sizes.begin(), sizes.end(), sizes.front()) != static_cast<int>(sizes.size())) visit.StopUntraceable();
}

void FollowResize(Visit& visit) {
  const Dims& input = visit.DimsIn(0);
  std::optional<Resizing> resizing = ResizingOf(visit.inference, input.size());
  if (!resizing || !resizing->sizes) return;
  for (size_t i = 0; i < resizing->axes.size(); ++i) {
    const Dim& size = input[resizing->axes[i]];
    if ((*resizing->sizes)[i] == visit.sizes.Old(size)) (*resizing->sizes)[i] = size;
  }
  visit.SetList("sizes", *resizing->sizes);
}

void FollowAffineGrid(Visit& visit) {
  Dims size = visit.List("size");
  if (size.empty() || visit.DimsIn(0).empty()) return;
  if (size[0] == visit.sizes.Old(visit.DimsIn(0)[0])) size[0] = visit.DimsIn(0)[0];
  visit.SetList("size", size);
}

constexpr Step kSteps[] = {
    {"Expand", FollowExpand},
    {"Tile", FollowTile},
    {"ConstantOfShape", FollowConstantOfShape},
    {"Range", FollowRange},
    {"Resize", FollowResize},
    {"AffineGrid", FollowAffineGrid},
    {"Slice", FollowSlice},
    {"Split", FollowSplit},
    {"Concat", FollowConcat},
    {"Gather GatherND ScatterND", FollowIndices},
};

}  // namespace

std::span<const Step> Steps() { return kSteps; }

}  // namespace onnxsmith::tracing::batch
