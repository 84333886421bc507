// TensorFlow puts channels last and ONNX's convolutions put them first. Rather than add transposes and cancel them
// afterwards, each converted tensor remembers the order in which its axes are stored. Operators that work in any order
// pass it on, and a Transpose is made only where one needs another.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "tensorflow/builder.h"

namespace onnxsmith::tensorflow {

// For each stored axis, TensorFlow's axis: {0,3,1,2} for NHWC stored as NCHW. Empty for TensorFlow's own order.
using Order = Ints;

// A TensorFlow tensor. Axes and dimensions below are TensorFlow's unless they are called stored.
struct Operand {
  // NOLINTNEXTLINE(google-explicit-constructor): a value is an operand in TensorFlow's order.
  Operand(Value* stored, Order stored_order = {});

  Value* value;
  Order order;
};

// `first`, `first + 1`, ... up to but not including `end`.
Ints Sequence(int64_t first, int64_t end);
Order ChannelsFirst(int64_t rank);

std::optional<Dims> KnownDims(Builder& b, const Operand& x);
// These refuse an unknown rank.
Dims DimsOf(Builder& b, const Operand& x);
int64_t RankOf(Builder& b, const Operand& x);
// A list of one int64.
Value* SizeOf(Builder& b, const Operand& x, int64_t axis);

// From 0. Refuses an axis that is out of range.
int64_t CheckedAxis(int64_t axis, int64_t rank);
Ints CheckedAxes(Ints axes, int64_t rank);
int64_t StoredAxis(const Operand& x, int64_t axis);
Ints StoredAxes(const Operand& x, Ints axes);
// What is left of `x`'s order once `axes` are gone.
Order OrderWithout(const Operand& x, const Ints& axes);

// TensorFlow's Transpose, which only relabels the axes.
Operand Permute(const Operand& x, const Ints& perm);
// The tensor stored in `order`.
Value* Arrange(Builder& b, const Operand& x, const Order& order = {});
// Stores operands that broadcast together in one order, which it returns: that of the largest.
Order Align(Builder& b, const std::vector<Operand>& operands, Values& stored);

Operand Squeeze(Builder& b, const Operand& x, const Ints& axes);
Operand Unsqueeze(Builder& b, const Operand& x, int64_t axis);
// `pads` lists the amount before and the amount after, for one axis after another from `first_axis` on.
Operand Pad(Builder& b, const Operand& x, Value* pads, int64_t first_axis, int64_t axis_count,
            const char* mode = "constant", Value* fill = nullptr);

}  // namespace onnxsmith::tensorflow
