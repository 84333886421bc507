// Before: a Conv or ConvTranspose with constant weights, then BatchNormalization or arithmetic with a constant for each
// channel; or before it a scaling of each channel, or a Pad of zeros. After: the convolution alone.
// Such arithmetic after a BatchNormalization that stays goes into its scale and bias.
#include <algorithm>

#include "edits/simplify/affine.h"
#include "edits/simplify/pass.h"
#include "operators/views.h"

namespace onnxsmith::simplify {
namespace {

// A Conv's weight is [outputs, inputs / groups, ...] and a ConvTranspose's [inputs, outputs / groups, ...].
struct WeightLayout {
  size_t rank;
  int64_t channels;
  std::function<uint64_t(uint64_t)> channel_of;
};

std::optional<WeightLayout> LayoutOf(const Node& conv, bool of_outputs) {
  const auto weight = DenseConstant(conv.input(1));
  const int64_t groups = conv.Int("group", 1);
  if (!weight || weight->rank() < 3 || weight->element_count() == 0 || groups < 1 || weight->shape()[0] % groups != 0) {
    return std::nullopt;
  }
  const Shape& shape = weight->shape();
  const uint64_t row = weight->element_count() / static_cast<uint64_t>(shape[0]);
  if (IsA(conv, "Conv") == of_outputs)
    return WeightLayout{shape.size(), shape[0], [row](uint64_t i) { return i / row; }};
  const auto columns = static_cast<uint64_t>(shape[1]);
  const uint64_t group_size = row * static_cast<uint64_t>(shape[0] / groups);
  return WeightLayout{shape.size(), shape[1] * groups,
                      [=](uint64_t i) { return i / group_size * columns + i % row / (row / columns); }};
}

// Its scale and bias act as a weight and a bias do.
std::optional<WeightLayout> LayoutOfBatchNorm(const Node& norm, Rewriter& rewriter) {
  const auto scale = DenseConstant(norm.input(1));
  const auto rank = rewriter.RankOf(norm.input(0));
  if (AffineInput(norm) == nullptr || !scale || scale->rank() != 1 || !rank) return std::nullopt;
  return WeightLayout{*rank, scale->shape()[0], [](uint64_t i) { return i; }};
}

bool FuseAffineAfter(Node& node, Rewriter& rewriter) {
  Node* conv = PrivateProducerOf(AffineInput(node));
  if (conv == nullptr || !IsOneOf(*conv, "Conv ConvTranspose BatchNormalization")) return false;
  const auto layout = IsA(*conv, "BatchNormalization") ? LayoutOfBatchNorm(*conv, rewriter) : LayoutOf(*conv, true);
  if (!layout) return false;
  const auto affine = AffineOf(node, layout->rank, 1, layout->channels);
  const auto bias = PerChannel(conv->input(2), layout->channels);
  if (!affine || !bias || !ApplyAffine(*conv, *affine, *bias, layout->channel_of, rewriter)) return false;
  rewriter.Absorb(*conv, node);
  return true;
}

bool FuseScaleBefore(Node& conv, Rewriter& rewriter) {
  Node* scaling = PrivateProducerOf(conv.input(0));
  Value* data = scaling != nullptr && IsOneOf(*scaling, "Mul Div") ? AffineInput(*scaling) : nullptr;
  const auto layout = data != nullptr ? LayoutOf(conv, false) : std::nullopt;
  const auto operand = layout ? SplitOffConstant(*scaling) : std::nullopt;
  // In float16 the scaling may be what keeps the sums in range.
  if (!layout || !operand || operand->constant.type() == kFloat16 || EndsGelu(*scaling, rewriter)) return false;
  const auto affine = AffineOf(*scaling, layout->rank, 1, layout->channels);
  if (!affine || IsRoundedLater(*conv.output()) || !rewriter.BroadcastsInto(operand->constant.shape(), data) ||
      !ScaleWeight(conv, affine->scale, layout->channel_of, rewriter)) {
    return false;
  }
  rewriter.SetInput(conv, 0, *data);
  return true;
}

bool FusePadBefore(Node& conv, Rewriter& rewriter) {
  const Node* pad = ProducerOf(conv.input(0), "Pad");
  const auto rank =
      pad != nullptr && Operands(*pad).Number("value", 0) == 0 ? rewriter.RankOf(conv.input(1)) : std::nullopt;
  const auto padding = rank ? PaddingOf(Operands(*pad), *rank) : std::nullopt;
  const auto window = padding ? WindowOf(Operands(conv), *rank) : std::nullopt;
  if (!window || window->same || padding->mode != "constant" || conv.attribute("output_shape") != nullptr) return false;
  Ints pads;
  for (const auto& [added, own] :
       {std::pair(&padding->before, &window->before), std::pair(&padding->after, &window->after)}) {
    if ((*added)[0] != Dim(0) || (*added)[1] != Dim(0)) return false;
    for (size_t axis = 0; axis < own->size(); ++axis) {
      const int64_t amount = (*added)[axis + 2].constant().value_or(-1);
      const int64_t stride = window->strides[axis];
      if (std::min(amount, (*own)[axis]) < 0 || std::max({amount, (*own)[axis], stride}) > INT32_MAX) return false;
      // A ConvTranspose's pads crop its result, which each added zero lengthens by one stride.
      pads.push_back((*own)[axis] + (IsA(conv, "Conv") ? amount : -amount * stride));
      if (pads.back() < 0) return false;
    }
  }
  if (conv.attribute("auto_pad") != nullptr) conv.RemoveAttribute("auto_pad");
  conv.SetAttribute(IntsAttribute("pads", pads));
  rewriter.SetInput(conv, 0, *pad->input(0));
  return true;
}

}  // namespace

Pass ConvPass() {
  return {"conv",
          {
              {{"BatchNormalization", "Add", "Sub", "Mul", "Div"}, FuseAffineAfter},
              {{"Conv", "ConvTranspose"}, FusePadBefore},
              {{"Conv", "ConvTranspose"}, FuseScaleBefore},
          }};
}

}  // namespace onnxsmith::simplify
