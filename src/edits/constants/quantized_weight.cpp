#include "edits/constants/quantized_weight.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "analysis/basics.h"
#include "edits/common/scaled_axis.h"
#include "edits/constants/named_constant.h"
#include "graph/constants.h"
#include "operators/traits.h"
#include "tensor/dim.h"
#include "tensor/element_codec.h"
#include "tensor/transforms.h"

namespace onnxsmith {
namespace {

struct Quantization {
  const Value* scale = nullptr;
  const Value* zero_point = nullptr;
  int64_t axis = 0;
  int64_t block_size = 0;

  bool operator==(const Quantization&) const = default;
};

// Where an operator takes a quantized weight, its scale and its zero point, and the axis of per-channel scales.
struct QuantizedSlot {
  size_t scale;
  size_t zero_point;
  int64_t axis;
};

std::optional<QuantizedSlot> SlotOf(const Use& use) {
  const Node& node = *use.node;
  const std::string_view name = OperatorName(node);
  if (use.index == 0 && AppliesScales(node) && node.op_type() == "DequantizeLinear") return {{1, 2, 1}};
  if (HasTrait(node, trait::kQLinear)) {
    const bool is_operand = OperatorOf(node)->family == Family::kArithmetic && (use.index == 0 || use.index == 3);
    const bool is_weight = HasTrait(node, trait::kProduct | trait::kConvolves) && use.index == WeightsIndex(node);
    if (is_operand || is_weight) return {{use.index + 1, use.index + 2, HasTrait(node, trait::kProduct) ? -1 : 0}};
  }
  if (use.index != 1) return std::nullopt;
  if (name == "ms:QAttention") return {{4, 7, -1}};
  if (name == "ms:DynamicQuantizeMatMul") return {{2, 3, -1}};
  if (name == "ms:MatMulIntegerToFloat") return {{3, 5, -1}};
  return std::nullopt;
}

// Dynamic quantization writes Mul(Cast(MatMulInteger(x, w)), Mul(x_scale, w_scale)); this finds w_scale.
const Value* ScaleAfterIntegerProduct(const Node& product) {
  const Node* cast = product.output() != nullptr ? product.output()->SoleConsumer() : nullptr;
  const Node* mul =
      cast != nullptr && cast->Is("Cast") && cast->output() != nullptr ? cast->output()->SoleConsumer() : nullptr;
  if (mul == nullptr || !mul->Is("Mul")) return nullptr;
  const Value* factor = mul->input(mul->input(0) == cast->output() ? 1 : 0);
  const Node* scales = factor != nullptr ? factor->producer() : nullptr;
  if (scales == nullptr || !scales->Is("Mul")) return nullptr;
  const bool first = ConstantOf(scales->input(0)).has_value();
  return first == ConstantOf(scales->input(1)).has_value() ? nullptr : scales->input(first ? 0 : 1);
}

std::optional<Quantization> QuantizationAt(const Use& use) {
  const Node& node = *use.node;
  if (node.HasAttributeReference() || OperatorOf(node) == nullptr) return std::nullopt;
  if (use.index == 1 && (node.Is("MatMulInteger") || node.Is("ConvInteger"))) {
    const Value* scale = ScaleAfterIntegerProduct(node);
    if (scale == nullptr) return std::nullopt;
    return Quantization{scale, node.input(3), node.Is("ConvInteger") ? 0 : -1, 0};
  }
  const std::optional<QuantizedSlot> slot = SlotOf(use);
  if (!slot || node.input(slot->scale) == nullptr) return std::nullopt;
  const int64_t axis = node.Int("transB", 0) != 0 ? 0 : node.Int("axis", slot->axis);
  return Quantization{node.input(slot->scale), node.input(slot->zero_point), axis, node.Int("block_size", 0)};
}

std::optional<Quantization> AnnotatedQuantization(const Value& value) {
  Quantization found;
  for (const onnx::TensorAnnotation& annotation : value.graph().header().quantization_annotation()) {
    if (annotation.tensor_name() != value.name()) continue;
    for (const onnx::StringStringEntryProto& entry : annotation.quant_parameter_tensor_names()) {
      if (entry.key() == "SCALE_TENSOR") found.scale = value.graph().Resolve(entry.value());
      if (entry.key() == "ZERO_POINT_TENSOR") found.zero_point = value.graph().Resolve(entry.value());
    }
  }
  // An annotation names no axis, so only one scale for the whole tensor has a clear meaning.
  const std::optional<Tensor> scale = ConstantOf(found.scale);
  return scale && scale->element_count() == 1 ? std::optional(found) : std::nullopt;
}

[[noreturn]] void RefuseScaleShape(const Value& weight) {
  Refuse(Code::kShapeMismatch, "The scale or zero point of ", Quoted(weight.name()), " does not fit its shape.");
}

Tensor ApplyQuantization(const Value& weight, const Quantization& quantization) {
  const Tensor tensor = RequireReadableConstant(weight);
  std::vector<double> scales = RequireReadableConstant(*quantization.scale).Doubles();
  std::vector<double> zeros = {0};
  if (quantization.zero_point != nullptr) zeros = RequireReadableConstant(*quantization.zero_point).Doubles();
  if (scales.empty() || (zeros.size() != 1 && zeros.size() != scales.size())) RefuseScaleShape(weight);

  // The tensor as [outer, channels, inner]. Blocked scales are [outer, blocks, inner]; others are [channels].
  uint64_t channels = 1;
  uint64_t inner = 1;
  uint64_t blocks = 0;
  const uint64_t block_size = scales.size() > 1 ? std::max<int64_t>(quantization.block_size, 0) : 0;
  if (scales.size() > 1) {
    const std::optional<size_t> scaled_axis = AxisWithin(quantization.axis, tensor.rank());
    if (!scaled_axis) RefuseScaleShape(weight);
    const size_t axis = *scaled_axis;
    Shape scale_shape = tensor.shape();
    channels = scale_shape[axis];
    inner = ElementCount(std::span(tensor.shape()).subspan(axis + 1));
    if (block_size > 0) blocks = (channels + block_size - 1) / block_size;
    scale_shape[axis] = static_cast<int64_t>(blocks);
    if (scales.size() != (block_size > 0 ? ElementCount(scale_shape) : channels)) RefuseScaleShape(weight);
  }
  auto convert = [=, scales = std::move(scales), zeros = std::move(zeros)](uint64_t index, std::span<double> numbers) {
    for (double& number : numbers) {
      uint64_t at = index / inner % channels;
      if (block_size > 0) at = (index / inner / channels * blocks + at / block_size) * inner + index % inner;
      number = (number - zeros[zeros.size() == 1 ? 0 : at]) * scales[at];
      ++index;
    }
  };
  return MapElements(tensor, kFloat32, std::move(convert));
}

// MatMulNBits packs each of N columns into blocks of K's elements. The result is [N, K].
Tensor UnpackNBits(const Node& node, const Value& weight) {
  const int64_t bits = node.Int("bits", 4);
  const int64_t columns = node.Int("N", 0);
  const int64_t depth = node.Int("K", 0);
  const int64_t block_size = node.Int("block_size", 0);
  const auto in_range = [](int64_t size) { return size > 0 && size <= INT32_MAX; };
  if ((bits != 2 && bits != 4 && bits != 8) || !in_range(columns) || !in_range(depth) || !in_range(block_size) ||
      node.input(2) == nullptr || node.input(4) != nullptr) {
    Refuse(Code::kUnsupported, "The packing of ", Describe(node), " is not one that can be read.");
  }
  const ElementType unit = bits == 8 ? kUint8 : bits == 4 ? onnx::TensorProto::UINT4 : onnx::TensorProto::UINT2;
  const auto unpacked = [unit, bits](const Tensor& bytes) {
    return Tensor::FromRange(unit, {static_cast<int64_t>(bytes.byte_size()) * (8 / bits)}, bytes.Data());
  };
  const int64_t blocks = (depth + block_size - 1) / block_size;
  const Tensor levels = unpacked(RequireReadableConstant(weight));
  const std::vector<double> scales = RequireReadableConstant(*node.input(2)).Doubles();
  std::vector<double> zeros(scales.size(), std::ldexp(1.0, static_cast<int>(bits) - 1));
  if (node.input(3) != nullptr) {
    const Tensor given = RequireReadableConstant(*node.input(3));
    zeros = (given.type() == kUint8 ? unpacked(given) : given).Doubles();
  }
  // Packed zero points are padded to whole bytes in each column.
  const uint64_t zeros_per_column = zeros.size() / columns;
  if (levels.element_count() != ElementCount(Shape{columns, blocks, block_size}) ||
      scales.size() != ElementCount(Shape{columns, blocks}) || zeros_per_column < static_cast<uint64_t>(blocks)) {
    RefuseScaleShape(weight);
  }
  return DeriveTensor(kFloat32, {columns, depth}, [=](uint64_t first, size_t count) {
    std::vector<double> numbers;
    while (numbers.size() < count) {
      const uint64_t column = (first + numbers.size()) / depth;
      uint64_t row = (first + numbers.size()) % depth;
      const auto length = static_cast<size_t>(std::min<uint64_t>(depth - row, count - numbers.size()));
      for (const double level : levels.Doubles(column * blocks * block_size + row, length)) {
        const uint64_t block = row++ / block_size;
        numbers.push_back((level - zeros[column * zeros_per_column + block]) * scales[column * blocks + block]);
      }
    }
    return EncodeDoubles(kFloat32, numbers);
  });
}

}  // namespace

Tensor DequantizedWeight(const Value& value) {
  if (Node* producer = value.producer(); producer != nullptr && producer->op_type() == "DequantizeLinear") {
    const std::optional<Quantization> own = QuantizationAt({producer, 0});
    if (own && producer->input(0) != nullptr) return ApplyQuantization(*producer->input(0), *own);
  }
  RequireConstant(value);
  std::optional<Quantization> found;
  for (const Use& use : value.uses()) {
    if (OperatorName(*use.node) == "ms:MatMulNBits" && use.index == 1) return UnpackNBits(*use.node, value);
    const std::optional<Quantization> here = QuantizationAt(use);
    if (here && found && here != found) {
      Refuse(Code::kAmbiguous, Quoted(value.name()), " is read with several scales or zero points. Name the result of ",
             "one DequantizeLinear instead.");
    }
    if (here) found = here;
  }
  if (!found) found = AnnotatedQuantization(value);
  if (!found) {
    Refuse(Code::kNotFound, "No scale was found for ", Quoted(value.name()),
           ": no quantized operator reads it as a weight.");
  }
  return ApplyQuantization(value, *found);
}

}  // namespace onnxsmith
