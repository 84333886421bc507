// Fused normalization and softmax. The unfused kinds are plain arithmetic and reductions.
#include "tensorflow/mapping.h"

namespace onnxsmith::tensorflow {
namespace {

// A graph frozen in training mode normalizes by the statistics of the batch that it is given.
Operand NormalizeByBatch(Builder& b, Value* x, int64_t rank, Value* scale, Value* offset, float epsilon) {
  Ints axes = Sequence(1, rank);
  axes[0] = 0;
  Value* centred = b.Op("Sub", {x, b.Op("ReduceMean", {x}, {{"axes", axes}})});
  Value* variance = b.Op("ReduceMean", {b.Op("Mul", {centred, centred})}, {{"axes", axes}});
  Value* deviation = b.Op("Sqrt", {b.Op("Add", {variance, b.ScalarLike(x, epsilon)})});
  const auto per_channel = [&](Value* list) { return b.Op("Unsqueeze", {list, b.List(axes)}); };
  return Formula(b, "Add(Mul(Div(x,y),z),w)", {centred, deviation, per_channel(scale), per_channel(offset)});
}

Operand MapFusedBatchNorm(Builder& b, Site& node) {
  const int64_t rank = Attr(node.def, "data_format").s().size() == 5 ? 5 : 4;
  const Order order = ChannelsFirstFor(node.def, rank);
  Value* x = Arrange(b, node.input(0), order);
  const auto parameter = [&](size_t index) { return b.Cast(node.Plain(index), b.TypeOf(x)); };
  const float epsilon = FloatAttr(node.def, "epsilon", 1e-4F);
  if (BoolAttr(node.def, "is_training", true)) {
    return {NormalizeByBatch(b, x, rank, parameter(1), parameter(2), epsilon).value, order};
  }
  Value* y =
      b.Op("BatchNormalization", {x, parameter(1), parameter(2), parameter(3), parameter(4)}, {{"epsilon", epsilon}});
  return node.Outputs({{y, order}, node.input(3), node.input(4)});
}

// The operator of TensorFlow's first releases, still found in the 2015 Inception graph.
Operand MapGlobalBatchNorm(Builder& b, Site& node) {
  Value* epsilon = b.ScalarLike(node.input(0).value, FloatAttr(node.def, "variance_epsilon", 0));
  Operand scale = Formula(b, "Reciprocal(Sqrt(Add(x,y)))", {node.input(2), epsilon});
  if (BoolAttr(node.def, "scale_after_normalization")) scale = Formula(b, "Mul(x,y)", {scale, node.input(4)});
  return Formula(b, "Add(Mul(x,y),Sub(w,Mul(z,y)))", {node.input(0), scale, node.input(1), node.input(3)});
}

Operand MapLocalResponseNorm(Builder& b, Site& node) {
  const int64_t radius = IntAttr(node.def, "depth_radius", 5);
  if (radius < 0 || radius > INT32_MAX) Refuse(Code::kBadModel, "Its radius is ", radius, ".");
  const int64_t size = 2 * radius + 1;
  const Order order = ChannelsFirst(4);
  // ONNX divides alpha by the size of the window.
  return {b.Op("LRN", {Arrange(b, node.input(0), order)},
               {{"size", size},
                {"alpha", FloatAttr(node.def, "alpha", 1) * static_cast<float>(size)},
                {"beta", FloatAttr(node.def, "beta", 0.5F)},
                {"bias", FloatAttr(node.def, "bias", 1)}}),
          order};
}

Operand MapSoftmax(Builder& b, Site& node) {
  const Operand& x = node.input(0);
  return {b.Op(node.def.op(), {x.value}, {{"axis", StoredAxis(x, -1)}}), x.order};
}

constexpr Mapping kNormalization[] = {
    {"FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3", MapFusedBatchNorm},
    {"BatchNormWithGlobalNormalization", MapGlobalBatchNorm},
    {"LRN", MapLocalResponseNorm},
    {"LogSoftmax Softmax", MapSoftmax},
};

}  // namespace

std::span<const Mapping> NormalizationMappings() { return kNormalization; }

}  // namespace onnxsmith::tensorflow
