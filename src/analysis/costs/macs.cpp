// Multiply-accumulates by operator. Adding a bias and element-wise work are not counted, as is usual.
#include <algorithm>
#include <map>

#include "analysis/costs/sizes.h"
#include "operators/views.h"

namespace onnxsmith {
namespace {

// The product of every size but the first.
double CountPerRow(const Value* value, Sizes& sizes) {
  return sizes.Count(value) / std::max(sizes.Axis(value, 0), 1.0);
}

double ConvMacs(const Node& node, Sizes& sizes) {
  return sizes.Count(node.output()) * CountPerRow(node.input(WeightsIndex(node)), sizes);
}

double ConvTransposeMacs(const Node& node, Sizes& sizes) {
  return sizes.Count(node.input(0)) * CountPerRow(node.input(1), sizes);
}

// Gemm and every kind of MatMul: each output element sums over the first input's inner axis.
double ProductMacs(const Node& node, Sizes& sizes) {
  const std::vector<double> left = sizes.Of(node.input(0));
  const double depth = left.empty() ? sizes.Unknown() : left[ProductOf(Operands(node), left.size(), 2).left.back()];
  return sizes.Count(node.output()) * depth;
}

// Every weight is used once for each step of each sequence.
double RecurrentMacs(const Node& node, Sizes& sizes) {
  const double steps = sizes.Axis(node.input(0), 0) * sizes.Axis(node.input(0), 1);
  return steps * (sizes.Count(node.input(1)) + sizes.Count(node.input(2)));
}

// One for each combination of the indices.
double EinsumMacs(const Node& node, Sizes& sizes) {
  if (node.inputs().size() < 2) return 0;
  std::vector<std::vector<double>> shapes;
  std::vector<size_t> ranks;
  for (const Value* input : node.inputs()) ranks.push_back(shapes.emplace_back(sizes.Of(input)).size());
  const auto labels = EinsumLabelsOf(Operands(node), ranks);
  if (!labels) return sizes.Unknown();
  std::map<int, double> extents;
  for (size_t input = 0; input < shapes.size(); ++input) {
    for (size_t axis = 0; axis < ranks[input]; ++axis) {
      double& extent = extents[(*labels)[input][axis]];
      extent = std::max(extent, shapes[input][axis]);
    }
  }
  double macs = 1;
  for (const auto& [index, extent] : extents) macs = std::min(macs * extent, static_cast<double>(kLargestCount));
  return macs;
}

// Scores take one product for each element of the queries and each key, and mixing the values one for each output
// element and key. Keys and their cache have the sequence on the axis before the last.
template <size_t kPastKey>
double AttentionMacs(const Node& node, Sizes& sizes) {
  const bool packed = node.input(1) == nullptr;
  const Value* keys = node.input(packed ? 0 : 1);
  double length = sizes.Axis(keys, sizes.Of(keys).size() == 5 ? 1 : -2);
  if (node.input(kPastKey) != nullptr) length += sizes.Axis(node.input(kPastKey), -2);
  return length * (sizes.Count(packed ? node.output() : node.input(0)) + sizes.Count(node.output()));
}

// ONNX Runtime's older form, which projects its input to queries, keys and values itself.
template <size_t kPast>
double ProjectingAttentionMacs(const Node& node, Sizes& sizes) {
  double length = sizes.Axis(node.input(0), 1);
  if (node.input(kPast) != nullptr) length += sizes.Axis(node.input(kPast), -2);
  return sizes.Count(node.input(0)) * sizes.Axis(node.input(1), 1) + 2 * length * sizes.Count(node.output());
}

struct MacRule {
  std::string_view name;
  double (*count)(const Node& node, Sizes& sizes);
};

// For the layers whose traits do not settle it.
constexpr MacRule kMacRules[] = {
    {"Attention", AttentionMacs<4>},
    {"ConvTranspose", ConvTransposeMacs},
    {"Einsum", EinsumMacs},
    {"ms:Attention", ProjectingAttentionMacs<4>},
    {"ms:GroupQueryAttention", AttentionMacs<3>},
    {"ms:MatMulBnb4", ProductMacs},
    {"ms:MatMulNBits", ProductMacs},
    {"ms:MultiHeadAttention", AttentionMacs<6>},
    {"ms:QAttention", ProjectingAttentionMacs<8>},
};

}  // namespace

double MacsOf(const Node& node, Sizes& sizes) {
  const Operator* row = OperatorOf(node);
  if (row != nullptr && row->family != Family::kLayer) return 0;
  if (HasTrait(node, trait::kConvolves)) return ConvMacs(node, sizes);
  if (HasTrait(node, trait::kProduct)) return ProductMacs(node, sizes);
  if (HasTrait(node, trait::kRecurrent)) return RecurrentMacs(node, sizes);
  for (const MacRule& rule : kMacRules) {
    if (row != nullptr && rule.name == row->name) return rule.count(node, sizes);
  }
  sizes.Unknown();
  return 0;
}

}  // namespace onnxsmith
