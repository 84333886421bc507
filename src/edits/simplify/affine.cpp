#include "edits/simplify/affine.h"

#include <algorithm>
#include <cmath>

#include "edits/simplify/matching.h"
#include "tensor/element_codec.h"
#include "tensor/transforms.h"

namespace onnxsmith::simplify {
namespace {

constexpr int64_t kMostChannels = int64_t{1} << 20;
// A larger factor, such as a mask's, could overflow a weight where it does not overflow the result.
constexpr double kLargestScale = 1e12;

bool AllWithin(const std::vector<double>& numbers, double limit) {
  return std::all_of(numbers.begin(), numbers.end(), [&](double number) { return std::abs(number) <= limit; });
}

std::optional<Affine> AffineOfBatchNorm(const Node& node, int64_t channels) {
  std::vector<std::vector<double>> parts;  // Scale, bias, mean and variance.
  for (size_t index = 1; index <= 4; ++index) {
    auto part = node.input(index) != nullptr ? PerChannel(node.input(index), channels) : std::nullopt;
    if (!part) return std::nullopt;
    parts.push_back(std::move(*part));
  }
  Affine affine{parts[0], parts[1]};
  for (size_t channel = 0; channel < affine.scale.size(); ++channel) {
    affine.scale[channel] /= std::sqrt(parts[3][channel] + node.Float("epsilon", 1e-5F));
    affine.shift[channel] -= parts[2][channel] * affine.scale[channel];
  }
  return affine;
}

std::optional<Affine> AffineOfArithmetic(const Node& node, size_t rank, size_t axis, int64_t channels) {
  const auto operand = SplitOffConstant(node);
  if (!operand || operand->constant.rank() > rank || !IsFloat(operand->constant.type())) return std::nullopt;
  const Shape& shape = operand->constant.shape();
  for (size_t own = 0; own < shape.size(); ++own) {
    if (shape[own] != 1 && (own + rank - shape.size() != axis || shape[own] != channels)) return std::nullopt;
  }
  const std::vector<double> numbers = operand->constant.Doubles();
  const auto count = static_cast<size_t>(channels);
  Affine affine{std::vector<double>(count, IsA(node, "Sub") && operand->index == 0 ? -1 : 1),
                std::vector<double>(count)};
  for (size_t channel = 0; channel < count; ++channel) {
    const double number = numbers[channel % numbers.size()];
    if (IsA(node, "Mul") || IsA(node, "Div")) {
      affine.scale[channel] = IsA(node, "Mul") ? number : 1 / number;
    } else {
      affine.shift[channel] = IsA(node, "Sub") && operand->index == 1 ? -number : number;
    }
  }
  return affine;
}

bool IsAllFinite(const Tensor& tensor) {
  constexpr uint64_t kPiece = 32768;
  for (uint64_t first = 0; first < tensor.element_count(); first += kPiece) {
    const auto count = static_cast<size_t>(std::min(kPiece, tensor.element_count() - first));
    if (!AllWithin(tensor.Doubles(first, count), LargestFinite(tensor.type()))) return false;
  }
  return true;
}

}  // namespace

bool Affine::scales() const {
  return std::any_of(scale.begin(), scale.end(), [](double factor) { return factor != 1; });
}

bool Affine::shifts() const { return !AllWithin(shift, 0); }

Value* AffineInput(const Node& node) {
  if (IsA(node, "BatchNormalization")) {
    const bool infers = node.outputs().size() == 1 && node.Int("training_mode", 0) == 0 && node.Int("spatial", 1) != 0;
    return infers ? node.input(0) : nullptr;
  }
  if (!IsOneOf(node, "Add Sub Mul Div")) return nullptr;
  if (IsConstant(node.input(1))) return node.input(0);
  return IsConstant(node.input(0)) && !IsA(node, "Div") ? node.input(1) : nullptr;
}

std::optional<std::vector<double>> PerChannel(const Value* value, int64_t channels) {
  if (channels <= 0 || channels > kMostChannels) return std::nullopt;
  const auto count = static_cast<size_t>(channels);
  if (value == nullptr) return std::vector<double>(count);
  const auto tensor = DenseConstant(value);
  if (!tensor || !IsFloat(tensor->type())) return std::nullopt;
  if (tensor->element_count() == 1) return std::vector<double>(count, tensor->Doubles()[0]);
  if (tensor->element_count() != count || tensor->shape().back() != channels) return std::nullopt;
  return tensor->Doubles();
}

std::optional<Affine> AffineOf(const Node& node, size_t rank, size_t axis, int64_t channels) {
  if (channels <= 0 || channels > kMostChannels || AffineInput(node) == nullptr) return std::nullopt;
  const bool normalizes = IsA(node, "BatchNormalization");
  if (normalizes && axis != 1) return std::nullopt;
  // Whole numbers stay whole through a product and a division, but not through weights that were divided first.
  if (!normalizes && IsRoundedLater(*node.output())) return std::nullopt;
  auto affine = normalizes ? AffineOfBatchNorm(node, channels) : AffineOfArithmetic(node, rank, axis, channels);
  if (!affine || !AllWithin(affine->scale, kLargestScale) || !AllWithin(affine->shift, kLargestScale))
    return std::nullopt;
  return affine;
}

bool ScaleWeight(Node& node, std::vector<double> scale, std::function<uint64_t(uint64_t)> channel_of,
                 Rewriter& rewriter) {
  const auto weight = DenseConstant(node.input(1));
  if (!weight || !IsFloat(weight->type()) || weight->element_count() == 0) return false;
  const auto multiply = [scale = std::move(scale), channel_of = std::move(channel_of)](uint64_t first,
                                                                                       std::span<double> numbers) {
    for (size_t i = 0; i < numbers.size(); ++i) numbers[i] *= scale[static_cast<size_t>(channel_of(first + i))];
  };
  auto scaled = rewriter.Derived(MapElements(*weight, weight->type(), multiply), node);
  if (!scaled || (weight->type() == kFloat16 && !IsAllFinite(*scaled)) || !rewriter.PayForCopy(node, 1)) return false;
  rewriter.SetConstant(node, 1, *scaled, "weight");
  return true;
}

bool ApplyAffine(Node& node, const Affine& affine, std::vector<double> bias,
                 std::function<uint64_t(uint64_t)> channel_of, Rewriter& rewriter) {
  const ElementType type = rewriter.TypeOf(node.input(1));
  if (!IsFloat(type)) return false;
  for (size_t channel = 0; channel < bias.size(); ++channel) {
    bias[channel] = bias[channel] * affine.scale[channel] + affine.shift[channel];
  }
  if (!AllWithin(bias, LargestFinite(type))) return false;
  if (affine.scales() && !ScaleWeight(node, affine.scale, std::move(channel_of), rewriter)) return false;
  if (node.input(2) != nullptr || affine.shifts()) {
    rewriter.SetConstant(node, 2, Tensor::FromDoubles(type, {std::ssize(bias)}, bias), "bias");
  }
  return true;
}

}  // namespace onnxsmith::simplify
