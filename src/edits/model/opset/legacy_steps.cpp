// The steps of opsets up to 10, where broadcasting, training modes and Scan took their present form.
#include <algorithm>

#include "edits/model/opset/conversion.h"
#include "graph/constants.h"

namespace onnxsmith::opset {
namespace {

void RenamePaddings(const Conversion& c) {
  if (!c.HasAttribute("paddings")) return;
  c.Set(IntsAttribute("pads", c.Ints("paddings")));
  c.Drop("paddings");
}

void StateConcatAxis(const Conversion& c) { c.Set(IntAttribute("axis", c.Int("axis", 1))); }

void NumberCastType(const Conversion& c) {
  const std::string name = c.String("to", "");
  if (!name.empty()) c.Set(IntAttribute("to", ParseElementType(name)));
}

void StateSeluDefaults(const Conversion& c) {
  c.Set(FloatAttribute("alpha", c.Float("alpha", 1.6732F)));
  c.Set(FloatAttribute("gamma", c.Float("gamma", 1.0507F)));
}

void RefuseOldTile(const Conversion& c) { c.Fail("before opset 6 its inputs mean something else"); }

// The second operand lines up with the first from `axis` on; now it must reach the last axis.
void AlignSecondOperand(const Conversion& c, int64_t axis) {
  const int64_t rank = c.InputRank(1);
  const int64_t first = axis < 0 ? axis + c.InputRank(0) : axis;
  c.Require(first >= 0 && first <= c.InputRank(0) - rank, "its operands do not line up");
  const int64_t trailing = c.InputRank(0) - first - rank;
  IntList axes;
  for (int64_t added = 0; added < trailing; ++added) axes.push_back(rank + added);
  if (axes.empty() || rank == 0) return;
  c.SetInput(1, &c.AddBefore({"Unsqueeze", {c.node().input(1)}, {IntsAttribute("axes", axes)}}));
}

void UseImplicitBroadcast(const Conversion& c) {
  if (c.Int("broadcast", 0) != 0 && c.HasAttribute("axis")) AlignSecondOperand(c, c.Int("axis", 0));
  c.Drop("broadcast");
  c.Drop("axis");
}

void AlignSlopeWithChannels(const Conversion& c) {
  if (c.InputRank(1) == 1 && c.InputSize(1, 0) != 1 && c.InputRank(0) > 2) AlignSecondOperand(c, 1);
}

void DropTestFlag(const Conversion& c) {
  const bool is_batch_norm = c.node().Is("BatchNormalization");
  c.Require(c.Int("is_test", is_batch_norm && c.node().outputs().size() == 1 ? 1 : 0) != 0, "it is in training mode");
  c.Drop("is_test");
}

void DropOutputSequence(const Conversion& c) { c.Drop("output_sequence"); }

void ListUpsampleScales(const Conversion& c) {
  Node& node = c.subject();
  if (c.HasAttribute("height_scale") || c.HasAttribute("width_scale")) {
    node.SetAttribute(FloatsAttribute(
        "scales", std::vector{1.0F, 1.0F, node.Float("height_scale", 1), node.Float("width_scale", 1)}));
  }
  c.Drop("height_scale");
  c.Drop("width_scale");
  if (c.String("mode", "") == "bilinear") node.SetAttribute(StringAttribute("mode", "linear"));
}

void RequireEqualShapes(const Conversion& c) {
  const auto& first = c.FactsOf(c.node().input(0)).dims;
  for (const Value* input : c.node().inputs()) {
    c.Require(first && c.FactsOf(input).dims == first, "it cannot broadcast before opset 8");
  }
}

void RefuseScan(const Conversion& c) { c.Fail("Scan has a batch axis in opset 8, and none from opset 9"); }

// Before opset 9 a Constant node holds only floats, but an initializer holds anything.
void LiftConstantOfOtherType(const Conversion& c) {
  Value* value = c.node().output();
  const auto tensor = ConstantOf(value);
  const Graph& graph = c.node().graph();
  if (!tensor || IsFloat(tensor->type()) || graph.Root().is_function() || value->is_output()) return;
  if (!graph.is_main() && graph.model().ir_version() < 4) return;
  DefineAsConstant(*value, *tensor);
  c.subject().Remove();
}

// The rest were experiments of ONNX's, which Core ML's converter wrote and ONNX Runtime has until opset 9.

Value& FactorOf(const Conversion& c, std::string_view name, float fallback) {
  Value& factor = c.Constant(name, Tensor::Scalar(c.KnownType(0), c.Float(name, fallback)));
  c.Drop(name);
  return factor;
}

void AffineToMul(const Conversion& c) {
  c.SetInput(1, &FactorOf(c, "alpha", 1));
  c.AddAfter({"Add", {&FactorOf(c, "beta", 0)}});
  c.subject().SetOpType("Mul");
}

void ImageScalerToMul(const Conversion& c) {
  c.SetInput(1, &FactorOf(c, "scale", 1));
  if (c.HasAttribute("bias")) {
    const std::vector<double> bias = c.Numbers("bias").value_or(std::vector<double>());
    c.AddAfter({"Add", {&c.Constant("bias", Tensor::FromDoubles(c.KnownType(0), {std::ssize(bias), 1, 1}, bias))}});
    c.Drop("bias");
  }
  c.subject().SetOpType("Mul");
}

// Both are alpha * f(beta * x).
void UnscaleActivation(const Conversion& c) {
  c.Require(c.HasAttribute("alpha") && c.HasAttribute("beta"), "it lacks its alpha or its beta");
  c.AddAfter({"Mul", {&FactorOf(c, "alpha", 1)}});
  c.SetInput(0, &c.AddBefore({"Mul", {c.node().input(0), &FactorOf(c, "beta", 1)}}));
  c.subject().SetOpType(c.node().Is("ScaledTanh") ? "Tanh" : "Softplus");
}

// The border is left, top, right and bottom. The scale, if any, is the height and the width to keep.
void CropToSlice(const Conversion& c) {
  const IntList border = c.Ints("border");
  const IntList kept = c.Ints("scale");
  const auto is_size = [](int64_t number) { return number >= 0 && number <= INT32_MAX; };
  c.Require(border.size() == 4 && (kept.empty() || kept.size() == 2) && std::ranges::all_of(border, is_size) &&
                std::ranges::all_of(kept, is_size),
            "its border or its scale is malformed");
  const auto before_end = [](int64_t margin) { return margin == 0 ? INT64_MAX : -margin; };
  c.Set(IntsAttribute("axes", IntList{2, 3}));
  c.Set(IntsAttribute("starts", IntList{border[1], border[0]}));
  c.Set(IntsAttribute("ends", kept.empty() ? IntList{before_end(border[3]), before_end(border[2])}
                                           : IntList{border[1] + kept[0], border[0] + kept[1]}));
  c.Drop("border");
  c.Drop("scale");
  c.subject().SetOpType("Slice");
}

}  // namespace

std::vector<Step> LegacySteps() {
  return {
      {{"Pad"}, 2, RenamePaddings},
      {{"Concat"}, 4, StateConcatAxis},
      {{"Cast"}, 6, NumberCastType},
      {{"Selu"}, 6, StateSeluDefaults},
      {{"Tile"}, 6, RefuseOldTile},
      {{"Add", "Sub", "Mul", "Div", "Pow", "And", "Or", "Xor", "Equal", "Greater", "Less", "Gemm"},
       7,
       UseImplicitBroadcast},
      {{"PRelu"}, 7, AlignSlopeWithChannels},
      {{"BatchNormalization", "Dropout"}, 7, DropTestFlag},
      {{"RNN", "GRU", "LSTM"}, 7, DropOutputSequence},
      {{"Upsample"}, 7, ListUpsampleScales},
      {{"Max", "Min", "Sum", "Mean"}, 8, nullptr, RequireEqualShapes},
      {{"Scan"}, 9, RefuseScan, RefuseScan},
      {{"Constant"}, 9, nullptr, LiftConstantOfOtherType},
      {{"Affine"}, 10, AffineToMul},
      {{"Crop"}, 10, CropToSlice},
      {{"ImageScaler"}, 10, ImageScalerToMul},
      {{"ParametricSoftplus", "ScaledTanh"}, 10, UnscaleActivation},
  };
}

}  // namespace onnxsmith::opset
