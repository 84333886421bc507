// Reading and changing shapes, and making tensors from them.
#include <algorithm>

#include "support/limits.h"
#include "tensorflow/mapping.h"
#include "tensorflow/tensors.h"
#include "tensorflow/translation.h"

namespace onnxsmith::tensorflow {
namespace {

Operand MapConst(Builder& b, Site& node) {
  return b.Constant(ReadTensor(Attr(node.def, "value").tensor(), node.translation.graph().file()));
}

Operand MapShape(Builder& b, Site& node) {
  std::vector<Operand> shapes;
  for (const Operand& x : node.inputs) {
    Value* shape = b.Op("Shape", {x.value});
    if (!x.order.empty()) shape = b.Op("Gather", {shape, b.List(StoredAxes(x, Sequence(0, std::ssize(x.order))))});
    shapes.emplace_back(b.Cast(shape, TypeAttr(node.def, "out_type", kInt32)));
  }
  return node.Outputs(shapes);
}

Operand MapSize(Builder& b, Site& node) {
  return b.Cast(b.Op("Size", {node.input(0).value}), TypeAttr(node.def, "out_type", kInt32));
}

Operand MapRank(Builder& b, Site& node) { return b.Cast(b.Op("Size", {b.Op("Shape", {node.input(0).value})}), kInt32); }

Operand MapReshape(Builder& b, Site& node) {
  Value* shape = b.Cast(node.Plain(1), kInt64);
  if (const auto dims = KnownDims(b, shape); dims && dims->empty()) shape = Unsqueeze(b, shape, 0).value;
  const Dims sizes = b.shapes().ContentsOf(*shape).value_or(Dims());
  // By default ONNX reads 0 as the input's own size.
  if (std::count(sizes.begin(), sizes.end(), Dim(0)) > 0)
    return b.Op("Reshape", {node.Plain(0), shape}, {{"allowzero", 1}});
  return b.Op("Reshape", {node.Plain(0), shape});
}

Operand MapExpandDims(Builder& b, Site& node) {
  return Unsqueeze(b, node.input(0), b.RequireInt(node.Plain(1), "axis"));
}

Operand MapSqueeze(Builder& b, Site& node) {
  Ints axes = IntsAttr(node.def, "squeeze_dims");
  if (!axes.empty()) return Squeeze(b, node.input(0), axes);
  const Dims dims = KnownDims(b, node.input(0)).value_or(Dims{Dim::Unknown()});
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (!dims[axis].constant()) return b.Op("Squeeze", {node.Plain(0)});
    if (dims[axis].constant() == 1) axes.push_back(static_cast<int64_t>(axis));
  }
  return Squeeze(b, node.input(0), axes);
}

Operand MapTranspose(Builder& b, Site& node) {
  Ints perm = b.RequireInts(node.Plain(1), "permutation");
  const std::optional<Dims> dims = KnownDims(b, node.input(0));
  if (perm.size() > limits::kRank || (dims && dims->size() != perm.size())) {
    Refuse(Code::kShapeMismatch, "Its permutation does not match the rank of its input.");
  }
  for (int64_t& axis : perm) axis = CheckedAxis(axis, std::ssize(perm));
  return Permute(node.input(0), perm);
}

Operand MapFill(Builder& b, Site& node) { return b.Op("Expand", {node.Plain(1), b.Cast(node.Plain(0), kInt64)}); }

Operand MapFillLike(Builder& b, Site& node) {
  const Operand& x = node.input(0);
  const std::optional<Shape> known = b.shapes().StaticShapeOf(*x.value);
  Value* shape = known ? b.List(*known) : b.Op("Shape", {x.value});
  return {b.Op("Expand", {b.ScalarLike(x.value, node.def.op() == "OnesLike" ? 1 : 0), shape}), x.order};
}

Operand MapRange(Builder& b, Site& node) { return b.Op("Range", {node.Plain(0), node.Plain(1), node.Plain(2)}); }

Operand MapRandom(Builder& b, Site& node) {
  Value* like = b.Op("ConstantOfShape", {b.Cast(node.Plain(0), kInt64)});
  const ElementType type = TypeAttr(node.def, "dtype", kFloat32);
  if (node.def.op() == "RandomStandardNormal") return b.Cast(b.Op("RandomNormalLike", {like}), type);
  // TensorFlow's largest draw. Dropout computes Floor(keep_prob + draw), and 1 plus anything larger would round to 2.
  const float high = type == kFloat16 ? 1 - 0x1p-10F : 1 - 0x1p-23F;
  return b.Cast(b.Op("RandomUniformLike", {like}, {{"high", high}}), type);
}

constexpr Mapping kShapes[] = {
    {"Const ConstV2 HostConst", MapConst},
    {"Shape ShapeN", MapShape},
    {"Size", MapSize},
    {"Rank", MapRank},
    {"Reshape", MapReshape},
    {"ExpandDims", MapExpandDims},
    {"Squeeze", MapSqueeze},
    {"Transpose", MapTranspose},
    {"Fill", MapFill},
    {"OnesLike ZerosLike", MapFillLike},
    {"Range", MapRange},
    {"RandomStandardNormal RandomUniform", MapRandom},
};

}  // namespace

std::span<const Mapping> ShapeMappings() { return kShapes; }

}  // namespace onnxsmith::tensorflow
