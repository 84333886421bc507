// Before: quantized weights, integer products and QuantizeLinear pairs. After: float operators on the weights that the
// levels stand for; what rounding lost stays lost. Quantized operators of other forms stay, and a warning names one.
#include <algorithm>
#include <cmath>

#include "analysis/basics.h"
#include "edits/common/node_builder.h"
#include "edits/constants/quantized_weight.h"
#include "graph/constants.h"
#include "graph/rewiring.h"
#include "operation/operation.h"
#include "operators/matching.h"
#include "operators/traits.h"
#include "tensor/transforms.h"

namespace onnxsmith {
namespace {

// A constant, or what a Transpose or a Reshape by a constant makes of one.
std::optional<Tensor> ArrangedConstant(const Value* value) {
  if (const Node* flip = MadeBy(value, "Transpose"); flip != nullptr && flip->Ints("perm") == Shape{1, 0}) {
    const std::optional<Tensor> source = ConstantOf(flip->input(0));
    return source && source->rank() == 2 ? std::optional(TransposeTensor(*source, Shape{1, 0})) : std::nullopt;
  }
  const Node* reshape = MadeBy(value, "Reshape");
  if (reshape == nullptr) return ConstantOf(value);
  const std::optional<Tensor> source = ConstantOf(reshape->input(0));
  const std::optional<Shape> target = ConstantInts(reshape->input(1));
  const auto shape = source && target ? ResolveReshape(source->shape(), *target, false) : std::nullopt;
  return shape ? std::optional(source->WithShape(*shape)) : std::nullopt;
}

// Element i has scale and zero number `i / run % count`; a single zero serves all.
std::optional<Tensor> ScaledLevels(const Tensor& levels, const Tensor& scales, const std::vector<double>& zeros,
                                   uint64_t run) {
  if (run == 0 || scales.element_count() == 0 || (zeros.size() != 1 && zeros.size() != scales.element_count()))
    return std::nullopt;
  return MapElements(levels, scales.type(),
                     [=, factors = scales.Doubles()](uint64_t index, std::span<double> numbers) {
                       for (double& number : numbers) {
                         const auto at = static_cast<size_t>(index++ / run % factors.size());
                         number = (number - zeros[at % zeros.size()]) * factors[at];
                       }
                     })
      .Replacing(levels);
}

bool RestoreWeights(Node& node) {
  for (Value* operand : node.inputs()) {
    Node* flip = MadeBy(operand, "Transpose");
    const std::optional<Tensor> flipped = flip != nullptr ? ArrangedConstant(operand) : std::nullopt;
    if (!flipped) continue;
    DefineAsConstant(*operand, *flipped);
    RemoveWithUnreadInputs(*flip);
  }
  const std::optional<Tensor> levels = ConstantOf(node.input(0));
  const std::optional<Tensor> scales = ConstantOf(node.input(1));
  if (!levels || !scales || (node.input(2) != nullptr && !ConstantOf(node.input(2)))) return false;
  const ElementType chosen = KnownElementType(node.Int("output_dtype", 0));
  const Tensor weights = CastTensor(DequantizedWeight(*node.output()), chosen != kUndefined ? chosen : scales->type());
  const std::vector<Value*> inputs = node.inputs();
  DefineAsConstant(*node.output(), weights.Replacing(*levels));
  node.Remove();
  RemoveIfUnread(inputs);
  return true;
}

bool RemovePair(Node& node) {
  const Node* rounder = node.input(0) != nullptr ? node.input(0)->producer() : nullptr;
  const std::optional<Tensor> scale = ConstantOf(node.input(1));
  if (rounder == nullptr || rounder->op_type() != "QuantizeLinear" || OperatorOf(*rounder) == nullptr || !scale ||
      node.attribute("output_dtype") != nullptr || rounder->attribute("output_dtype") != nullptr ||
      rounder->input(0) == nullptr) {
    return false;
  }
  for (const size_t index : {1U, 2U}) {
    const auto [own, other] = std::pair(ConstantOf(node.input(index)), ConstantOf(rounder->input(index)));
    if (node.input(index) != rounder->input(index) && (!own || !other || own->Bytes() != other->Bytes())) return false;
  }
  if (node.input(2) != nullptr && !ConstantOf(node.input(2))) return false;
  const Tensor zero = ConstantOf(node.input(2)).value_or(Tensor::Scalar(kUint8, 0));
  const double count = std::ldexp(1.0, TraitsOf(zero.type()).bits);
  const double lowest = TraitsOf(zero.type()).kind == ElementClass::kSigned ? -count / 2 : 0;
  const std::vector<double> zeros = zero.Doubles();
  const Node* maker = rounder->input(0)->producer();
  // Quantizers drop a Relu or a Clip where the levels start at zero anyway.
  const bool may_clip =
      IsInteger(zero.type()) && std::find(zeros.begin(), zeros.end(), lowest) != zeros.end() &&
      (maker == nullptr || !(maker->Is("Relu") || maker->Is("Clip") || HasTrait(*maker, trait::kMoves)));
  if (!may_clip) {
    Bypass(*node.output(), *rounder->input(0));
    RemoveWithUnreadInputs(node);
    return true;
  }
  if (scale->element_count() != 1) return false;
  NodeBuilder add(node);
  const double highest = (count - 1) * scale->Doubles().front();
  Value& floor = add.Add("Relu", {rounder->input(0)});
  add.Replace(node, add.Add("Min", {&floor, &add.Constant("max", Tensor::Scalar(scale->type(), highest))}));
  return true;
}

bool RestoreBlockProduct(Node& node) {
  const std::optional<Tensor> levels = ConstantOf(node.input(1));
  const std::optional<Tensor> scales = ConstantOf(node.input(2));
  if (!levels || !scales || node.input(4) != nullptr) return false;
  const Tensor weights = CastTensor(TransposeTensor(DequantizedWeight(*node.input(1)), Shape{1, 0}), scales->type());
  NodeBuilder add(node);
  Value& product = add.Add("MatMul", {node.input(0), &add.Constant("weights", weights.Replacing(*levels))});
  add.Replace(node, node.input(5) != nullptr ? add.Add("Add", {&product, node.input(5)}) : product);
  return true;
}

bool RestoreBlockTable(Node& node) {
  const std::optional<Tensor> stored = ArrangedConstant(node.input(0));
  const std::optional<Tensor> scales = ConstantOf(node.input(2));
  const int64_t bits = node.Int("bits", 4);
  if (!stored || !scales || stored->rank() != 2 || node.Int("gather_axis", 0) != 0 ||
      std::abs(node.Int("quantize_axis", 1)) != 1 || (bits != 4 && bits != 8)) {
    return false;
  }
  const auto unpacked = [bits](const Tensor& tensor) {
    if (tensor.type() != kUint8 || bits == 8 || tensor.rank() != 2) return tensor;
    return Tensor::FromRange(onnx::TensorProto::UINT4, {tensor.shape()[0], 2 * tensor.shape()[1]}, tensor.Data())
        .Replacing(tensor);
  };
  const Tensor levels = unpacked(*stored);
  std::vector<double> zeros = {stored->type() == kUint8 ? std::ldexp(0.5, static_cast<int>(bits)) : 0};
  if (node.input(3) != nullptr)
    zeros = ConstantOf(node.input(3)) ? unpacked(*ConstantOf(node.input(3))).Doubles() : std::vector<double>();
  const auto block = static_cast<uint64_t>(node.Int("block_size", 128));
  const auto table = scales->element_count() * block == levels.element_count()
                         ? ScaledLevels(levels, *scales, zeros, block)
                         : std::nullopt;
  if (!table) return false;
  NodeBuilder add(node);
  add.Replace(node, add.Add("Gather", {&add.Constant("table", *table), node.input(1)}));
  return true;
}

// What Mul(Cast(levels), scales) widens, with perhaps a Sub of one zero after the Cast.
struct Widening {
  const Value* levels;
  Tensor zero;
};

std::optional<Widening> WideningAt(const Node& mul) {
  const Node* shift = MadeBy(mul.input(0), "Sub");
  const Node* cast = MadeBy(shift != nullptr ? shift->input(0) : mul.input(0), "Cast");
  const std::optional<Tensor> zero = shift != nullptr ? ConstantOf(shift->input(1)) : Tensor::Scalar(kFloat32, 0);
  return cast != nullptr && zero && zero->rank() == 0 ? std::optional(Widening{cast->input(0), *zero}) : std::nullopt;
}

bool AreLevelsAndScales(const std::optional<Tensor>& levels, const std::optional<Tensor>& scales) {
  return levels && scales && levels->rank() == 2 && (levels->type() == kInt8 || levels->type() == kUint8) &&
         IsFloat(scales->type());
}

// The levels and the scales are both gathered, by the same ids.
bool RestoreEntryTable(Node& mul, const Widening& widening) {
  const Node* lookup = MadeBy(widening.levels, "Gather");
  const Node* scaler = MadeBy(mul.input(1), "Gather");
  if (lookup == nullptr || scaler == nullptr || lookup->input(1) != scaler->input(1) || lookup->Int("axis", 0) != 0 ||
      scaler->Int("axis", 0) != 0) {
    return false;
  }
  const std::optional<Tensor> levels = ConstantOf(lookup->input(0));
  const std::optional<Tensor> scales = ArrangedConstant(scaler->input(0));
  if (!AreLevelsAndScales(levels, scales) || scales->shape() != Shape{levels->shape()[0], 1}) return false;
  const auto table = ScaledLevels(*levels, *scales, widening.zero.Doubles(), levels->shape()[1]);
  if (!table) return false;
  NodeBuilder add(mul);
  add.Replace(mul, add.Add("Gather", {&add.Constant("table", *table), lookup->input(1)}));
  return true;
}

// Both are constants, with a scale for each column.
bool RestoreColumns(Node& mul, const Widening& widening) {
  const std::optional<Tensor> levels = ArrangedConstant(widening.levels);
  const std::optional<Tensor> scales = ConstantOf(mul.input(1));
  if (!AreLevelsAndScales(levels, scales) || scales->shape() != Shape{levels->shape()[1]} || mul.output()->is_output())
    return false;
  const auto weights = ScaledLevels(*levels, *scales, widening.zero.Doubles(), 1);
  if (!weights) return false;
  DefineAsConstant(*mul.output(), *weights);
  RemoveWithUnreadInputs(mul);
  return true;
}

// Mul(Cast(MatMulInteger(q, levels, z, zeros)), Mul(s, scales)), where q, s and z come from DynamicQuantizeLinear.
bool RestoreIntegerProduct(Node& mul) {
  const Node* cast = MadeBy(mul.input(0), "Cast");
  const Node* factors = MadeBy(mul.input(1), "Mul");
  const Node* product = cast != nullptr && cast->input(0) != nullptr ? cast->input(0)->producer() : nullptr;
  if (product == nullptr || factors == nullptr || !(product->Is("MatMulInteger") || product->Is("ConvInteger")))
    return false;
  const Node* rounder = MadeBy(product->input(0), "DynamicQuantizeLinear");
  if (rounder == nullptr || factors->input(0) != rounder->output(1) || product->input(2) != rounder->output(2))
    return false;
  const Node* widener = MadeBy(factors->input(1), "Cast");
  const std::optional<Tensor> levels = ArrangedConstant(product->input(1));
  const std::optional<Tensor> scales = ConstantOf(widener != nullptr ? widener->input(0) : factors->input(1));
  const std::optional<Tensor> zeros =
      product->input(3) != nullptr ? ConstantOf(product->input(3)) : Tensor::Scalar(kInt8, 0);
  if (!levels || !scales || !zeros || levels->rank() < 2) return false;
  const bool convolves = product->Is("ConvInteger");
  if (scales->element_count() != 1 && (convolves || scales->shape() != Shape{levels->shape().back()})) return false;
  const auto weights = ScaledLevels(*levels, CastTensor(*scales, kFloat32), zeros->Doubles(), 1);
  if (!weights) return false;
  NodeBuilder add(mul);
  add.Replace(mul, add.Add(convolves ? "Conv" : "MatMul", {rounder->input(0), &add.Constant("weights", *weights)},
                           product->attributes()));
  return true;
}

bool Restore(Node& node) {
  const std::string_view name = OperatorName(node);
  if (node.output() == nullptr || node.HasAttributeReference()) return false;
  if (name == "DequantizeLinear" || name == "ms:DequantizeLinear") return RestoreWeights(node) || RemovePair(node);
  if (name == "ms:MatMulNBits") return RestoreBlockProduct(node);
  if (name == "ms:GatherBlockQuantized") return RestoreBlockTable(node);
  const std::optional<Widening> widening = name == "Mul" ? WideningAt(node) : std::nullopt;
  return widening &&
         (RestoreIntegerProduct(node) || RestoreEntryTable(node, *widening) || RestoreColumns(node, *widening));
}

bool IsQuantized(const Node* node) {
  const Operator* row = OperatorOf(*node);
  return row != nullptr &&
         (row->family == Family::kQuantization || HasTrait(*node, trait::kQLinear) ||
          (row->family == Family::kLayer && HasTrait(*node, trait::kRetypes) && !row->name.starts_with("ml:")) ||
          row->name.ends_with("NBits") || row->name.find("Quantize") != std::string_view::npos);
}

void RunDequantize(Call& call) {
  size_t restored = 0;
  for (Node* node : call.model().AllNodes()) restored += !node->removed() && Restore(*node) ? 1 : 0;
  // The shape of a value's levels is that of the value.
  for (Node* node : call.model().AllNodes()) {
    const Node* rounder = node->Is("Shape") ? MadeBy(node->input(0), "QuantizeLinear") : nullptr;
    if (rounder == nullptr) continue;
    node->SetInput(0, rounder->input(0));
    RemoveIfUnread({rounder->output()});
  }
  std::vector<Node*> left = call.model().AllNodes();
  std::erase_if(left, std::not_fn(IsQuantized));
  if (restored > 0) call.Note("Turned ", Counted(restored, "quantized node"), " back to float.");
  if (!left.empty()) {
    call.Warn("No float form was found for ", Counted(left.size(), "quantized node"), ", beginning with ",
              Describe(*left.front()), ".");
  }
}

const Registration kDequantize({
    .name = "dequantize",
    .group = "Model",
    .help = "Turns a quantized model back to float weights and arithmetic.",
    .run = RunDequantize,
    .details = "It undoes every form that quantize writes, and ONNX Runtime's dynamic and QDQ forms. The weights keep "
               "their rounding. QLinearConv and its kin stay.",
});

}  // namespace
}  // namespace onnxsmith
