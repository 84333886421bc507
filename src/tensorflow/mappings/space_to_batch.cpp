// SpaceToBatchND and BatchToSpaceND. Around a convolution they are how TensorFlow writes a dilated one.
#include <algorithm>
#include <optional>

#include "tensorflow/mappings/window.h"
#include "tensorflow/translation.h"

namespace onnxsmith::tensorflow {
namespace {

// One size for each axis that is divided.
Ints BlockOf(Builder& b, const NodeDef& def, const std::vector<Operand>& inputs) {
  if (inputs.size() < (def.op().ends_with("ND") ? 3U : 2U)) Refuse(Code::kBadModel, "It has too few inputs.");
  const Ints block =
      def.op().ends_with("ND") ? b.RequireInts(inputs[1].value, "block") : Ints(2, IntAttr(def, "block_size"));
  const auto is_bad = [](int64_t size) { return size < 1 || size > INT32_MAX; };
  if (std::ssize(block) >= RankOf(b, inputs[0]) || std::any_of(block.begin(), block.end(), is_bad)) {
    Refuse(Code::kBadModel, "Its block ", ListText(block), " does not fit its input.");
  }
  return block;
}

Operand MapSpaceToBatch(Builder& b, Site& node) {
  const Ints block = BlockOf(b, node.def, node.inputs);
  const int64_t count = std::ssize(block);
  const int64_t rank = RankOf(b, node.input(0));
  const Operand x = Pad(b, node.input(0), node.Plain(node.inputs.size() - 1), 1, count);
  Values divided = {SizeOf(b, x, 0)};
  Values result = {b.Op("Mul", {divided[0], b.Single(static_cast<int64_t>(ElementCount(block)))})};
  Order inner;
  Order outer = {0};
  for (int64_t axis = 1; axis < rank; ++axis) {
    Value* step = axis <= count ? b.Single(block[static_cast<size_t>(axis - 1)]) : nullptr;
    result.push_back(step != nullptr ? b.Op("Div", {SizeOf(b, x, axis), step}) : SizeOf(b, x, axis));
    outer.push_back(std::ssize(divided));
    divided.push_back(result.back());
    if (step == nullptr) continue;
    inner.push_back(std::ssize(divided));
    divided.push_back(step);
  }
  inner.insert(inner.end(), outer.begin(), outer.end());
  Value* blocks = b.Op("Reshape", {Arrange(b, x), b.Concat(divided)});
  return b.Op("Reshape", {b.Transpose(blocks, inner), b.Concat(result)});
}

// Before: BatchToSpace(Conv(SpaceToBatch(x))), for one dimension with ExpandDims and Squeeze around the Conv.
// After: a dilated Conv of x, padded by the paddings less the crops. Nothing if `node` ends no such chain.
std::optional<Operand> DilatedConvolution(Builder& b, const Site& node, const Ints& block) {
  Translation& translation = node.translation;
  const NodeDef* squeeze = translation.Feeder(&node.def, "Squeeze");
  const NodeDef* conv =
      translation.Feeder(squeeze != nullptr ? squeeze : &node.def, "Conv2D Conv3D DepthwiseConv2dNative");
  const NodeDef* expand = squeeze != nullptr ? translation.Feeder(conv, "ExpandDims") : nullptr;
  const NodeDef* start = translation.Feeder(squeeze != nullptr ? expand : conv, "SpaceToBatch SpaceToBatchND");
  if (start == nullptr || Attr(*conv, "padding").s() != "VALID") return std::nullopt;
  const std::vector<Operand> sources = translation.InputsOf(*start);
  const int64_t rank = conv->op() == "Conv3D" ? 5 : 4;
  Window window(*conv, rank);
  const Ints ones(window.strides.size(), 1);
  if (window.order != ChannelsFirst(rank) || window.strides != ones || window.dilations != ones) return std::nullopt;
  window.dilations = block;
  Ints added;
  if (expand != nullptr) {
    added = {CheckedAxis(b.RequireInt(translation.InputsOf(*expand)[1].value, "axis"), rank)};
    if (added != CheckedAxes(IntsAttr(*squeeze, "squeeze_dims"), rank)) return std::nullopt;
    if (added[0] < 1 || added[0] > std::ssize(block) + 1) return std::nullopt;
    window.dilations.insert(window.dilations.begin() + static_cast<ptrdiff_t>(added[0] - 1), 1);
  }
  if (window.dilations.size() != ones.size() || BlockOf(b, *start, sources) != block) return std::nullopt;

  Value* pads =
      b.Op("Sub", {b.Cast(Arrange(b, sources.back()), kInt64), b.Cast(node.Plain(node.inputs.size() - 1), kInt64)});
  Operand x = sources[0];
  const Order order = ChannelsFirst(RankOf(b, x));
  x = Pad(b, {Arrange(b, x, order), order}, pads, 1, std::ssize(block));
  if (expand != nullptr) x = Unsqueeze(b, x, added[0]);
  const bool depthwise = conv->op() == "DepthwiseConv2dNative";
  return Squeeze(b, Convolve(b, x, translation.InputsOf(*conv)[1], window, depthwise), added);
}

Operand MapBatchToSpace(Builder& b, Site& node) {
  const Ints block = BlockOf(b, node.def, node.inputs);
  if (auto dilated = DilatedConvolution(b, node, block)) return *dilated;
  const Operand& x = node.input(0);
  const int64_t count = std::ssize(block);
  Values result = {b.Op("Div", {SizeOf(b, x, 0), b.Single(static_cast<int64_t>(ElementCount(block)))})};
  Values divided = {b.List(block), result[0]};
  Order perm = {count};
  for (int64_t axis = 1; axis < RankOf(b, x); ++axis) {
    divided.push_back(SizeOf(b, x, axis));
    result.push_back(divided.back());
    perm.push_back(count + axis);
    if (axis > count) continue;
    result.back() = b.Op("Mul", {result.back(), b.Single(block[static_cast<size_t>(axis - 1)])});
    perm.push_back(axis - 1);
  }
  Value* blocks = b.Op("Reshape", {node.Plain(0), b.Concat(divided)});
  Value* whole = b.Op("Reshape", {b.Transpose(blocks, perm), b.Concat(result)});
  // Negative amounts crop.
  return Pad(b, whole, b.Op("Neg", {node.Plain(node.inputs.size() - 1)}), 1, count);
}

constexpr Mapping kSpaceToBatch[] = {
    {"SpaceToBatch SpaceToBatchND", MapSpaceToBatch},
    {"BatchToSpace BatchToSpaceND", MapBatchToSpace},
};

}  // namespace

std::span<const Mapping> SpaceToBatchMappings() { return kSpaceToBatch; }

}  // namespace onnxsmith::tensorflow
