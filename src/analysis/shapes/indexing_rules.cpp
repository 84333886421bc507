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
  auto sizes = node.List("split");
  if (sizes && !sizes->empty()) {
    ExpectThat(sizes->size() == count, "it needs one size for each output");
    std::transform(sizes->begin(), sizes->end(), sizes->begin(), AsSize);
    node.Unify(whole, std::accumulate(sizes->begin(), sizes->end(), Dim(0)));
    return *sizes;
  }
  if (!sizes && node.IsGiven("split")) return UnknownDims(count);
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
  const auto ranges = SliceRangesOf(node, input->size());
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
  const std::optional<Padding> padding = PaddingOf(node, input->size());
  Dims& dims = node.Out().dims.emplace(padding ? *input : UnknownDims(input->size()));
  for (size_t axis = 0; padding && axis < dims.size(); ++axis) {
    const Dim widest = Max(padding->before[axis], padding->after[axis]);
    if (padding->mode == "reflect" && widest.constant() > 0 && (dims[axis] - widest).constant().value_or(1) < 1) {
      node.conflict = Text("it reflects ", widest.ToString(), " elements of axis ", axis, ", which needs a size of ",
                           (widest + 1).ToString(), " and has ", dims[axis].ToString());
    }
    dims[axis] = dims[axis] + padding->before[axis] + padding->after[axis];
  }
}

Dims ReducedDims(const Dims& input, const std::vector<size_t>& axes, bool keep) {
  Dims dims;
  for (size_t axis = 0; axis < input.size(); ++axis) {
    const bool reduced = std::find(axes.begin(), axes.end(), axis) != axes.end();
    if (!reduced || keep) dims.push_back(reduced ? Dim(1) : input[axis]);
  }
  return dims;
}

void InferTopK(Inference& node) {
  node.Out(1).type = kInt64;
  const Dims* input = node.DimsIn(0);
  if (input == nullptr) return;
  const auto count = node.List("k");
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

void InferOneHot(Inference& node) {
  const auto& depth = node.In(1).contents;
  node.Out().type = node.In(2).type;
  if (node.DimsIn(0) == nullptr || !depth || depth->size() != 1 || depth->front().constant())
    return InferWithOnnx(node);
  Dims dims = *node.DimsIn(0);
  dims.insert(dims.begin() + static_cast<int>(NormalAxis(node.Int("axis", -1), dims.size() + 1)),
              AsSize(depth->front()));
  node.Out().dims = std::move(dims);
}

void InferCenterCropPad(Inference& node) {
  const Dims* input = node.DimsIn(0);
  const auto sizes = node.List("shape");
  const auto axes = input == nullptr       ? std::nullopt
                    : node.IsGiven("axes") ? node.Axes(input->size())
                                           : AllAxes(input->size());
  if (!axes || !sizes || sizes->size() != axes->size()) return InferWithOnnx(node);
  Dims& dims = node.Out().dims.emplace(*input);
  for (size_t i = 0; i < axes->size(); ++i) dims[(*axes)[i]] = AsSize((*sizes)[i]);
}

constexpr ShapeRule kIndexingRules[] = {
    {"OneHot", InferOneHot},
    {"CenterCropPad", InferCenterCropPad},
    {"Concat", InferConcat},
    {"Split", InferSplit},
    {"Slice", InferSlice},
    {"Gather", InferGather},
    {"GatherElements", [](Inference& node) { node.Out().dims = node.In(1).dims; }},
    {"GatherND", InferGatherND},
    {"ScatterND", InferScatterND},
    {"Pad", InferPad},
    {"TopK", InferTopK},
    {"NonZero", InferNonZero},
};

}  // namespace

void InferReduce(Inference& node) {
  const bool picks_index = HasTrait(node.node(), trait::kAlongAxis);
  if (picks_index) node.Out().type = kInt64;
  const Dims* input = node.DimsIn(0);
  const bool keep = node.Int("keepdims", 1) != 0;
  if (input == nullptr) {
    if (!keep && !node.IsGiven("axes") && !picks_index && node.Int("noop_with_empty_axes", 0) == 0)
      node.Out().dims = Dims();
    return;
  }
  const auto reduction = ReductionOf(node, input->size());
  if (!reduction) {
    if (keep) node.Out().dims = UnknownDims(input->size());
    return;
  }
  node.Out().dims = ReducedDims(*input, reduction->axes, keep);
  const auto& contents = node.In(0).contents;
  if (!contents || TracedCount(node.Out().dims) != 1U) return;
  if (node.node().Is("ReduceProd")) node.Out().contents = Dims{Product(*contents)};
  if (node.node().Is("ReduceSum"))
    node.Out().contents = Dims{std::accumulate(contents->begin(), contents->end(), Dim(0))};
}

std::span<const ShapeRule> IndexingRules() { return kIndexingRules; }

}  // namespace onnxsmith
