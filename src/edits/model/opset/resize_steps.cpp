// The steps of Upsample and Resize, and of the operators that sample an image at given places.
#include <algorithm>

#include "analysis/basics.h"
#include "edits/model/opset/conversion.h"

namespace onnxsmith::opset {
namespace {

constexpr std::string_view kCoordinates = "coordinate_transformation_mode";
// Resize's inputs from opset 11.
constexpr size_t kRegion = 1;
constexpr size_t kScales = 2;
constexpr size_t kSizes = 3;

bool OnlyEnlarges(const std::vector<double>& scales) {
  return std::all_of(scales.begin(), scales.end(), [](double scale) { return scale >= 1; });
}

bool HasSizes(const Conversion& c) { return c.Has(kSizes) && c.InputSize(kSizes, 0) != 0; }

void UpsampleToResize(const Conversion& c) {
  c.subject().SetOpType("Resize");
  // Upsample only enlarges, which the next step could not tell from scales that are computed.
  if (c.target() > 10 && c.String("mode", "nearest") == "nearest") c.Set(StringAttribute("nearest_mode", "floor"));
}

void ResizeToUpsample(const Conversion& c) {
  c.Require(OnlyEnlarges(c.InputNumbers(1)), "Upsample cannot shrink");
  c.subject().SetOpType("Upsample");
}

// In opset 10, the nearest neighbour is the one below when enlarging and the one above when shrinking.
std::string_view OldNearestMode(const Conversion& c, size_t scales_index) {
  const std::vector<double> scales = c.InputNumbers(scales_index);
  if (OnlyEnlarges(scales)) return "floor";
  for (const double scale : scales) c.Require(scale <= 1, "it both enlarges and shrinks, which opset 10 rounds apart");
  return "ceil";
}

void AddResizeModes(const Conversion& c) {
  if (c.String("mode", "nearest") == "nearest" && !c.HasAttribute("nearest_mode"))
    c.Set(StringAttribute("nearest_mode", OldNearestMode(c, 1)));
  c.Set(StringAttribute(kCoordinates, "asymmetric"));
  c.subject().SetInputs({c.node().input(0), &c.Constant("roi", ZeroTensor(kFloat32, {0})), c.node().input(1)});
}

// Only a whole factor is sure to give the same size and the same coordinates as a float32.
void SizesToScales(const Conversion& c) {
  const std::optional<Dims> sizes = c.ListAt(kSizes);
  const std::optional<Dims>& dims = c.InputDims(0);
  constexpr std::string_view kReason = "it takes scales before opset 11, and its sizes are no known multiples";
  c.Require(sizes && dims && sizes->size() == dims->size(), kReason);
  std::vector<double> scales;
  for (size_t axis = 0; axis < dims->size(); ++axis) {
    const std::optional<Dim> factor = DivideExactly((*sizes)[axis], (*dims)[axis]);
    c.Require(factor && factor->constant() >= 1, kReason);
    scales.push_back(static_cast<double>(*factor->constant()));
  }
  c.SetConstant(kScales, "scales", Tensor::FromDoubles(kFloat32, {std::ssize(scales)}, scales));
}

void DropResizeModes(const Conversion& c) {
  c.Require(c.String(kCoordinates) == "asymmetric", "its coordinates are asymmetric before opset 11");
  if (HasSizes(c)) SizesToScales(c);
  if (c.String("mode", "nearest") == "nearest")
    c.Require(c.String("nearest_mode") == OldNearestMode(c, kScales), "it rounds in another way before opset 11");
  for (const std::string_view name : {"nearest_mode", "cubic_coeff_a", "extrapolation_value"}) c.Drop(name);
  c.Drop(kCoordinates);
  c.ClearInput(kSizes);
  c.SetInput(kRegion, c.node().input(kScales));
  c.ClearInput(kScales);
}

void DropResizePlaceholders(const Conversion& c) {
  c.Require(c.String(kCoordinates) != "tf_half_pixel_for_nn", "it has no 'tf_half_pixel_for_nn' from opset 13");
  for (const size_t index : {kRegion, kScales}) {
    if (c.InputSize(index, 0) == 0) c.ClearInput(index);
  }
}

void AddResizePlaceholders(const Conversion& c) {
  if (!c.Has(kRegion)) c.SetConstant(kRegion, "roi", ZeroTensor(kFloat32, {0}));
  if (!c.Has(kScales)) c.SetConstant(kScales, "scales", ZeroTensor(kFloat32, {0}));
}

// The input's sizes, of which only those off `axes` matter.
Value& SizesOffAxes(const Conversion& c, const std::vector<size_t>& axes) {
  Dims dims = *c.InputDims(0);
  for (const size_t axis : axes) dims[axis] = 0;
  const auto sizes = ConstantsOf(dims);
  return sizes ? c.ListConstant("sizes", *sizes) : c.AddBefore({"Shape", {c.node().input(0)}});
}

void SpreadResizeAxes(const Conversion& c) {
  if (!HasSizes(c)) c.Drop("keep_aspect_ratio_policy");
  if (c.Ints("axes").empty()) return c.Drop("axes");
  const auto rank = static_cast<size_t>(c.InputRank(0));
  const auto axes = c.Axes(rank);
  c.Require(axes.has_value(), "an axis is repeated or out of range");
  c.Drop("axes");
  const auto length = static_cast<int64_t>(rank);
  std::vector<double> ones(rank, 1);
  if (HasSizes(c)) {
    SpreadOverAxes(c, kSizes, *axes, rank, 1, SizesOffAxes(c, *axes));
  } else {
    c.Require(c.Has(kScales), "it has neither scales nor sizes");
    SpreadOverAxes(c, kScales, *axes, rank, 1, c.Constant("ones", Tensor::FromDoubles(kFloat32, {length}, ones)));
  }
  if (c.String(kCoordinates) != "tf_crop_and_resize" || !c.Has(kRegion)) return c.ClearInput(kRegion);
  ones.insert(ones.begin(), rank, 0);
  Value& whole = c.Constant("whole", Tensor::FromDoubles(c.KnownType(kRegion), {2 * length}, ones));
  SpreadOverAxes(c, kRegion, *axes, rank, 2, whole);
}

void RoiAlignUp(const Conversion& c) { c.Set(StringAttribute(kCoordinates, "output_half_pixel")); }

void RoiAlignDown(const Conversion& c) {
  c.Require(c.String(kCoordinates) == "output_half_pixel", "it has no half_pixel mode before opset 16");
  c.Drop(kCoordinates);
}

void GridSampleUp(const Conversion& c) {
  const std::string mode = c.String("mode");
  if (mode.starts_with("bi")) c.Set(StringAttribute("mode", mode.substr(2)));
}

void GridSampleDown(const Conversion& c) {
  c.Require(c.InputRank(0) == 4, "it takes only images before opset 20");
  const std::string mode = c.String("mode", "nearest");
  if (mode != "nearest") c.Set(StringAttribute("mode", "bi" + mode));
}

}  // namespace

std::vector<Step> ResizeSteps() {
  return {
      {{"Upsample", "Resize"}, 10, UpsampleToResize, ResizeToUpsample},
      {{"Resize"}, 11, AddResizeModes, DropResizeModes},
      {{"Resize"}, 13, DropResizePlaceholders, AddResizePlaceholders},
      {{"RoiAlign"}, 16, RoiAlignUp, RoiAlignDown},
      {{"Resize"}, 18, nullptr, SpreadResizeAxes},
      {{"GridSample"}, 20, GridSampleUp, GridSampleDown},
  };
}

}  // namespace onnxsmith::opset
