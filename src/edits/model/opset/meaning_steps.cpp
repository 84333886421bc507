// Steps in which an operator was renamed, changed its meaning, or gained a mode that older versions lack.
#include <algorithm>
#include <numeric>

#include "analysis/basics.h"
#include "edits/model/opset/conversion.h"
#include "graph/constants.h"
#include "support/text.h"

namespace onnxsmith::opset {
namespace {

void RefuseValues(const Conversion& c, std::string_view attribute, std::initializer_list<std::string_view> newer) {
  const std::string value = c.String(attribute, "");
  c.Require(std::find(newer.begin(), newer.end(), value) == newer.end(),
            Text("it has no ", attribute, " ", Quoted(value), " there"));
}

void ScalesToInput(const Conversion& c) {
  if (!c.Has("scales")) return;
  const auto& scales = c.node().attribute("scales")->proto.floats();
  c.SetConstant(1, "scales",
                Tensor::FromDoubles(kFloat32, {scales.size()}, std::vector<double>(scales.begin(), scales.end())));
  c.Drop("scales");
}

void ScalesToAttribute(const Conversion& c) {
  const std::vector<double> scales = c.InputNumbers(1);
  c.node().SetAttribute(FloatsAttribute("scales", std::vector<float>(scales.begin(), scales.end())));
  c.ClearInput(1);
}

bool OnlyEnlarges(const std::vector<double>& scales) {
  return std::all_of(scales.begin(), scales.end(), [](double scale) { return scale >= 1; });
}

void UpsampleToResize(const Conversion& c) {
  c.node().SetOpType("Resize");
  // Upsample only enlarges, which the next step could not tell from scales that are computed.
  if (c.target() > 10 && c.String("mode", "nearest") == "nearest")
    c.node().SetAttribute(StringAttribute("nearest_mode", "floor"));
}

void ResizeToUpsample(const Conversion& c) {
  c.Require(OnlyEnlarges(c.InputNumbers(1)), "Upsample cannot shrink");
  c.node().SetOpType("Upsample");
}

// In opset 10, the nearest neighbour is the one below when enlarging and the one above when shrinking.
std::string_view OldNearestMode(const Conversion& c, size_t scales_index) {
  const std::vector<double> scales = c.InputNumbers(scales_index);
  if (OnlyEnlarges(scales)) return "floor";
  for (const double scale : scales) c.Require(scale <= 1, "it both enlarges and shrinks, which opset 10 rounds apart");
  return "ceil";
}

void AddResizeModes(const Conversion& c) {
  Node& node = c.node();
  if (c.String("mode", "nearest") == "nearest" && !c.Has("nearest_mode")) {
    node.SetAttribute(StringAttribute("nearest_mode", OldNearestMode(c, 1)));
  }
  node.SetAttribute(StringAttribute("coordinate_transformation_mode", "asymmetric"));
  node.SetInputs({node.input(0), &c.Constant("roi", ZeroTensor(kFloat32, {0})), node.input(1)});
}

void DropResizeModes(const Conversion& c) {
  Node& node = c.node();
  RefuseValues(c, "mode", {"cubic"});
  c.Require(node.input(3) == nullptr, "it takes scales, not sizes, before opset 11");
  c.Require(c.String("coordinate_transformation_mode", "") == "asymmetric",
            "its coordinates are asymmetric before opset 11");
  if (c.String("mode", "nearest") == "nearest") {
    c.Require(c.String("nearest_mode", "") == OldNearestMode(c, 2), "it rounds in another way before opset 11");
  }
  for (const char* name : {"coordinate_transformation_mode", "nearest_mode", "cubic_coeff_a", "extrapolation_value"})
    c.Drop(name);
  c.ClearInput(1);
  node.SetInputs({node.input(0), node.input(2)});
}

void DropResizePlaceholders(const Conversion& c) {
  RefuseValues(c, "coordinate_transformation_mode", {"tf_half_pixel_for_nn"});
  for (const size_t index : {size_t{1}, size_t{2}}) {
    if (c.InputSize(index, 0) == 0) c.ClearInput(index);
  }
}

void AddResizePlaceholders(const Conversion& c) {
  if (c.node().input(1) == nullptr) c.SetConstant(1, "roi", ZeroTensor(kFloat32, {0}));
  if (c.node().input(2) == nullptr) c.SetConstant(2, "scales", ZeroTensor(kFloat32, {0}));
}

void RequireUnreadMask(const Conversion& c) {
  const Value* mask = c.node().output(1);
  c.Require(mask == nullptr || !mask->is_read(), "its mask has another type there");
  if (mask != nullptr) c.node().SetOutputs({c.node().output()});
}

void IndexFromFront(const Conversion& c) {
  const auto indices = ConstantOf(c.node().input(1));
  auto list = ConstantInts(c.node().input(1));
  if (!indices || !list || std::none_of(list->begin(), list->end(), [](int64_t index) { return index < 0; })) return;
  const auto size = c.InputSize(0, c.Int("axis", 0));
  if (!size) c.Fail("it has no negative indices before opset 11");
  for (int64_t& index : *list) index += index < 0 ? *size : 0;
  c.SetConstant(1, "indices", Tensor::FromInts(indices->type(), indices->shape(), *list));
}

void ScatterDown(const Conversion& c) {
  IndexFromFront(c);
  c.node().SetOpType("Scatter");
}

void SliceAxesFromFront(const Conversion& c) {
  auto axes = ConstantInts(c.node().input(3));
  if (!axes || std::none_of(axes->begin(), axes->end(), [](int64_t axis) { return axis < 0; })) return;
  for (int64_t& axis : *axes) axis += axis < 0 ? c.InputRank(0) : 0;
  c.SetConstant(3, "axes", Tensor::FromInts(c.InputType(3), {std::ssize(*axes)}, *axes));
}

bool IsLastAxis(const Conversion& c, int64_t axis) {
  const auto& dims = c.FactsOf(c.node().input(0)).dims;
  return axis == -1 || (dims && axis == std::ssize(*dims) - 1);
}

// Before opset 13 the operator works on everything from its axis on.
void SoftmaxUp(const Conversion& c) {
  Node& node = c.node();
  const int64_t axis = c.Int("axis", 1);
  if (IsLastAxis(c, axis)) return;
  Value& shape = c.AddBefore({"Shape", {node.input(0)}});
  node.SetInput(0, &c.AddBefore({"Flatten", {node.input(0)}, {IntAttribute("axis", axis)}}));
  node.SetAttribute(IntAttribute("axis", -1));
  c.AddAfter({"Reshape", {&shape}});
}

void SoftmaxDown(const Conversion& c) {
  Node& node = c.node();
  const int64_t axis = c.Int("axis", -1);
  if (IsLastAxis(c, axis)) return node.SetAttribute(IntAttribute("axis", axis));
  const int64_t rank = c.InputRank(0);
  c.Require(axis >= -rank && axis < rank, "its axis is out of range");
  Ints perm(static_cast<size_t>(rank));
  std::iota(perm.begin(), perm.end(), 0);
  std::swap(perm[static_cast<size_t>((axis + rank) % rank)], perm.back());
  node.SetInput(0, &c.AddBefore({"Transpose", {node.input(0)}, {IntsAttribute("perm", perm)}}));
  node.SetAttribute(IntAttribute("axis", rank - 1));
  c.AddAfter({"Transpose", {}, {IntsAttribute("perm", perm)}});
}

void RequireOneScale(const Conversion& c) {
  c.Require(c.InputRank(1) == 0 || c.InputSize(1, 0) == 1, "it has one scale for the whole tensor before opset 13");
  c.Drop("axis");
}

void RequireInferenceOutputs(const Conversion& c) {
  for (size_t index = 1; index < c.node().outputs().size(); ++index) {
    c.Require(c.node().output(index) == nullptr, "its outputs for training differ there");
  }
  if (c.node().outputs().size() > 1) c.node().SetOutputs({c.node().output()});
}

// The flag matters only for a 0 in the target. A computed size is 0 only for an empty tensor.
void DropAllowZero(const Conversion& c) {
  if (c.Int("allowzero", 0) == 0) return;
  const auto& target = c.FactsOf(c.node().input(1)).contents;
  c.Require(target && std::find(target->begin(), target->end(), Dim(0)) == target->end(),
            "before opset 14, a 0 in its target copies a size");
  c.Drop("allowzero");
}

void RoiAlignUp(const Conversion& c) {
  c.node().SetAttribute(StringAttribute("coordinate_transformation_mode", "output_half_pixel"));
}

void RoiAlignDown(const Conversion& c) {
  c.Require(c.String("coordinate_transformation_mode", "") == "output_half_pixel",
            "it has no half_pixel mode before opset 16");
  c.Drop("coordinate_transformation_mode");
}

void GridSampleUp(const Conversion& c) {
  const std::string mode = c.String("mode", "");
  if (mode.starts_with("bi")) c.node().SetAttribute(StringAttribute("mode", mode.substr(2)));
}

void GridSampleDown(const Conversion& c) {
  c.Require(c.InputRank(0) == 4, "it takes only images before opset 20");
  const std::string mode = c.String("mode", "nearest");
  if (mode != "nearest") c.node().SetAttribute(StringAttribute("mode", "bi" + mode));
}

void SpreadGroupParameters(const Conversion& c) {
  const int64_t groups = c.Int("num_groups", 0);
  const auto channels = c.InputSize(0, 1);
  if (!channels || groups < 1 || *channels > (int64_t{1} << 24) || *channels % groups != 0) {
    c.Fail("its number of channels is not known");
  }
  for (const size_t index : {size_t{1}, size_t{2}}) {
    std::vector<double> spread;
    for (const double number : c.InputNumbers(index)) {
      c.Require(std::ssize(spread) < *channels, "its scale and bias are not one for each group");
      spread.insert(spread.end(), static_cast<size_t>(*channels / groups), number);
    }
    c.SetConstant(index, index == 1 ? "scale" : "bias",
                  Tensor::FromDoubles(c.InputType(index), {std::ssize(spread)}, spread));
  }
}

}  // namespace

void NormalizeNegativeAxes(const Conversion& c) {
  Node& node = c.node();
  // OneHot's default is -1 in every version.
  if (c.target() >= 11 || node.Is("OneHot")) return;
  if (const int64_t axis = c.Int("axis", 0); axis < 0) node.SetAttribute(IntAttribute("axis", axis + c.InputRank(0)));
  Ints axes = c.Has("axes") ? node.Ints("axes").value_or(Ints()) : Ints();
  if (std::none_of(axes.begin(), axes.end(), [](int64_t axis) { return axis < 0; })) return;
  const int64_t rank = c.InputRank(0) + (node.Is("Unsqueeze") ? std::ssize(axes) : 0);
  for (int64_t& axis : axes) axis += axis < 0 ? rank : 0;
  node.SetAttribute(IntsAttribute("axes", axes));
}

std::vector<Step> MeaningSteps() {
  return {
      {{"Upsample"}, 9, ScalesToInput, ScalesToAttribute},
      {{"Upsample", "Resize"}, 10, UpsampleToResize, ResizeToUpsample},
      {{"Dropout"}, 10, RequireUnreadMask, RequireUnreadMask},
      {{"Resize"}, 11, AddResizeModes, DropResizeModes},
      {{"Scatter", "ScatterElements"},
       11,
       [](const Conversion& c) { c.node().SetOpType("ScatterElements"); },
       ScatterDown},
      {{"Gather"}, 11, nullptr, IndexFromFront},
      {{"Slice"}, 11, nullptr, SliceAxesFromFront},
      {{"Resize"}, 13, DropResizePlaceholders, AddResizePlaceholders},
      {{"Softmax", "LogSoftmax", "Hardmax"}, 13, SoftmaxUp, SoftmaxDown},
      {{"QuantizeLinear", "DequantizeLinear"}, 13, nullptr, RequireOneScale},
      {{"BatchNormalization"}, 14, RequireInferenceOutputs, RequireInferenceOutputs},
      {{"Reshape"}, 14, nullptr, DropAllowZero},
      {{"RoiAlign"}, 16, RoiAlignUp, RoiAlignDown},
      {{"ScatterElements", "ScatterND"},
       18,
       nullptr,
       [](const Conversion& c) { RefuseValues(c, "reduction", {"max", "min"}); }},
      {{"Pad"}, 19, nullptr, [](const Conversion& c) { RefuseValues(c, "mode", {"wrap"}); }},
      {{"Resize"},
       19,
       nullptr,
       [](const Conversion& c) { RefuseValues(c, "coordinate_transformation_mode", {"half_pixel_symmetric"}); }},
      {{"GridSample"}, 20, GridSampleUp, GridSampleDown},
      {{"GroupNormalization"}, 21, SpreadGroupParameters},
  };
}

}  // namespace onnxsmith::opset
