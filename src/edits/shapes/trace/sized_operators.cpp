// Operators that are told sizes: Expand, ConstantOfShape, Tile, Range, Resize, Slice, Split, Concat and pools.
#include <algorithm>
#include <numeric>

#include "edits/shapes/trace/visit.h"
#include "operators/views.h"

namespace onnxsmith {
namespace {

// Any end that is past every size.
constexpr int64_t kToTheEnd = INT64_MAX;

void MeetListDemands(Visit& visit, size_t index, size_t rank, Dims& list) {
  for (const Demand& demand : visit.output_demands) {
    list.insert(list.begin(), rank - std::min(rank, list.size()), 1);
    list.at(demand.axis) = Product(demand.factors);
    visit.factors[{0, demand.axis}] = demand.factors;
  }
  visit.SetList("", index, list);
}

void FollowExpand(Visit& visit) {
  const Dims& input = visit.DimsIn(0);
  Dims target = visit.ListIn("", 1);
  for (size_t back = 1; back <= std::min(input.size(), target.size()); ++back) {
    const size_t axis = input.size() - back;
    Dim& entry = target[target.size() - back];
    const bool varies = visit.sizes.Varies(input[axis]);
    // A 1 keeps whatever size the input has.
    if (varies && entry == visit.sizes.Old(input[axis])) entry = 1;
    if (!varies && input[axis] != 1 && visit.sizes.Varies(entry) && input[axis] == visit.sizes.Old(entry)) {
      if (visit.trace.is_batch() && entry != visit.trace.batch()) visit.StopUntraceable();
      Grow(visit, 0, axis, {entry});
    }
  }
  MeetListDemands(visit, 1, input.size(), target);
}

void FollowTile(Visit& visit) {
  const Dims& input = visit.DimsIn(0);
  Dims repeats = visit.ListIn("", 1);
  MeetListDemands(visit, 1, input.size(), repeats);
  for (size_t axis = 0; axis < input.size(); ++axis) {
    const Dims& inner = visit.inputs[0].factors[axis];
    const Dim& count = repeats.at(axis);
    if (count == 1 || input[axis] == 1) continue;
    if (visit.trace.is_batch() && visit.sizes.Varies(count) && (!inner.empty() || count != visit.trace.batch()))
      visit.StopUntraceable();
    Dims factors = inner.empty() ? Dims{input[axis]} : inner;
    factors.insert(factors.begin(), count);
    visit.factors[{0, axis}] = TidyFactors(visit.sizes, factors);
    visit.labels[{0, axis}] = AxisFlow::kExempt;
  }
}

void FollowRange(Visit& visit) {
  for (const Demand& demand : visit.output_demands)
    visit.SetList("", 1, {visit.ListIn("", 0).at(0) + Product(demand.factors)});
  if (visit.output_demands.empty()) return;
  // The rule for Range reads contents, not lists.
  visit.inputs.at(1).fact.contents = visit.ListIn("", 1);
}

// The sizes seen so far that follow only variables of `like` and used to be `old_size`.
Dims EarlierSizes(const Visit& visit, const Dim& old_size, const Dim& like) {
  const std::vector<std::string> allowed = like.Symbols();
  const auto foreign = [&allowed](const std::string& name) {
    return std::find(allowed.begin(), allowed.end(), name) == allowed.end();
  };
  Dims found;
  for (const Dims& factors : visit.trace.SeenFactors()) {
    const Dim size = Product(factors);
    const std::vector<std::string> names = size.Symbols();
    if (visit.sizes.Old(size) != old_size || std::any_of(names.begin(), names.end(), foreign)) continue;
    if (std::find(found.begin(), found.end(), size) == found.end()) found.push_back(size);
  }
  return found;
}

// A fixed size was most likely that of an earlier tensor. Otherwise it is a multiple of the input's, or meant as it is.
Dim ResizedExtent(Visit& visit, const Dim& input, const Dim& written) {
  const Dim old_input = visit.sizes.Old(input);
  Dims readings = written == old_input ? Dims{input} : EarlierSizes(visit, written, input);
  const bool guess = readings.empty();
  if (const auto up = DivideExactly(written, old_input); up && guess) readings.push_back(input * *up);
  if (const auto down = DivideExactly(old_input, written); down && guess && written != 1)
    readings.push_back(FloorDivide(input, *down));
  readings.push_back(written);
  if (readings.size() == 1) visit.trace.Warn(Text(Describe(visit.node), " still resizes to ", written.ToString(), "."));
  return readings[visit.trace.Choose(readings.size(), guess)];
}

void FollowResize(Visit& visit) {
  Dims sizes = visit.inference.ListAt(3).value_or(Dims());
  const Dims& input = visit.DimsIn(0);
  const std::vector<int64_t> axes = visit.inference.Ints("axes");
  for (size_t i = 0; i < sizes.size(); ++i) {
    const size_t axis = axes.empty() ? i : NormalAxis(axes.at(i), input.size());
    for (const Demand& demand : visit.output_demands) {
      if (demand.axis == axis) sizes[i] = Product(demand.factors);
    }
    if (!visit.sizes.Varies(input.at(axis)) || visit.sizes.Varies(sizes[i])) continue;
    if (!visit.trace.is_batch() && sizes[i].constant()) sizes[i] = ResizedExtent(visit, input[axis], sizes[i]);
    if (visit.trace.is_batch() && sizes[i] == visit.sizes.Old(input[axis])) sizes[i] = input[axis];
  }
  if (!sizes.empty()) visit.SetList("", 3, sizes);
}

// A part of an axis keeps items apart if it holds all of them, as each third of [3, N] does.
Dims FactorsOfBatchPart(Visit& visit, size_t axis, const Dim& old_start, const Dim& old_size) {
  const Dim inner = PlaceOfBatch(visit.sizes, visit.inputs[0].factors[axis]).inner;
  const Dim round = inner * visit.trace.old_batch();
  const auto rounds = DivideExactly(old_size, round);
  if (!rounds || !DivideExactly(old_start, round) || rounds == Dim(0)) visit.StopMixing();
  visit.labels[{0, axis}] = AxisFlow::kExempt;
  return TidyFactors(visit.sizes, {*rounds, visit.trace.batch(), inner});
}

void FollowBatchSlice(Visit& visit, SliceRange& range) {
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
  range.start = FloorDivide(start, visit.trace.old_batch()) * visit.trace.batch();
  if (range.end == size || range.end.constant().value_or(0) >= INT32_MAX) return;
  range.end = end == old_size ? Dim(kToTheEnd) : range.start + Product(factors);
}

// A bound near the edge that it counts from is meant as it is. One further in may be "all but two" or "half".
Dim FollowBound(Visit& visit, const Dim& bound, const Dim& size, bool is_end) {
  const auto number = bound.constant();
  const auto old_size = visit.sizes.Old(size).constant();
  if (!number || *number <= -INT32_MAX || *number >= INT32_MAX) return bound;
  if (!old_size) visit.StopUntraceable();
  const int64_t distance = std::abs(*number);
  if (distance == *old_size && (*number > 0) == is_end) return is_end ? kToTheEnd : 0;
  if (distance > *old_size || distance * 4 <= *old_size || *number == -1 || (distance <= 2 && distance * 2 < *old_size))
    return bound;
  const int64_t index = *number < 0 ? *number + *old_size : *number;
  Dims readings = {bound,
                   *number < 0         ? Dim(index)
                   : index < *old_size ? Dim(index - *old_size)
                                       : size,
                   FloorDivide(size * index, *old_size)};
  // The end of the first of several joined parts.
  if (const Dims earlier = EarlierSizes(visit, index, size); !earlier.empty()) readings.push_back(earlier.back());
  return readings[visit.trace.Choose(readings.size(), true)];
}

void FollowSlice(Visit& visit) {
  auto ranges = SliceRangesOf(visit.inference, visit.DimsIn(0).size());
  if (!ranges) visit.StopUntraceable();
  Dims starts;
  Dims ends;
  for (SliceRange& range : *ranges) {
    const Dim size = visit.DimsIn(0)[range.axis];
    if (visit.sizes.Varies(size) && visit.trace.is_batch()) {
      FollowBatchSlice(visit, range);
    } else if (visit.sizes.Varies(size)) {
      range.start = FollowBound(visit, range.start, size, false);
      range.end = FollowBound(visit, range.end, size, true);
    } else if (visit.trace.is_batch() && visit.sizes.AnyVaries(Dims{range.start, range.end})) {
      visit.Stop("computes with the number of items");
    }
    for (const Demand& demand : visit.output_demands) {
      if (demand.axis == range.axis) range.end = range.start + Product(demand.factors);
    }
    starts.push_back(range.start);
    ends.push_back(range.end);
  }
  visit.SetList("starts", 1, starts);
  visit.SetList("ends", 2, ends);
}

// The parts may be the tensors that were joined, two halves, or a few entries and the rest.
Dims SplitExtents(Visit& visit, const Dim& whole, const Dims& written) {
  Dims joined = written;
  for (Dim& size : joined) {
    if (const Dims earlier = EarlierSizes(visit, size, whole); !earlier.empty()) size = earlier.back();
  }
  if (std::accumulate(joined.begin(), joined.end(), Dim(0)) == whole) return joined;
  const Dim old_whole = visit.sizes.Old(whole);
  if (written.size() == 2 && written[0] == written[1]) return {FloorDivide(whole, 2), FloorDivide(whole, 2)};
  Dims sizes = written;
  for (Dim& size : sizes) {
    // All the other parts together are small.
    if (!(size * 4 - old_whole * 3).IsNonNegative()) continue;
    size = whole - (old_whole - size);
    return sizes;
  }
  visit.Stop("has sizes for the old length, and nothing tells how they should follow");
}

void FollowSplit(Visit& visit) {
  const Dims& input = visit.DimsIn(0);
  const size_t axis = NormalAxis(visit.inference.Int("axis", 0), input.size());
  if (!visit.sizes.Varies(input[axis])) return;
  const Dims written = visit.inference.List("split").value_or(Dims());
  if (!visit.trace.is_batch()) {
    if (!written.empty() && ConstantsOf(written)) visit.SetList("split", 1, SplitExtents(visit, input[axis], written));
    // One part for each entry is a loop that the exporter unrolled.
    const bool unrolled = visit.sizes.Old(input[axis]) == static_cast<int64_t>(visit.node.outputs().size());
    if (unrolled) visit.Stop("makes one output for each entry of the old size");
    return;
  }
  Dims sizes;
  Dim start;
  for (size_t i = 0; i < visit.inference.outputs.size(); ++i) {
    const Dim old_size = visit.sizes.Old(visit.inference.outputs[i].dims.value().at(axis));
    sizes.push_back(Product(visit.factors[{i, axis}] = FactorsOfBatchPart(visit, axis, start, old_size)));
    start = start + old_size;
  }
  if (!written.empty()) visit.SetList("split", 1, sizes);
  if (written.empty() && std::count(sizes.begin(), sizes.end(), sizes.front()) != static_cast<int>(sizes.size()))
    visit.StopUntraceable();
}

// Batches that are joined end to end stay apart as [parts, N].
void FollowBatchConcat(Visit& visit) {
  const size_t axis = NormalAxis(visit.inference.Int("axis", 0), visit.DimsIn(0).size());
  const auto varies = [axis](const Traced& input) { return !input.factors.at(axis).empty(); };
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
  visit.factors[{0, axis}] = TidyFactors(visit.sizes, {rounds, visit.trace.batch(), inner});
}

// Exporters write an adaptive pool as a window that happens to cover the whole input.
void FollowPool(Visit& visit) {
  const Dims& input = visit.DimsIn(0);
  const std::vector<int64_t> kernel = visit.inference.Ints("kernel_shape");
  const std::vector<int64_t> pads = visit.inference.Ints("pads");
  if (kernel.size() + 2 != input.size() || visit.node.outputs().size() != 1) return;
  if (std::any_of(pads.begin(), pads.end(), [](int64_t pad) { return pad != 0; }) ||
      visit.inference.String("auto_pad").starts_with("SAME"))
    return;
  bool varies = false;
  for (size_t axis = 2; axis < input.size(); ++axis) {
    if (visit.sizes.Old(input[axis]) != kernel[axis - 2]) return;
    varies = varies || visit.sizes.Varies(input[axis]);
  }
  if (varies && visit.trace.Choose(2, true) == 0) visit.patch.op_type = "Global" + visit.node.op_type();
}

void FollowAffineGrid(Visit& visit) {
  Dims size = visit.ListIn("", 1);
  const Dim batch = visit.DimsIn(0).at(0);
  if (size.at(0) == visit.sizes.Old(batch)) size[0] = batch;
  visit.SetList("", 1, size);
}

// A grid that was as large as the image may have been made from its size, or may be meant as it is.
void CheckSamplingGrid(const Visit& visit) {
  const Dims& image = visit.DimsIn(0);
  for (size_t axis = 2; axis < image.size(); ++axis) {
    if (!visit.sizes.Varies(image[axis]) || visit.DimsIn(1).at(axis - 1) != visit.sizes.Old(image[axis])) continue;
    visit.Stop("has a grid of the old size, and nothing tells whether it should follow");
  }
}

}  // namespace

void FollowSizes(Visit& visit) {
  const Node& node = visit.node;
  const bool batch = visit.trace.is_batch();
  if (node.Is("Expand")) FollowExpand(visit);
  if (node.Is("Tile")) FollowTile(visit);
  if (node.Is("Range")) FollowRange(visit);
  if (node.Is("Resize")) FollowResize(visit);
  if (node.Is("Slice")) FollowSlice(visit);
  if (node.Is("Split")) FollowSplit(visit);
  if (node.Is("AffineGrid")) FollowAffineGrid(visit);
  if (node.Is("GridSample")) CheckSamplingGrid(visit);
  if (node.Is("Concat") && batch) FollowBatchConcat(visit);
  if ((node.Is("AveragePool") || node.Is("MaxPool")) && !batch) FollowPool(visit);
  if (node.Is("ConstantOfShape")) {
    Dims shape = visit.ListIn("", 0);
    MeetListDemands(visit, 0, shape.size(), shape);
  }
  if (node.Is("ConvTranspose") && !batch && visit.inference.FindAttribute("output_shape") != nullptr) {
    const Dims& input = visit.DimsIn(0);
    if (input.size() > 2 && visit.sizes.AnyVaries(Dims(input.begin() + 2, input.end())))
      visit.Stop("has a fixed output_shape");
  }
}

}  // namespace onnxsmith
