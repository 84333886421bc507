// Convolutions, transposed convolutions and pooling. TensorFlow writes the 1-D forms with the 2-D operators.
#include <algorithm>

#include "tensor/element_codec.h"
#include "tensor/transforms.h"
#include "tensorflow/mappings/window.h"

namespace onnxsmith::tensorflow {
namespace {

int64_t WindowRank(const Site& node) { return node.def.op().find("3D") == std::string::npos ? 4 : 5; }

// From spatial axes, inputs, outputs to outputs, inputs, spatial axes.
Value* ArrangeFilter(Builder& b, const Operand& filter) {
  const int64_t rank = RankOf(b, filter);
  Order order = Sequence(0, rank - 2);
  order.insert(order.begin(), {rank - 1, rank - 2});
  return Arrange(b, filter, order);
}

Operand MapConvolution(Builder& b, Site& node) {
  return Convolve(b, node.input(0), node.input(1), Window(node.def, WindowRank(node)), node.detail == "depthwise");
}

// The gradient of a convolution, which is told the size of its result.
Operand MapTransposedConvolution(Builder& b, Site& node) {
  Window window(node.def, WindowRank(node));
  const Dims filter = DimsOf(b, node.input(1));
  window.SetKernel(filter);
  Value* x = Arrange(b, node.input(2), window.order);
  const Dims dims = DimsOf(b, x);
  const size_t count = window.kernel.size();
  const Dims sizes = b.shapes().ContentsOf(*node.Plain(0)).value_or(Dims());
  Ints output_padding;
  for (size_t i = 0; i < count; ++i) {
    // The sizes are either those of every axis or only the spatial ones.
    const size_t entry = sizes.size() == count ? i : static_cast<size_t>(window.order[i + 2]);
    const Dim wanted = entry < sizes.size() ? sizes[entry] : Dim::Unknown();
    const std::optional<int64_t> excess = ((dims[i + 2] - 1) * window.strides[i] + window.Reach(i) - wanted).constant();
    if (!excess) Refuse(Code::kUnsupported, "The size of its result is unknown. Give the inputs' shapes.");
    const int64_t total =
        window.same ? std::max<int64_t>(window.Reach(i) - 1, 0) : window.pads[i] + window.pads[i + count];
    if (*excess > total || *excess <= total - window.strides[i]) {
      Refuse(Code::kShapeMismatch, "The size that it gives its result does not fit its input.");
    }
    if (window.same) window.pads[i] = std::max<int64_t>(*excess, 0) / 2;
    window.pads[i + count] = std::max<int64_t>(*excess - window.pads[i], 0);
    output_padding.push_back(std::max<int64_t>(window.pads[i] - *excess, 0));
  }
  const int64_t per_group = filter[count].constant().value_or(1);
  const int64_t channels =
      sizes.size() == dims.size() ? sizes[static_cast<size_t>(window.order[1])].constant().value_or(0) : 0;
  return {b.Op("ConvTranspose", {x, ArrangeFilter(b, node.input(1))},
               {{"kernel_shape", window.kernel},
                {"strides", window.strides},
                {"dilations", window.dilations},
                {"pads", window.pads},
                {"output_padding", output_padding},
                {"group", std::max<int64_t>(channels / per_group, 1)}}),
          window.order};
}

Operand MapPool(Builder& b, Site& node) {
  Window window(node.def, WindowRank(node));
  const bool from_inputs = node.def.op() == "MaxPoolV2";
  window.kernel =
      window.Spatial(from_inputs ? b.RequireInts(node.Plain(1), "window") : IntsAttr(node.def, "ksize"), "windows");
  if (from_inputs) window.strides = window.Spatial(b.RequireInts(node.Plain(2), "stride"), "strides");
  Value* x = Arrange(b, node.input(0), window.order);
  window.ResolvePadding(b, x);
  return {b.Op(node.detail, {x},
               {{"kernel_shape", window.kernel},
                {"strides", window.strides},
                {"pads", window.pads},
                {"auto_pad", window.auto_pad}}),
          window.order};
}

// A convolution whose filter is the identity matrix.
Operand MapImagePatches(Builder& b, Site& node) {
  Window window(node.def, 4);
  window.dilations = window.Spatial(IntsAttr(node.def, "rates"), "rates");
  Shape shape = window.Spatial(IntsAttr(node.def, "ksizes"), "windows");
  shape.push_back(b.RequireInt(SizeOf(b, node.input(0), 3), "number of channels"));
  const uint64_t side = ElementCount(shape);
  if (side > 16384) Refuse(Code::kLimit, "Its patches have more than 16384 elements.");
  shape.push_back(static_cast<int64_t>(side));
  const Tensor identity = DeriveTensor(kFloat32, shape, [side](uint64_t first, size_t count) {
    std::vector<double> numbers(count);
    for (size_t i = 0; i < count; ++i) numbers[i] = (first + i) % (side + 1) == 0 ? 1 : 0;
    return EncodeDoubles(kFloat32, numbers);
  });
  Value* filter = b.Cast(b.Constant(identity), b.TypeOf(node.input(0).value));
  return Convolve(b, node.input(0), filter, window, false);
}

constexpr Mapping kConvolution[] = {
    {"Conv2D Conv3D", MapConvolution},
    {"DepthwiseConv2dNative", MapConvolution, "depthwise"},
    {"Conv2DBackpropInput Conv3DBackpropInputV2", MapTransposedConvolution},
    {"MaxPool MaxPool3D MaxPoolV2", MapPool, "MaxPool"},
    {"AvgPool AvgPool3D", MapPool, "AveragePool"},
    {"ExtractImagePatches", MapImagePatches},
};

}  // namespace

Operand Convolve(Builder& b, const Operand& x, Operand filter, Window window, bool depthwise) {
  const Dims filter_dims = DimsOf(b, filter);
  window.SetKernel(filter_dims);
  Value* data = Arrange(b, x, window.order);
  window.ResolvePadding(b, data);
  const std::optional<Dims> dims = KnownDims(b, data);
  const int64_t taken = filter_dims[window.kernel.size()].constant().value_or(1);
  const int64_t channels = dims ? (*dims)[1].constant().value_or(taken) : taken;
  if (channels == 0 || (depthwise ? channels != taken : channels % taken != 0)) {
    Refuse(Code::kShapeMismatch, "Its input has ", Counted(static_cast<uint64_t>(channels), "channel"),
           " and its filter takes ", taken, ".");
  }
  if (depthwise) filter = b.Reshape(Arrange(b, filter), {0, 0, 1, -1});
  return {b.Op("Conv", {data, ArrangeFilter(b, filter)},
               {{"kernel_shape", window.kernel},
                {"strides", window.strides},
                {"dilations", window.dilations},
                {"pads", window.pads},
                {"auto_pad", window.auto_pad},
                {"group", depthwise ? channels : channels / taken}}),
          window.order};
}

std::span<const Mapping> ConvolutionMappings() { return kConvolution; }

}  // namespace onnxsmith::tensorflow
