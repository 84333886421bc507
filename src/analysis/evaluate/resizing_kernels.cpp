// Resize and Upsample. Forms on which ONNX Runtime and the standard differ are declined.
#include <algorithm>
#include <cmath>

#include "analysis/evaluate/kernel.h"

namespace onnxsmith::evaluation {
namespace {

// One axis grows by the factor `numerator / denominator`.
struct Stretch {
  int64_t from;
  int64_t to;
  double numerator;
  double denominator;
};

std::vector<Stretch> StretchesOf(const Operands& in) {
  const Resizing view = Known(ResizingOf(in, in[0].rank()));
  Require(view.plain && (view.sizes || view.scales) && in[0].element_count() > 0);
  std::vector<Stretch> stretches;
  for (const int64_t size : in[0].shape()) stretches.push_back({size, size, 1, 1});
  for (size_t i = 0; i < view.axes.size(); ++i) {
    Stretch& axis = stretches[view.axes[i]];
    const auto from = static_cast<double>(axis.from);
    axis.numerator = view.sizes ? static_cast<double>(Known((*view.sizes)[i].constant())) : (*view.scales)[i];
    axis.denominator = view.sizes ? from : 1;
    const double length = from * axis.numerator / axis.denominator;
    Require(length >= 1 && length <= kHeldElements && std::floor(length) == std::floor(static_cast<float>(length)));
    axis.to = static_cast<int64_t>(length);
    Require(axis.to != axis.from || axis.numerator == axis.denominator);
  }
  return stretches;
}

std::string MappingOf(const Operands& in) {
  return in.opset() < 11 ? "asymmetric" : in.String("coordinate_transformation_mode", "half_pixel");
}

// Where in the source a result's coordinate lies. In float32, this takes ONNX Runtime's steps.
template <typename Real>
Real SourceCoordinate(const std::string& mapping, const Stretch& axis, int64_t coordinate) {
  const auto unscaled = [&axis](Real x) {
    const auto numerator = static_cast<Real>(axis.numerator);
    const auto denominator = static_cast<Real>(axis.denominator);
    return sizeof(Real) == sizeof(float) ? x / (numerator / denominator) : x * denominator / numerator;
  };
  const auto x = static_cast<Real>(coordinate);
  if (mapping == "asymmetric") return unscaled(x);
  if (mapping == "half_pixel" || (mapping == "pytorch_half_pixel" && axis.to > 1))
    return unscaled(x + Real{0.5}) - Real{0.5};
  Require(mapping == "align_corners" && axis.from * axis.numerator == axis.to * axis.denominator);
  return axis.to == 1 ? 0 : x * static_cast<Real>(axis.from - 1) / static_cast<Real>(axis.to - 1);
}

int64_t NearestIndex(const std::string& rounding, double coordinate, int64_t size) {
  const double index = rounding == "floor"               ? std::floor(coordinate)
                       : rounding == "ceil"              ? std::ceil(coordinate)
                       : rounding == "round_prefer_ceil" ? std::floor(coordinate + 0.5)
                                                         : std::ceil(coordinate - 0.5);
  return std::clamp<int64_t>(static_cast<int64_t>(index), 0, size - 1);
}

Tensor Nearest(const Operands& in, const std::vector<Stretch>& stretches, const Shape& shape) {
  const std::string mapping = MappingOf(in);
  const std::string rounding = in.opset() < 11 ? "floor" : in.String("nearest_mode", "round_prefer_floor");
  std::vector<Shape> sources;
  for (const Stretch& axis : stretches) {
    Require(in.opset() >= 11 || axis.to >= axis.from);
    Shape& indices = sources.emplace_back();
    for (int64_t at = 0; at < axis.to; ++at) {
      indices.push_back(NearestIndex(rounding, SourceCoordinate<double>(mapping, axis, at), axis.from));
      Require(indices.back() == NearestIndex(rounding, SourceCoordinate<float>(mapping, axis, at), axis.from));
    }
  }
  return Pick(in, {in[0]}, shape, [=, strides = StridesOf(in[0].shape())](int64_t index) {
    int64_t found = 0;
    for (size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) {
      found += sources[axis][static_cast<size_t>(index % shape[axis])] * strides[axis];
    }
    return found;
  });
}

// Keys' cubic convolution kernel.
double CubicWeight(double distance, double a) {
  if (distance <= 1) return ((a + 2) * distance - a - 3) * distance * distance + 1;
  return a * (((distance - 5) * distance + 8) * distance - 4);
}

// The source's indices that make up one element, with their weights.
std::vector<std::pair<int64_t, double>> TapsAt(const Operands& in, double coordinate, int64_t size) {
  const bool cubic = in.String("mode") == "cubic";
  const int64_t reach = cubic ? 2 : 1;
  const auto below = static_cast<int64_t>(std::floor(coordinate));
  std::vector<std::pair<int64_t, double>> taps;
  double total = 0;
  for (int64_t index = below + 1 - reach; index <= below + reach; ++index) {
    const int64_t inside = std::clamp<int64_t>(index, 0, size - 1);
    if (inside != index && in.Int("exclude_outside", 0) != 0) continue;
    const double distance = std::abs(coordinate - static_cast<double>(index));
    taps.emplace_back(inside, cubic ? CubicWeight(distance, Known(in.Number("cubic_coeff_a", -0.75))) : 1 - distance);
    total += taps.back().second;
  }
  for (auto& tap : taps) tap.second /= total;
  return taps;
}

Tensor Interpolated(const Operands& in, const std::vector<Stretch>& stretches) {
  Shape shape = in[0].shape();
  Require(IsFloat(in[0].type()) && IsComputable(in[0].type()) && in[0].element_count() <= kHeldElements);
  std::vector<double> numbers = in[0].Doubles();
  Require(std::all_of(numbers.begin(), numbers.end(), [](double number) { return std::isfinite(number); }));
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const Stretch& stretch = stretches[axis];
    if (stretch.to == stretch.from) continue;
    shape[axis] = stretch.to;
    Require(ElementCount(shape) <= kHeldElements);
    const int64_t outer = SizeOfAxes(shape, 0, axis);
    const int64_t inner = SizeOfAxes(shape, axis + 1, shape.size());
    std::vector<double> next(static_cast<size_t>(ElementCount(shape)));
    for (int64_t at = 0; at < stretch.to; ++at) {
      for (const auto& [index, weight] :
           TapsAt(in, SourceCoordinate<double>(MappingOf(in), stretch, at), stretch.from)) {
        for (int64_t row = 0; row < outer; ++row) {
          const double* source = numbers.data() + (row * stretch.from + index) * inner;
          double* target = next.data() + (row * stretch.to + at) * inner;
          for (int64_t i = 0; i < inner; ++i) target[i] += weight * source[i];
        }
      }
    }
    numbers = std::move(next);
  }
  return Tensor::FromDoubles(in[0].type(), shape, numbers);
}

Results Resize(const Operands& in) {
  Require(in.Int("antialias", 0) == 0);
  for (const char* name : {"mode", "nearest_mode"}) {
    const std::vector<std::string_view> legal = ChoicesOf(in.node(), name);
    Require(!in.IsGiven(name) || std::find(legal.begin(), legal.end(), in.String(name)) != legal.end());
  }
  const std::vector<Stretch> stretches = StretchesOf(in);
  Shape shape;
  for (const Stretch& axis : stretches) shape.push_back(axis.to);
  in.Admit(in[0].type(), shape);
  return {in.String("mode", "nearest") == "nearest" ? Nearest(in, stretches, shape) : Interpolated(in, stretches)};
}

}  // namespace

KernelList ResizingKernels() { return {{"Resize", Resize}, {"Upsample", Resize}}; }

}  // namespace onnxsmith::evaluation
