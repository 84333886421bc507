// Operators that cut, join, repeat and pad along axes.
#include <algorithm>

#include "analysis/basics.h"
#include "analysis/evaluate/kernel.h"

namespace onnxsmith::evaluation {
namespace {

constexpr int64_t kLargestExtent = int64_t{1} << 40;

Results Concat(const Operands& in) {
  Shape shape = in[0].shape();
  const size_t axis = in.AxisOf(in[0]);
  std::vector<Tensor> parts;
  std::vector<int64_t> starts = {0};  // Of each part, within one row of the result.
  int64_t length = 0;
  for (size_t index = 0; index < in.size(); ++index) {
    Require(in[index].rank() == shape.size());
    shape[axis] = in[index].shape()[axis];
    Require(in[index].shape() == shape && shape[axis] < kLargestExtent);
    in.Admit(in[index].type(), shape);
    length += shape[axis];
    parts.push_back(in[index]);
    starts.push_back(starts.back() + SizeOfAxes(shape, axis, shape.size()));
  }
  shape[axis] = length;
  const int64_t rows = SizeOfAxes(shape, 0, axis);
  return {Pick(in, parts, shape, [=](int64_t index) {
    const int64_t column = index % starts.back();
    const auto end = std::upper_bound(starts.begin(), starts.end(), column);
    const int64_t start = *(end - 1);
    return start * rows + index / starts.back() * (*end - start) + column - start;
  })};
}

std::vector<int64_t> SplitSizes(const Operands& in, int64_t length) {
  if (in.IsGiven("split")) return Known(in.ConstantList("split"));
  const int64_t count = std::ssize(in.node().outputs());
  Require(count > 0 && (length % count == 0 || in.node().attribute("num_outputs") != nullptr));
  std::vector<int64_t> sizes(static_cast<size_t>(count), (length + count - 1) / count);
  sizes.back() = length - sizes[0] * (count - 1);
  return sizes;
}

Results Split(const Operands& in) {
  StridedView view{in[0].shape(), StridesOf(in[0].shape())};
  const size_t axis = in.AxisOf(in[0]);
  in.Admit(in[0].type(), view.shape);
  int64_t left = view.shape[axis];
  Results parts;
  for (const int64_t size : SplitSizes(in, left)) {
    Require(size >= 0 && size <= left && parts.size() < in.node().outputs().size());
    view.shape[axis] = size;
    parts.push_back(Pick(in, {in[0]}, view.shape, view));
    view.start += size * view.strides[axis];
    left -= size;
  }
  Require(left == 0);
  return parts;
}

void SliceAxis(StridedView& view, size_t axis, int64_t start, int64_t end, int64_t step) {
  const int64_t size = view.shape[axis];
  Require(step != 0 && size < kLargestExtent);
  if (size == 0) return;
  step = std::clamp(step, -size, size);
  start = std::clamp<int64_t>(start < 0 ? start + size : start, 0, step > 0 ? size : size - 1);
  end = std::clamp<int64_t>(end < 0 ? end + size : end, step > 0 ? 0 : -1, step > 0 ? size : size - 1);
  view.shape[axis] = std::max<int64_t>(0, (end - start + step + (step > 0 ? -1 : 1)) / step);
  view.start += start * view.strides[axis];
  view.strides[axis] *= step;
}

Results Slice(const Operands& in) {
  Require(in[0].element_count() > 0);
  StridedView view{in[0].shape(), StridesOf(in[0].shape())};
  for (const SliceRange& range : Known(SliceRangesOf(in, in[0].rank()))) {
    SliceAxis(view, range.axis, Known(range.start.constant()), Known(range.end.constant()),
              Known(range.step.constant()));
  }
  return {Pick(in, {in[0]}, view.shape, view)};
}

Results Expand(const Operands& in) {
  const Shape shape = BroadcastShape(in[0].shape(), in.IntsAt(1));
  in.Admit(in[0].type(), shape);
  return {Broadcast(in, in[0], shape)};
}

Results Tile(const Operands& in) {
  const std::vector<int64_t> repeats = in.IntsAt(1);
  Require(in.size() == 2 && repeats.size() == in[0].rank());
  const std::vector<int64_t> strides = StridesOf(in[0].shape());
  StridedView view;
  Shape shape;
  for (size_t axis = 0; axis < repeats.size(); ++axis) {
    Require(repeats[axis] >= 0);
    view.shape.insert(view.shape.end(), {repeats[axis], in[0].shape()[axis]});
    view.strides.insert(view.strides.end(), {0, strides[axis]});
    shape.push_back(SizeOfAxes(view.shape, 2 * axis, 2 * axis + 2));
  }
  return {Pick(in, {in[0]}, shape, view)};
}

enum class PadMode { kConstant, kEdge, kReflect, kWrap };

PadMode PadModeNamed(const std::string& mode) {
  if (mode == "edge") return PadMode::kEdge;
  if (mode == "reflect") return PadMode::kReflect;
  if (mode == "wrap") return PadMode::kWrap;
  Require(mode == "constant");
  return PadMode::kConstant;
}

// Where a coordinate outside the data reads from; -1 for the constant.
int64_t PaddedCoordinate(PadMode mode, int64_t coordinate, int64_t size) {
  if (mode == PadMode::kConstant) return -1;
  if (mode == PadMode::kEdge || size == 1) return std::clamp<int64_t>(coordinate, 0, size - 1);
  const int64_t period = mode == PadMode::kWrap ? size : 2 * size - 2;
  const int64_t phase = (coordinate % period + period) % period;
  return phase < size ? phase : period - phase;
}

Results Pad(const Operands& in) {
  const Shape source = in[0].shape();
  const Padding padding = Known(PaddingOf(in, source.size()));
  const PadMode mode = PadModeNamed(padding.mode);
  const Shape before = Known(ConstantsOf(padding.before));
  const Shape after = Known(ConstantsOf(padding.after));
  Require(in[0].element_count() > 0);
  const int64_t least = mode == PadMode::kConstant ? -kLargestExtent : 0;
  Shape shape = source;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    Require(std::min(before[axis], after[axis]) >= least && std::max(before[axis], after[axis]) < kLargestExtent);
    shape[axis] += before[axis] + after[axis];
  }
  Tensor fill = in.Has(2) ? in[2] : ZeroTensor(in[0].type());
  if (in.node().attribute("value") != nullptr) {
    Require(IsComputable(in[0].type()));
    fill = Tensor::Scalar(in[0].type(), in.node().Float("value", 0));
  }
  Require(fill.element_count() == 1);
  return {Pick(in, {fill, in[0]}, shape, [=, strides = StridesOf(source)](int64_t index) -> int64_t {
    int64_t found = 1;
    for (size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) {
      int64_t coordinate = index % shape[axis] - before[axis];
      if (coordinate < 0 || coordinate >= source[axis]) coordinate = PaddedCoordinate(mode, coordinate, source[axis]);
      if (coordinate < 0) return 0;
      found += coordinate * strides[axis];
    }
    return found;
  })};
}

Results Trilu(const Operands& in) {
  const Shape& shape = in[0].shape();
  Require(shape.size() >= 2 && (!in.Has(1) || in[1].element_count() == 1));
  const int64_t diagonal = in.Has(1) ? in.IntsAt(1).front() : 0;
  const bool upper = in.node().Int("upper", 1) != 0;
  const int64_t rows = shape[shape.size() - 2];
  const int64_t columns = shape.back();
  return {Pick(in, {ZeroTensor(in[0].type()), in[0]}, shape, [=](int64_t index) {
    const int64_t offset = index % columns - index / columns % rows;
    return (upper ? offset >= diagonal : offset <= diagonal) ? index + 1 : 0;
  })};
}

}  // namespace

KernelList MovementKernels() {
  return {{"Concat", Concat}, {"Expand", Expand}, {"Pad", Pad},    {"Slice", Slice},
          {"Split", Split},   {"Tile", Tile},     {"Trilu", Trilu}};
}

}  // namespace onnxsmith::evaluation
