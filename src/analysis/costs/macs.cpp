// Multiply-accumulates by operator. Adding a bias and element-wise work are not counted, as is usual.
#include <algorithm>
#include <array>
#include <map>

#include "analysis/costs/sizes.h"

namespace onnxsmith {
namespace {

// The product of every size but the first.
double CountPerRow(const Value* value, Sizes& sizes) {
  return sizes.Count(value) / std::max(sizes.Axis(value, 0), 1.0);
}

template <size_t kWeight>
double ConvMacs(const Node& node, Sizes& sizes) {
  return sizes.Count(node.output()) * CountPerRow(node.input(kWeight), sizes);
}

double ConvTransposeMacs(const Node& node, Sizes& sizes) {
  return sizes.Count(node.input(0)) * CountPerRow(node.input(1), sizes);
}

// Gemm and every kind of MatMul: each output element sums over the first input's inner axis.
double ProductMacs(const Node& node, Sizes& sizes) {
  return sizes.Count(node.output()) * sizes.Axis(node.input(0), node.Int("transA", 0) != 0 ? -2 : -1);
}

// Every weight is used once for each step of each sequence.
double RecurrentMacs(const Node& node, Sizes& sizes) {
  const double steps = sizes.Axis(node.input(0), 0) * sizes.Axis(node.input(0), 1);
  return steps * (sizes.Count(node.input(1)) + sizes.Count(node.input(2)));
}

// One for each combination of the indices. The axes of an ellipsis are told apart by their distance from its end.
double EinsumMacs(const Node& node, Sizes& sizes) {
  if (node.inputs().size() < 2) return 0;
  std::string equation = node.String("equation");
  std::erase(equation, ' ');
  std::string_view terms = std::string_view(equation).substr(0, equation.find("->"));
  std::map<int, double> extents;
  for (const Value* input : node.inputs()) {
    const std::string_view term = terms.substr(0, terms.find(','));
    terms.remove_prefix(std::min(term.size() + 1, terms.size()));
    const std::vector<double> shape = sizes.Of(input);
    const size_t dots = term.find("...");
    const size_t letters = dots == std::string_view::npos ? term.size() : term.size() - 3;
    if (dots == std::string_view::npos ? shape.size() != letters : shape.size() < letters) return sizes.Unknown();
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const size_t dots_end = dots + shape.size() - letters;
      const int index = axis < dots       ? term[axis]
                        : axis < dots_end ? 256 + static_cast<int>(dots_end - axis)
                                          : term[axis - dots_end + dots + 3];
      extents[index] = std::max(extents[index], shape[axis]);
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
  std::string_view op_type;
  double (*count)(const Node& node, Sizes& sizes);
};

constexpr auto kOnnxMacRules = std::to_array<MacRule>({
    {"Conv", ConvMacs<1>},
    {"ConvInteger", ConvMacs<1>},
    {"DeformConv", ConvMacs<1>},
    {"QLinearConv", ConvMacs<3>},
    {"ConvTranspose", ConvTransposeMacs},
    {"Gemm", ProductMacs},
    {"MatMul", ProductMacs},
    {"MatMulInteger", ProductMacs},
    {"QLinearMatMul", ProductMacs},
    {"Einsum", EinsumMacs},
    {"RNN", RecurrentMacs},
    {"GRU", RecurrentMacs},
    {"LSTM", RecurrentMacs},
    {"Attention", AttentionMacs<4>},
});

constexpr auto kMicrosoftMacRules = std::to_array<MacRule>({
    {"FusedConv", ConvMacs<1>},
    {"NhwcConv", ConvMacs<1>},
    {"QLinearConv", ConvMacs<3>},
    {"FusedGemm", ProductMacs},
    {"QGemm", ProductMacs},
    {"FusedMatMul", ProductMacs},
    {"MatMulNBits", ProductMacs},
    {"MatMulBnb4", ProductMacs},
    {"DynamicQuantizeMatMul", ProductMacs},
    {"MatMulIntegerToFloat", ProductMacs},
    {"DynamicQuantizeLSTM", RecurrentMacs},
    {"Attention", ProjectingAttentionMacs<4>},
    {"QAttention", ProjectingAttentionMacs<8>},
    {"MultiHeadAttention", AttentionMacs<6>},
    {"GroupQueryAttention", AttentionMacs<3>},
});

}  // namespace

double MacsOf(const Node& node, Sizes& sizes) {
  std::span<const MacRule> rules;
  if (IsDefaultDomain(node.domain())) rules = kOnnxMacRules;
  if (node.domain() == "com.microsoft") rules = kMicrosoftMacRules;
  for (const MacRule& rule : rules) {
    if (rule.op_type == node.op_type()) return rule.count(node, sizes);
  }
  return 0;
}

}  // namespace onnxsmith
