#include "operators/views.h"

#include <algorithm>
#include <utility>

namespace onnxsmith {
namespace {

std::optional<std::vector<size_t>> AxesOr(const Operands& node, size_t rank, size_t leading) {
  return node.IsGiven("axes") ? node.Axes(rank) : AllAxes(leading);
}

std::vector<size_t> AxesFrom(size_t first, size_t rank) {
  std::vector<size_t> axes = AllAxes(rank);
  axes.erase(axes.begin(), axes.begin() + static_cast<int>(std::min(first, rank)));
  return axes;
}

// The axes of an ellipsis get -1, -2, ... from the right, so that they line up as broadcasting has them.
std::vector<int> EinsumTermLabels(std::string_view term, size_t ellipsis_rank) {
  std::vector<int> labels;
  bool expanded = false;
  for (const char letter : term) {
    if (letter != '.') {
      labels.push_back(static_cast<unsigned char>(letter));
    } else if (!std::exchange(expanded, true)) {
      for (size_t i = ellipsis_rank; i > 0; --i) labels.push_back(-static_cast<int>(i));
    }
  }
  return labels;
}

}  // namespace

std::optional<std::vector<SliceRange>> SliceRangesOf(const Operands& slice, size_t rank) {
  const auto starts = slice.List("starts");
  const auto ends = slice.List("ends");
  if (!starts || !ends) return std::nullopt;
  const size_t count = starts->size();
  const auto axes = AxesOr(slice, rank, count);
  const auto steps = slice.IsGiven("steps") ? slice.List("steps") : Dims(count, 1);
  if (!axes || !steps) return std::nullopt;
  const bool match = ends->size() == count && axes->size() == count && steps->size() == count && count <= rank;
  if (!slice.Expect(match, "its starts, ends, axes and steps do not match") ||
      !slice.Expect(std::find(steps->begin(), steps->end(), Dim(0)) == steps->end(), "it has a step of 0")) {
    return std::nullopt;
  }
  std::vector<SliceRange> ranges;
  for (size_t i = 0; i < count; ++i) {
    SliceRange& range = ranges.emplace_back(SliceRange{(*axes)[i], (*starts)[i], (*ends)[i], (*steps)[i]});
    // Stepping backward, ONNX Runtime reads these ends as "through the first element", and the standard as "nothing".
    const int64_t end = range.end.constant().value_or(0);
    if (range.step.constant().value_or(0) < 0 && (end == INT32_MAX || end == INT64_MAX))
      range.end = Dim::UnknownNumber();
  }
  return ranges;
}

std::optional<Padding> PaddingOf(const Operands& pad, size_t rank) {
  const auto axes = AxesOr(pad, rank, rank);
  const auto amounts = pad.List(pad.opset() < 2 ? "paddings" : "pads");
  if (!axes || !amounts || !pad.Expect(amounts->size() == 2 * axes->size(), "it needs two pads for each axis"))
    return std::nullopt;
  Padding padding = {Dims(rank), Dims(rank), pad.String("mode", "constant")};
  for (size_t i = 0; i < axes->size(); ++i) {
    padding.before[(*axes)[i]] = (*amounts)[i];
    padding.after[(*axes)[i]] = (*amounts)[i + axes->size()];
  }
  return padding;
}

std::optional<Resizing> ResizingOf(const Operands& resize, size_t rank) {
  auto axes = AxesOr(resize, rank, rank);
  if (!axes) return std::nullopt;
  Resizing view = {.axes = axes->empty() ? AllAxes(rank) : *axes, .sizes = resize.List("sizes")};
  if (view.sizes && !view.sizes->empty()) {
    if (!resize.Expect(view.sizes->size() == view.axes.size(), "it needs one size for each axis")) return std::nullopt;
    view.plain = resize.String("keep_aspect_ratio_policy", "stretch") == "stretch";
    return view;
  }
  view.sizes.reset();
  view.scales = resize.Numbers("scales");
  if (resize.IsGiven("height_scale"))
    view.scales = {1, 1, resize.Number("height_scale", 1).value_or(0), resize.Number("width_scale", 1).value_or(0)};
  if (view.scales && view.scales->size() != view.axes.size()) view.scales.reset();
  view.plain = resize.String("coordinate_transformation_mode") != "tf_crop_and_resize";
  return view;
}

std::optional<Reduction> ReductionOf(const Operands& reduce, size_t rank) {
  const bool keep = reduce.Int("keepdims", 1) != 0;
  if (HasTrait(reduce.node(), trait::kAlongAxis)) {
    const std::optional<size_t> axis = reduce.Axis(rank);
    return axis ? std::optional(Reduction{{*axis}, keep}) : std::nullopt;
  }
  const auto axes = AxesOr(reduce, rank, 0);
  if (!axes) return std::nullopt;
  return Reduction{axes->empty() && reduce.Int("noop_with_empty_axes", 0) == 0 ? AllAxes(rank) : *axes, keep};
}

std::optional<std::vector<size_t>> MixedAxesOf(const Operands& node, size_t rank) {
  const auto has = [&node](trait::Set traits) { return HasTrait(node.node(), traits); };
  if (has(trait::kPointwise)) return std::vector<size_t>();
  if (has(trait::kPerSample)) return AxesFrom(1, rank);
  if (has(trait::kReduces)) {
    const std::optional<Reduction> reduction = ReductionOf(node, rank);
    return reduction ? std::optional(reduction->axes) : std::nullopt;
  }
  if (!has(trait::kAlongAxis | trait::kFromAxis)) return std::nullopt;
  // Before opset 13, Softmax and its kin saw their input as a matrix, cut at axis 1.
  const bool flattens = node.opset() < 13 && IsDefaultDomain(node.node().domain()) &&
                        OperatorOf(node.node())->family == Family::kActivation;
  const std::optional<size_t> axis = flattens && !node.IsGiven("axis") ? 1 : node.Axis(rank);
  if (!axis) return std::nullopt;
  return flattens || has(trait::kFromAxis) ? AxesFrom(*axis, rank) : std::vector{*axis};
}

std::optional<Window> WindowOf(const Operands& node, size_t rank, const Dims* weights) {
  if (!node.Expect(rank >= 2, "its input has no channel axis")) return std::nullopt;
  const size_t count = rank - 2;
  const std::string mode = node.String("auto_pad");
  const std::vector<int64_t> kernel = node.Ints("kernel_shape");
  const std::vector<int64_t> pads = node.Ints(mode == "VALID" ? "" : "pads", std::vector<int64_t>(2 * count, 0));
  Window window = {.kernel = Dims(kernel.begin(), kernel.end()),
                   .strides = node.Ints("strides", std::vector<int64_t>(count, 1)),
                   .dilations = node.Ints("dilations", std::vector<int64_t>(count, 1)),
                   .same = mode.starts_with("SAME"),
                   .rounds_up = node.Int("ceil_mode", 0) != 0};
  if (kernel.empty() && weights != nullptr && weights->size() >= 2) {
    window.kernel.assign(weights->begin() + 2, weights->end());
  } else if (kernel.empty()) {
    for (size_t axis = 0; axis < count; ++axis) window.kernel.push_back(Dim::Unknown());
  }
  const bool match = window.kernel.size() == count && window.dilations.size() == count &&
                     window.strides.size() == count && pads.size() == 2 * count;
  if (!node.Expect(match, "its kernel, strides, dilations or pads do not match the input's rank")) return std::nullopt;
  for (size_t axis = 0; axis < count; ++axis) {
    if (!node.Expect(window.strides[axis] > 0 && window.dilations[axis] > 0, "a stride or a dilation is not positive"))
      return std::nullopt;
    window.before.push_back(pads[axis]);
    window.after.push_back(pads[axis + count]);
  }
  return window;
}

Factors ProductOf(const Operands& product, size_t left_rank, size_t right_rank) {
  const auto arranged = [&product](size_t rank, std::string_view batch_flag, std::string_view flag) {
    std::vector<size_t> axes = AllAxes(rank);
    if (rank > 2 && product.Int(batch_flag, 0) != 0) std::rotate(axes.begin(), axes.begin() + 1, axes.end() - 1);
    if (rank > 1 && product.Int(flag, 0) != 0) std::swap(axes[rank - 2], axes.back());
    return axes;
  };
  Factors factors = {WeightsIndex(product.node()), arranged(left_rank, "transBatchA", "transA"),
                     arranged(right_rank, "transBatchB", "transB")};
  const size_t bias = 2 * factors.right_input;
  if (HasTrait(product.node(), trait::kGemm) && product.Has(bias)) factors.bias_input = bias;
  return factors;
}

std::optional<std::vector<std::vector<int>>> EinsumLabelsOf(const Operands& einsum, std::span<const size_t> ranks) {
  std::string equation = einsum.String("equation");
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  const std::string operands = equation.substr(0, arrow) + ',';
  const std::vector<std::string_view> terms = Words(operands, ',');
  if (!einsum.Expect(terms.size() >= ranks.size(), "its equation has too few terms")) return std::nullopt;
  std::vector<std::vector<int>> labels;
  size_t widest = 0;
  for (size_t i = 0; i < ranks.size(); ++i) {
    const size_t spare = ranks[i] - std::min(ranks[i], EinsumTermLabels(terms[i], 0).size());
    labels.push_back(EinsumTermLabels(terms[i], spare));
    if (!einsum.Expect(labels.back().size() == ranks[i], "its equation does not match an input's rank"))
      return std::nullopt;
    widest = std::max(widest, spare);
  }
  std::string result = arrow != std::string::npos ? equation.substr(arrow + 2) : "...";
  for (char letter = 'A'; arrow == std::string::npos && letter <= 'z'; ++letter) {
    if (std::count(operands.begin(), operands.end(), letter) == 1) result += letter;
  }
  labels.push_back(EinsumTermLabels(result, widest));
  return labels;
}

}  // namespace onnxsmith
