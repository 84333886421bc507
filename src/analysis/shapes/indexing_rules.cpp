// Operators that pick, join, pad and reduce.
#include <algorithm>
#include <numeric>

#include "analysis/shapes/rules.h"
#include "support/text.h"

namespace onnxsmith {
namespace {

void InferConcat(Inference& node) {
  std::optional<Dims> dims;
  size_t axis = 0;
  Dim total;
  bool any_traced = false;
  bool all_traced = true;
  for (size_t i = 0; i < node.input_count(); ++i) {
    const Dims* part = node.DimsIn(i);
    if (node.Out().type == kUndefined) node.Out().type = node.In(i).type;
    any_traced = any_traced || node.In(i).contents;
    all_traced = all_traced && node.In(i).contents;
    if (part == nullptr) {
      total = total + Dim::Unknown();
      continue;
    }
    if (!dims) dims = *part;
    ExpectThat(part->size() == dims->size(), "its inputs differ in rank");
    axis = NormalAxis(node.Int("axis", 1), dims->size());
    total = total + (*part)[axis];
    for (size_t other = 0; other < dims->size(); ++other) {
      if (other != axis) (*dims)[other] = node.Unify((*dims)[other], (*part)[other]);
    }
  }
  if (!dims) return;
  (*dims)[axis] = total;
  node.Out().dims = std::move(dims);
  if (!(IsInteger(node.Out().type) ? any_traced : all_traced)) return;
  FillContents(node.Out(), [&](Shape position) {
    for (size_t i = 0; i < node.input_count() && node.DimsIn(i) != nullptr; ++i) {
      const int64_t size = (*node.DimsIn(i))[axis].constant().value_or(0);
      if (position[axis] < size) return ElementAt(node.In(i), position);
      position[axis] -= size;
    }
    return Dim::UnknownNumber();
  });
}

Dims SplitSizes(Inference& node, const Dim& whole) {
  const size_t count = node.outputs.size();
  auto sizes = node.List("split", 1);
  if (sizes && !sizes->empty()) {
    ExpectThat(sizes->size() == count, "it needs one size for each output");
    std::transform(sizes->begin(), sizes->end(), sizes->begin(), AsSize);
    node.Unify(whole, std::accumulate(sizes->begin(), sizes->end(), Dim(0)));
    return *sizes;
  }
  if (!sizes && node.HasList("split", 1)) return UnknownDims(count);
  const auto parts = static_cast<int64_t>(count);
  if (node.opset() < 18) {
    Dims equal(count, FloorDivide(whole, parts));
    node.Unify(whole, equal.back() * parts);
    return equal;
  }
  Dims chunks(count, CeilDivide(whole, parts));
  chunks.back() = whole - chunks.back() * (parts - 1);
  return chunks;
}

void InferSplit(Inference& node) {
  const Dims* input = node.DimsIn(0);
  if (input == nullptr || node.outputs.empty()) return;
  const size_t axis = NormalAxis(node.Int("axis", 0), input->size());
  const Dims sizes = SplitSizes(node, (*input)[axis]);
  Dim offset;
  for (size_t i = 0; i < sizes.size(); ++i) {
    node.Out(i).dims.emplace(*input)[axis] = sizes[i];
    if (const int64_t start = offset.constant().value_or(-1); node.In(0).contents && start >= 0 && start <= INT32_MAX) {
      FillContents(node.Out(i), [&](Shape position) {
        position[axis] += start;
        return ElementAt(node.In(0), position);
      });
    }
    offset = offset + sizes[i];
  }
}

// A start or an end as an index from `lowest` to `highest`; nothing if its sign is unknown.
std::optional<Dim> ClampedBound(const Dim& bound, const Dim& size, const Dim& lowest, const Dim& highest) {
  if (const auto number = bound.constant(); number && !size.constant()) {
    // Exporters write "to the end" as any number that no size reaches.
    constexpr int64_t kBeyondAnySize = 1'000'000'000;
    if (*number >= kBeyondAnySize) return highest;
    if (*number <= -kBeyondAnySize) return lowest;
    if (*number == 0) return 0;
  }
  if (bound.IsNonNegative() || bound == size) return Min(bound, highest);
  if ((Dim(-1) - bound).IsNonNegative() || bound.constant()) return Max(bound + size, lowest);
  return std::nullopt;
}

// The first index and the count.
std::pair<Dim, Dim> SliceExtent(const SliceRange& range, const Dim& size) {
  const int64_t step = range.step.constant().value_or(0);
  ExpectThat(range.step != 0, "it has a step of 0");
  const bool forward = step > 0;
  const Dim highest = forward ? size : size - 1;
  const auto start = ClampedBound(range.start, size, 0, highest);
  const auto end = ClampedBound(range.end, size, forward ? 0 : -1, highest);
  if (step == 0 || !start || !end) return {Dim::UnknownNumber(), Dim::Unknown()};
  if (size == 0) return {0, 0};
  Dim span = forward ? *end - *start : *start - *end;
  const bool ordered = span == size || (forward && (*start == 0 || *end == size));
  if (!ordered) span = Max(span, 0);
  const int64_t stride = forward ? std::min<int64_t>(step, INT32_MAX) : -std::max<int64_t>(step, -INT32_MAX);
  return {*start, CeilDivide(span, stride)};
}

void InferSlice(Inference& node) {
  const Dims* input = node.DimsIn(0);
  if (input == nullptr) return;
  const auto ranges = SliceRangesOf(node);
  Dims& dims = node.Out().dims.emplace(ranges ? *input : UnknownDims(input->size()));
  if (!ranges) return;
  Dims starts(dims.size(), 0);
  Dims steps(dims.size(), 1);
  for (const SliceRange& range : *ranges) {
    std::tie(starts[range.axis], dims[range.axis]) = SliceExtent(range, (*input)[range.axis]);
    steps[range.axis] = range.step;
  }
  if (!node.In(0).contents) return;
  FillContents(node.Out(), [&](Shape position) {
    for (size_t axis = 0; axis < position.size(); ++axis) {
      const auto index = (starts[axis] + steps[axis] * position[axis]).constant();
      if (!index) return Dim::UnknownNumber();
      position[axis] = *index;
    }
    return ElementAt(node.In(0), position);
  });
}

void InferGather(Inference& node) {
  const Dims* data = node.DimsIn(0);
  const Dims* indices = node.DimsIn(1);
  if (data == nullptr || indices == nullptr) return;
  const auto axis = static_cast<int>(NormalAxis(node.Int("axis", 0), data->size()));
  Dims& dims = node.Out().dims.emplace(*data);
  dims.insert(dims.erase(dims.begin() + axis), indices->begin(), indices->end());
  const auto size = (*data)[axis].constant();
  const auto& traced = node.In(1).contents;
  const auto picks = traced ? ConstantsOf(*traced) : std::nullopt;
  if (!size || !picks) return;
  for (const int64_t pick : *picks) {
    if (pick >= -*size && pick < *size) continue;
    node.conflict = Text("index ", pick, " is outside an axis of size ", *size);
    return;
  }
  if (!node.In(0).contents) return;
  FillContents(node.Out(), [&](Shape position) {
    const auto first = position.begin() + axis;
    const auto last = first + static_cast<int>(indices->size());
    const int64_t pick = ElementAt(node.In(1), Shape(first, last)).constant().value_or(0);
    position.insert(position.erase(first, last), pick < 0 ? pick + *size : pick);
    return ElementAt(node.In(0), position);
  });
}

void InferGatherND(Inference& node) {
  const Dims* data = node.DimsIn(0);
  const Dims* indices = node.DimsIn(1, 1);
  const int64_t depth = indices != nullptr ? indices->back().constant().value_or(-1) : -1;
  if (data == nullptr || depth < 0) return;
  const int64_t shared = node.Int("batch_dims", 0);
  ExpectThat(shared >= 0 && shared < static_cast<int64_t>(indices->size()) &&
                 depth <= static_cast<int64_t>(data->size()) - shared,
             "its indices do not match the data's rank");
  Dims& dims = node.Out().dims.emplace(indices->begin(), indices->end() - 1);
  for (size_t axis = 0; axis < static_cast<size_t>(shared); ++axis) dims[axis] = node.Unify(dims[axis], (*data)[axis]);
  dims.insert(dims.end(), data->begin() + static_cast<int>(shared + depth), data->end());
}

void InferScatterND(Inference& node) {
  InferSameShape(node);
  const Dims* data = node.DimsIn(0);
  const Dims* indices = node.DimsIn(1, 1);
  const Dims* updates = node.DimsIn(2);
  const int64_t depth = indices != nullptr ? indices->back().constant().value_or(-1) : -1;
  if (data == nullptr || updates == nullptr || depth < 0) return;
  ExpectThat(depth <= static_cast<int64_t>(data->size()), "its indices do not match the data's rank");
  Dims expected(indices->begin(), indices->end() - 1);
  expected.insert(expected.end(), data->begin() + static_cast<int>(depth), data->end());
  ExpectThat(expected.size() == updates->size(), "its updates have the wrong rank");
  for (size_t axis = 0; axis < expected.size(); ++axis) node.Unify(expected[axis], (*updates)[axis]);
}

void InferPad(Inference& node) {
  const Dims* input = node.DimsIn(0);
  if (input == nullptr) return;
  std::optional<std::vector<size_t>> axes = std::vector<size_t>(input->size());
  std::iota(axes->begin(), axes->end(), 0);
  if (node.Has(3)) axes = node.Axes("", 3, input->size());
  const auto pads = node.List(node.opset() < 2 ? "paddings" : "pads", 1);
  Dims& dims = node.Out().dims.emplace(axes && pads ? *input : UnknownDims(input->size()));
  if (!axes || !pads) return;
  ExpectThat(pads->size() == 2 * axes->size(), "it needs two pads for each axis");
  for (size_t i = 0; i < axes->size(); ++i)
    dims[(*axes)[i]] = dims[(*axes)[i]] + (*pads)[i] + (*pads)[i + axes->size()];
}

Dims ReducedDims(const Dims& input, const std::vector<size_t>& axes, bool keep) {
  Dims dims;
  for (size_t axis = 0; axis < input.size(); ++axis) {
    const bool reduced = std::find(axes.begin(), axes.end(), axis) != axes.end();
    if (!reduced || keep) dims.push_back(reduced ? Dim(1) : input[axis]);
  }
  return dims;
}

void InferReduce(Inference& node) {
  const Dims* input = node.DimsIn(0);
  const bool keep = node.Int("keepdims", 1) != 0;
  if (input == nullptr) {
    if (!keep && !node.HasList("axes", 1) && node.Int("noop_with_empty_axes", 0) == 0) node.Out().dims = Dims();
    return;
  }
  const auto axes = ReducedAxesOf(node, input->size());
  if (!axes) {
    if (keep) node.Out().dims = UnknownDims(input->size());
    return;
  }
  node.Out().dims = ReducedDims(*input, *axes, keep);
  const auto& contents = node.In(0).contents;
  if (!contents || TracedCount(node.Out().dims) != 1U) return;
  if (node.node().Is("ReduceProd")) node.Out().contents = Dims{Product(*contents)};
  if (node.node().Is("ReduceSum"))
    node.Out().contents = Dims{std::accumulate(contents->begin(), contents->end(), Dim(0))};
}

void InferArgExtreme(Inference& node) {
  node.Out().type = kInt64;
  if (const Dims* input = node.DimsIn(0)) {
    node.Out().dims =
        ReducedDims(*input, {NormalAxis(node.Int("axis", 0), input->size())}, node.Int("keepdims", 1) != 0);
  }
}

void InferTopK(Inference& node) {
  node.Out(1).type = kInt64;
  const Dims* input = node.DimsIn(0);
  if (input == nullptr) return;
  const auto count = node.Has(1) ? node.List("", 1) : Dims{node.Int("k", 0)};
  Dims dims = *input;
  Dim& size = dims[NormalAxis(node.Int("axis", -1), dims.size())];
  const Dim kept = count && count->size() == 1 ? AsSize(count->front()) : Dim::Unknown();
  if ((size - kept).constant().value_or(0) < 0)
    node.conflict = Text("it picks ", kept.ToString(), " of ", size.ToString());
  size = kept;
  node.Out(0).dims = node.Out(1).dims = dims;
}

void InferNonZero(Inference& node) {
  Dims dims = UnknownDims(2);
  if (const Dims* input = node.DimsIn(0); input != nullptr && !input->empty())
    dims[0] = static_cast<int64_t>(input->size());
  node.Out() = {.type = kInt64, .dims = dims};
}

constexpr ShapeRule kIndexingRules[] = {
    {"Concat", InferConcat},
    {"Split", InferSplit},
    {"Slice", InferSlice},
    {"Gather", InferGather},
    {"GatherElements", [](Inference& node) { node.Out().dims = node.In(1).dims; }},
    {"GatherND", InferGatherND},
    {"ScatterND", InferScatterND},
    {"Scatter ScatterElements Trilu CumSum ReverseSequence", InferSameShape},
    {"Pad", InferPad},
    {"ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum "
     "ReduceSumSquare",
     InferReduce},
    {"ArgMax ArgMin", InferArgExtreme},
    {"TopK", InferTopK},
    {"NonZero", InferNonZero},
};

}  // namespace

std::optional<std::vector<SliceRange>> SliceRangesOf(const Inference& slice) {
  const Dims* input = slice.DimsIn(0);
  const auto starts = slice.List("starts", 1);
  const auto ends = slice.List("ends", 2);
  if (input == nullptr || !starts || !ends) return std::nullopt;
  std::optional<std::vector<size_t>> axes = std::vector<size_t>(starts->size());
  std::iota(axes->begin(), axes->end(), 0);
  if (slice.HasList("axes", 3)) axes = slice.Axes("axes", 3, input->size());
  const auto steps = slice.Has(4) ? slice.List("", 4) : Dims(starts->size(), 1);
  if (!axes || !steps) return std::nullopt;
  const size_t count = starts->size();
  ExpectThat(ends->size() == count && axes->size() == count && steps->size() == count && count <= input->size(),
             "its starts, ends, axes and steps do not match");
  std::vector<SliceRange> ranges;
  for (size_t i = 0; i < count; ++i) ranges.push_back({(*axes)[i], (*starts)[i], (*ends)[i], (*steps)[i]});
  return ranges;
}

std::optional<std::vector<size_t>> ReducedAxesOf(const Inference& reduce, size_t rank) {
  auto axes = reduce.HasList("axes", 1) ? reduce.Axes("axes", 1, rank) : std::vector<size_t>();
  if (axes && axes->empty() && reduce.Int("noop_with_empty_axes", 0) == 0) {
    axes->resize(rank);
    std::iota(axes->begin(), axes->end(), 0);
  }
  return axes;
}

std::span<const ShapeRule> IndexingRules() { return kIndexingRules; }

}  // namespace onnxsmith
