// The steps of products, normalizations, attention and windows.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "edits/model/opset/conversion.h"

namespace onnxsmith::opset {
namespace {

constexpr int64_t kMostChannels = int64_t{1} << 24;

Value& SwapAxes(const Conversion& c, Value* value, int64_t rank, int64_t axis, IntList& perm) {
  perm.resize(static_cast<size_t>(rank));
  std::iota(perm.begin(), perm.end(), 0);
  std::swap(perm[static_cast<size_t>((axis + rank) % rank)], perm.back());
  return c.AddBefore({"Transpose", {value}, {IntsAttribute("perm", perm)}});
}

// Whether the axes after `axis` hold one element, so that it is all one whether they are taken with it.
bool EndsAtAxis(const Conversion& c, int64_t axis) {
  const std::optional<Dims>& dims = c.InputDims(0);
  const std::optional<size_t> index = dims ? AxisWithin(axis, dims->size()) : std::nullopt;
  return axis == -1 || (index && Product(std::span(*dims).subspan(*index + 1)) == Dim(1));
}

// Before opset 13 the operator works on everything from its axis on.
void SoftmaxUp(const Conversion& c) {
  const int64_t axis = c.Int("axis", 1);
  if (EndsAtAxis(c, axis)) return c.Set(IntAttribute("axis", axis));
  Value* data = c.node().input(0);
  const std::optional<Dims>& dims = c.InputDims(0);
  const std::optional<size_t> cut = dims ? AxisWithin(axis, dims->size()) : std::nullopt;
  Value& shape = c.AddBefore({"Shape", {data}});
  c.SetInput(0, &c.AddBefore({"Flatten", {data}, {IntAttribute("axis", axis)}}));
  c.Set(IntAttribute("axis", -1));
  if (c.target() < 14 && !cut) return c.AddAfter({"Reshape", {&shape}});
  // For the sake of empty tensors. On its way down to opset 13, the Reshape needs to know its inputs.
  c.AddAfter({"Reshape", {&shape}, {IntAttribute("allowzero", 1)}}, 14);
  if (!cut) return;
  c.Assume(shape, {kInt64, Dims{std::ssize(*dims)}, dims});
  c.Assume(*c.node().output(), {c.FactsOf(data).element_type,
                                Dims{Product(std::span(*dims).first(*cut)), Product(std::span(*dims).subspan(*cut))}});
}

void SoftmaxDown(const Conversion& c) {
  const int64_t axis = c.Int("axis", -1);
  if (EndsAtAxis(c, axis)) return c.Set(IntAttribute("axis", axis));
  const int64_t rank = c.InputRank(0);
  c.Require(axis >= -rank && axis < rank, "its axis is out of range");
  IntList perm;
  c.SetInput(0, &SwapAxes(c, c.node().input(0), rank, axis, perm));
  c.Set(IntAttribute("axis", rank - 1));
  c.AddAfter({"Transpose", {}, {IntsAttribute("perm", perm)}});
}

void RequireInferenceOutputs(const Conversion& c) {
  Node& node = c.subject();
  for (size_t index = 1; index < node.outputs().size(); ++index)
    c.Require(node.output(index) == nullptr, "its outputs for training differ there");
  if (node.outputs().size() > 1) node.SetOutputs({node.output()});
}

// Before opset 21 the scale and the bias have an entry for each group, and no float64 is narrowed.
void SpreadGroupParameters(const Conversion& c) {
  const int64_t groups = c.Int("num_groups", 0);
  const auto channels = c.InputSize(0, 1);
  c.Require(channels && groups > 0 && *channels <= kMostChannels && *channels % groups == 0,
            "its number of channels is not known");
  IntList group_of;
  for (int64_t channel = 0; channel < *channels; ++channel) group_of.push_back(channel / (*channels / groups));
  for (const size_t index : {size_t{1}, size_t{2}}) {
    const std::optional<Tensor> given = c.ConstantAt(index);
    if (!given) {
      c.SetInput(index, &c.AddBefore({"Gather", {c.node().input(index), &c.ListConstant("groups", group_of)}}));
      continue;
    }
    c.Require(given->shape() == Shape{groups}, "its scale and bias are not one for each group");
    const std::vector<double> numbers = given->Doubles();
    std::vector<double> spread;
    for (const int64_t group : group_of) spread.push_back(numbers[static_cast<size_t>(group)]);
    c.SetConstant(index, index == 1 ? "scale" : "bias", Tensor::FromDoubles(given->type(), {*channels}, spread));
  }
  if (c.InputType(0) == kFloat64) c.Set(IntAttribute("stash_type", kFloat64));
}

// With a scale and a bias for each group, it is an InstanceNormalization of the groups.
void GroupsToInstances(const Conversion& c) {
  Value* data = c.node().input(0);
  c.AddAfter({"Reshape", {&c.AddBefore({"Shape", {data}})}});
  c.SetInput(0, &c.AddBefore({"Reshape", {data, &c.ListConstant("grouped", {0, c.Int("num_groups", 1), -1})}}));
  c.Drop("num_groups");
  c.subject().SetOpType("InstanceNormalization");
}

void AddZeroBias(const Conversion& c) {
  if (!c.Has(2)) c.SetConstant(2, "bias", Tensor::FromDoubles(c.KnownType(0), {1}, std::vector{0.0}));
}

Value& Factor(const Conversion& c, std::string_view name) {
  const float factor = c.Float(name, 1);
  c.Require(IsFloat(c.KnownType(1)) || factor == std::trunc(factor),
            Text("its ", name, " is no integer, as its data is"));
  return c.Constant(name, Tensor::Scalar(c.KnownType(1), factor));
}

// From opset 29 the first factor may have any rank, as MatMul's.
void GemmToMatMul(const Conversion& c) {
  const Node& node = c.node();
  if (c.InputDims(0) && c.InputRank(0) == 2) return;
  IntList perm;
  if (c.Int("transA", 0) != 0 && c.InputRank(0) > 1)
    c.SetInput(0, &SwapAxes(c, node.input(0), c.InputRank(0), -2, perm));
  if (c.Float("alpha", 1) != 1) c.AddAfter({"Mul", {&Factor(c, "alpha")}});
  if (const float beta = c.Float("beta", 1); beta != 0 && c.Has(2))
    c.AddAfter({"Add", {beta == 1 ? node.input(2) : &c.AddBefore({"Mul", {node.input(2), &Factor(c, "beta")}})}});
  if (c.Int("transB", 0) != 0) c.SetInput(1, &SwapAxes(c, node.input(1), 2, 0, perm));
  c.ClearInput(2);
  for (const std::string_view name : {"alpha", "beta", "transA", "transB"}) c.Drop(name);
  c.subject().SetOpType("MatMul");
}

// Attention's inputs.
constexpr size_t kKeys = 1;
constexpr size_t kMask = 3;
constexpr size_t kPastKeys = 4;
constexpr size_t kKeyLengths = 6;

bool MaskSpansKeys(const Conversion& c) {
  const std::optional<Dim> keys = DimAt(c.InputDims(kKeys), -2);
  const std::optional<Dim> past = c.Has(kPastKeys) ? DimAt(c.InputDims(kPastKeys), -2) : Dim(0);
  return keys && past && DimAt(c.InputDims(kMask), -1) == *keys + *past;
}

Value& KeyCount(const Conversion& c) {
  const auto length = [&](size_t index) {
    return &c.AddBefore({"Shape", {c.node().input(index)}, {IntAttribute("start", -2), IntAttribute("end", -1)}});
  };
  return c.Has(kPastKeys) ? c.AddBefore({"Add", {length(kKeys), length(kPastKeys)}}) : *length(kKeys);
}

// A mask with one column is broadcast in opset 23, and hides all other keys from opset 24.
void BroadcastMask(const Conversion& c) {
  if (!c.Has(kMask) || MaskSpansKeys(c) || c.InputSize(kMask, -1) > 1) return;
  c.SetInput(kMask, &c.AddBefore({"Expand", {c.node().input(kMask), &KeyCount(c)}}));
}

void PadMask(const Conversion& c) {
  if (!c.Has(kMask) || MaskSpansKeys(c)) return;
  Value* mask = c.node().input(kMask);
  const ElementType type = c.KnownType(kMask);
  c.Require(type == kBool || IsFloat(type), "its mask of integers may be shorter than its keys");
  Value& missing = c.AddBefore({"Sub", {&KeyCount(c), &c.AddBefore({"Shape", {mask}, {IntAttribute("start", -1)}})}});
  Value& pads = c.AddBefore({"Concat", {&c.ListConstant("front", {0}), &missing}, {IntAttribute("axis", 0)}});
  const double hidden = type == kBool ? 0 : -std::numeric_limits<double>::infinity();
  Value& fill = c.Constant("hidden", Tensor::Scalar(type, hidden));
  c.SetInput(kMask, &c.AddBefore({"Pad", {mask, &pads, &fill, &c.ListConstant("axis", {-1})}}));
}

// In opset 24, ONNX Runtime takes a short mask only together with the lengths of the keys.
void PadMaskForRuntime(const Conversion& c) {
  if (c.target() == 24 && !c.Has(kKeyLengths)) PadMask(c);
}

// Before opset 29 the coefficients were fixed, and not at today's defaults.
constexpr float kOldHammingAlpha = 25.0F / 46;
constexpr float kOldHammingBeta = 21.0F / 46;

void StateHammingCoefficients(const Conversion& c) {
  c.Set(FloatAttribute("alpha", kOldHammingAlpha));
  c.Set(FloatAttribute("beta", kOldHammingBeta));
}

bool HasOtherHammingCoefficients(const Conversion& c) {
  return c.Float("alpha", 0) != kOldHammingAlpha || c.Float("beta", 0) != kOldHammingBeta;
}

void DropHammingCoefficients(const Conversion& c) {
  c.Drop("alpha");
  c.Drop("beta");
}

bool Always(const Conversion& /*conversion*/) { return true; }

// The two modes differ only in the order of the channels.
void ReorderDepth(const Conversion& c) {
  if (c.String("mode") != "CRD") return;
  const auto channels = c.InputSize(0, 1);
  const int64_t side = c.Int("blocksize", 0);
  c.Require(channels && *channels <= kMostChannels && side > 0 && side <= *channels && *channels % (side * side) == 0,
            "it has no mode 'CRD' there, and its number of channels is not known");
  const int64_t depth = *channels / (side * side);
  IntList order;
  for (int64_t channel = 0; channel < *channels; ++channel)
    order.push_back(channel % depth * side * side + channel / depth);
  c.SetInput(0,
             &c.AddBefore({"Gather", {c.node().input(0), &c.ListConstant("order", order)}, {IntAttribute("axis", 1)}}));
  c.Drop("mode");
}

}  // namespace

std::vector<Step> LayerSteps() {
  return {
      {{"DepthToSpace"}, 11, nullptr, ReorderDepth},
      {{"Gemm"}, 11, nullptr, AddZeroBias},
      {{"Softmax", "LogSoftmax", "Hardmax"}, 13, SoftmaxUp, SoftmaxDown},
      {{"BatchNormalization"}, 14, RequireInferenceOutputs, RequireInferenceOutputs},
      {{"GroupNormalization"}, 18, nullptr, GroupsToInstances},
      // ONNX has withdrawn the older version.
      {{"GroupNormalization"}, 21, SpreadGroupParameters, nullptr, Always},
      {{"Attention"}, 24, BroadcastMask, PadMask, OutgrowsSchema},
      {{"Attention"}, 25, nullptr, PadMaskForRuntime, OutgrowsSchema},
      {{"SpaceToDepth"}, 28, nullptr, nullptr, OutgrowsSchema},
      {{"CausalConvWithState", "LinearAttention"}, 29, nullptr, nullptr, OutgrowsSchema},
      {{"Gemm"}, 29, nullptr, GemmToMatMul},
      {{"HammingWindow"}, 29, StateHammingCoefficients, DropHammingCoefficients, HasOtherHammingCoefficients},
      // In the older version the variance is a difference of two means, which cancel.
      {{"MeanVarianceNormalization"}, 29, nullptr, nullptr, Always},
  };
}

}  // namespace onnxsmith::opset
