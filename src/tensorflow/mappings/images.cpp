// Resizing, and trading channels for pixels.
#include <optional>

#include "tensorflow/mapping.h"

namespace onnxsmith::tensorflow {
namespace {

// The scales for ONNX's Resize if both sides grow by a whole factor; else null.
Value* WholeScales(Builder& b, const Site& node) {
  constexpr int64_t kLargestFactor = 64;
  const Dims dims = DimsOf(b, node.input(0));
  const std::optional<Dims> sizes = b.shapes().ContentsOf(*node.Plain(1));
  if (dims.size() != 4 || !sizes || sizes->size() != 2) return nullptr;
  std::vector<double> scales = {1, 1};
  for (size_t i = 0; i < 2; ++i) {
    int64_t factor = 1;
    while (factor <= kLargestFactor && dims[i + 1] * factor != (*sizes)[i]) ++factor;
    if (factor > kLargestFactor) return nullptr;
    scales.push_back(static_cast<double>(factor));
  }
  return b.Constant(Tensor::FromDoubles(kFloat32, {4}, scales));
}

Operand MapInterpolation(Builder& b, Site& node) {
  const Order order = ChannelsFirst(4);
  Value* x = b.Cast(Arrange(b, node.input(0), order), kFloat32);
  Values inputs = {x, nullptr, WholeScales(b, node)};
  if (inputs.back() == nullptr)
    inputs.push_back(b.Concat({SizeOf(b, x, 0), SizeOf(b, x, 1), b.Pick(node.Plain(1), {0, 1})}));
  const bool centres = BoolAttr(node.def, "half_pixel_centers");
  const char* coordinates = centres ? "half_pixel" : "asymmetric";
  if (BoolAttr(node.def, "align_corners")) coordinates = "align_corners";
  const bool cubic = node.def.op() == "ResizeBicubic";
  return {b.Op("Resize", inputs,
               {{"mode", cubic ? "cubic" : "linear"},
                {"coordinate_transformation_mode", coordinates},
                {"cubic_coeff_a", cubic && centres ? -0.5F : -0.75F},
                {"exclude_outside", cubic && centres ? 1 : 0}},
               1)[0],
          order};
}

Operand MapNearestNeighbor(Builder& b, Site& node) {
  const bool corners = BoolAttr(node.def, "align_corners");
  if (Value* scales = corners ? nullptr : WholeScales(b, node)) {
    const Order order = ChannelsFirst(4);
    return {b.Op("Resize", {Arrange(b, node.input(0), order), nullptr, scales},
                 {{"mode", "nearest"}, {"coordinate_transformation_mode", "asymmetric"}, {"nearest_mode", "floor"}}),
            order};
  }
  // Resize rounds its coordinates in another way and would pick other pixels, so compute them as TensorFlow does:
  // x counts the new pixels, y is the old size and z the new one.
  const char* source = BoolAttr(node.def, "half_pixel_centers") ? "Mul(Add(x,0.5),Div(y,z))" : "Mul(x,Div(y,z))";
  if (corners) source = "Add(Mul(x,Div(Sub(y,1),Max(Sub(z,1),1))),0.5)";
  Operand image = node.input(0);
  for (const int64_t axis : {1, 2}) {
    Value* size = b.Reshape(b.Pick(node.Plain(1), {axis - 1}), {});
    Value* pixels = b.Op("Range", {b.ScalarLike(size, 0), size, b.ScalarLike(size, 1)});
    const Operand indices =
        Formula(b, Text("Min(Floor(", source, "),Sub(y,1))"),
                {b.Cast(pixels, kFloat32), b.Cast(SizeOf(b, image, axis), kFloat32), b.Cast(size, kFloat32)});
    image.value = b.Op("Gather", {image.value, b.Cast(indices.value, kInt64)}, {{"axis", StoredAxis(image, axis)}});
  }
  return image;
}

Operand MapDepthAndSpace(Builder& b, Site& node) {
  const Order order = ChannelsFirstFor(node.def, 4);
  const int64_t block = IntAttr(node.def, "block_size");
  if (block < 1 || block > INT32_MAX) Refuse(Code::kBadModel, "Its block size is ", block, ".");
  return {b.Op(node.def.op(), {Arrange(b, node.input(0), order)}, {{"blocksize", block}}), order};
}

constexpr Mapping kImages[] = {
    {"ResizeBicubic ResizeBilinear", MapInterpolation},
    {"ResizeNearestNeighbor", MapNearestNeighbor},
    {"DepthToSpace SpaceToDepth", MapDepthAndSpace},
};

}  // namespace

std::span<const Mapping> ImageMappings() { return kImages; }

}  // namespace onnxsmith::tensorflow
