#pragma once

#include <string_view>

#include "tensorflow/mapping.h"

namespace onnxsmith::tensorflow {

// How a kernel slides over the spatial axes, in ONNX's terms.
struct Window {
  // Reads the node's strides, dilations and explicit paddings.
  Window(const NodeDef& node, int64_t rank);

  // The spatial entries of a list that has one for every axis; ones if it is empty.
  Ints Spatial(const Ints& list, std::string_view what) const;
  // Takes the sizes from a filter in TensorFlow's layout: the spatial axes, then two of channels.
  void SetKernel(const Dims& filter);
  // How far the dilated kernel reaches.
  int64_t Reach(size_t axis) const { return (kernel[axis] - 1) * dilations[axis] + 1; }
  // Turns SAME padding into amounts where the sizes of `x`, stored with channels first, allow it.
  void ResolvePadding(Builder& b, Value* x);

  Order order;  // Stores the data with channels first.
  bool same;
  Ints kernel;
  Ints strides;
  Ints dilations;
  Ints pads;  // Every start, then every end. Empty if they are left to `auto_pad`.
  const char* auto_pad = "NOTSET";
};

// A Conv2D, Conv3D or DepthwiseConv2dNative.
Operand Convolve(Builder& b, const Operand& x, Operand filter, Window window, bool depthwise);

}  // namespace onnxsmith::tensorflow
