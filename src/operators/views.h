// The intricate operators in one form for every opset. Each view gives nothing if an argument is unknown or the node is
// malformed. `rank` is that of input 0, and axes count from the front.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "operators/operands.h"

namespace onnxsmith {

// One axis of a Slice, as written.
struct SliceRange {
  size_t axis;
  Dim start;
  Dim end;
  Dim step;
};
std::optional<std::vector<SliceRange>> SliceRangesOf(const Operands& slice, size_t rank);

// The amounts are for every axis, and negative where they crop.
struct Padding {
  Dims before;
  Dims after;
  std::string mode;
};
std::optional<Padding> PaddingOf(const Operands& pad, size_t rank);

// A Resize or an Upsample. It has `sizes` or `scales`, one for each of `axes`, unless they are unknown.
struct Resizing {
  std::vector<size_t> axes;
  std::optional<Dims> sizes;
  std::optional<std::vector<double>> scales;
  // Whether the result's sizes follow from those alone, and not from a region or a kept aspect ratio too.
  bool plain;
};
std::optional<Resizing> ResizingOf(const Operands& resize, size_t rank);

// For trait::kReduces.
struct Reduction {
  std::vector<size_t> axes;
  bool keep;
};
std::optional<Reduction> ReductionOf(const Operands& reduce, size_t rank);

// The axes of input 0 along which elements meet, for the traits from kUnary to kPerSample.
std::optional<std::vector<size_t>> MixedAxesOf(const Operands& node, size_t rank);

// For trait::kSlides. Each list has an entry for each spatial axis.
struct Window {
  Dims kernel;
  std::vector<int64_t> strides;
  std::vector<int64_t> dilations;
  std::vector<int64_t> before;
  std::vector<int64_t> after;
  // The padding follows the input's size, and `before` and `after` say nothing.
  bool same;
  bool rounds_up;

  // The span of the input that one window covers.
  Dim Extent(size_t axis) const { return (kernel[axis] - 1) * dilations[axis] + 1; }
};
// `weights` gives a convolution's kernel where the attribute is left out; null if unknown.
std::optional<Window> WindowOf(const Operands& node, size_t rank, const Dims* weights = nullptr);

// For trait::kProduct: the two factors as they are multiplied, each as the input's axes in that order. The last axis
// of `left` meets the last but one of `right`, or its only one.
struct Factors {
  size_t right_input;
  std::vector<size_t> left;
  std::vector<size_t> right;
  // The input that is added, if the node has one.
  std::optional<size_t> bias_input;
};
Factors ProductOf(const Operands& product, size_t left_rank, size_t right_rank);

// A label for each axis of each input and, last, of the result.
std::optional<std::vector<std::vector<int>>> EinsumLabelsOf(const Operands& einsum, std::span<const size_t> ranks);

}  // namespace onnxsmith
