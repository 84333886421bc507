// Operators that describe a tensor, or give all its elements another shape, order or type.
#include <algorithm>
#include <cmath>

#include "analysis/basics.h"
#include "analysis/evaluate/kernel.h"
#include "tensor/transforms.h"

namespace onnxsmith::evaluation {
namespace {

Results Reshaped(const Operands& in, const Shape& shape) {
  in.Admit(in[0].type(), shape);
  Require(ElementCount(shape) == in[0].element_count());
  return {in[0].WithShape(shape)};
}

Results Identity(const Operands& in) { return {in[0]}; }

Results Reshape(const Operands& in) {
  const Shape target = Known(in.ConstantList("shape"));
  return Reshaped(in, Known(ResolveReshape(in[0].shape(), target, in.Int("allowzero", 0) != 0)));
}

Results Flatten(const Operands& in) {
  const Shape& shape = in[0].shape();
  const size_t axis = in.node().Int("axis", 1) == std::ssize(shape) ? shape.size() : in.AxisOf(in[0]);
  return Reshaped(in, {SizeOfAxes(shape, 0, axis), SizeOfAxes(shape, axis, shape.size())});
}

Results Squeeze(const Operands& in) {
  const auto axes = in.IsGiven("axes") ? std::optional(Known(in.ConstantList("axes"))) : std::nullopt;
  // Runtimes disagree on an empty list.
  Require(!axes || !axes->empty());
  const std::vector<bool> listed = AxisFlags(axes.value_or(Shape()), in[0].rank());
  Shape shape;
  for (size_t axis = 0; axis < listed.size(); ++axis) {
    const int64_t size = in[0].shape()[axis];
    Require(!listed[axis] || size == 1);
    if (axes ? !listed[axis] : size != 1) shape.push_back(size);
  }
  return Reshaped(in, shape);
}

Results Unsqueeze(const Operands& in) {
  const std::vector<int64_t> axes = Known(in.ConstantList("axes"));
  Require(!axes.empty());
  Shape shape;
  size_t next = 0;
  for (const bool added : AxisFlags(axes, in[0].rank() + axes.size()))
    shape.push_back(added ? 1 : in[0].shape()[next++]);
  return Reshaped(in, shape);
}

Results ShapeOf(const Operands& in) {
  const Shape& shape = in[0].shape();
  const int64_t rank = std::ssize(shape);
  const auto clamped = [&](int64_t axis) { return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank); };
  const int64_t start = clamped(in.node().Int("start", 0));
  const int64_t end = std::max(start, clamped(in.node().Int("end", rank)));
  return {Tensor::Int64List(std::span(shape).subspan(static_cast<size_t>(start), static_cast<size_t>(end - start)))};
}

Results Size(const Operands& in) {
  return {Tensor::FromInts(kInt64, {}, std::vector{static_cast<int64_t>(in[0].element_count())})};
}

Results Transpose(const Operands& in) {
  const size_t rank = in[0].rank();
  std::vector<int64_t> reversed;
  for (size_t axis = rank; axis-- > 0;) reversed.push_back(static_cast<int64_t>(axis));
  const std::vector<int64_t> perm = in.node().Ints("perm").value_or(reversed);
  Require(std::is_permutation(perm.begin(), perm.end(), reversed.begin(), reversed.end()));
  if (in[0].type() != kString && in[0].byte_size() > kSmallTensorBytes) return {TransposeTensor(in[0], perm)};
  const std::vector<int64_t> strides = StridesOf(in[0].shape());
  StridedView view;
  for (const int64_t axis : perm) {
    view.shape.push_back(in[0].shape()[static_cast<size_t>(axis)]);
    view.strides.push_back(strides[static_cast<size_t>(axis)]);
  }
  return {Pick(in, {in[0]}, view.shape, view)};
}

// ONNX leaves the result open for a float that the integer type cannot hold. Processors agree only that one below the
// range of int32 or int64, such as the logarithm of 0, becomes the lowest.
Tensor FloatsToInts(const Tensor& floats, ElementType type) {
  Require(floats.element_count() <= kHeldElements);
  const bool is_signed = TraitsOf(type).kind == ElementClass::kSigned;
  const double limit = std::ldexp(1.0, std::min(63, TraitsOf(type).bits - (is_signed ? 1 : 0)));
  const double lowest = is_signed ? -limit : 0;
  std::vector<int64_t> numbers;
  for (const double number : floats.Doubles()) {
    Require(number < limit && (std::trunc(number) >= lowest || type == kInt32 || type == kInt64));
    numbers.push_back(static_cast<int64_t>(std::max(number, lowest)));
  }
  return Tensor::FromInts(type, floats.shape(), numbers);
}

Results CastTo(const Operands& in, ElementType type) {
  if (in[0].type() == type) return {in[0]};
  Require(IsComputable(in[0].type()) && IsComputable(type));
  in.Admit(type, in[0].shape());
  if (IsFloat(in[0].type()) && IsInteger(type)) return {FloatsToInts(in[0], type)};
  const Tensor cast = CastTensor(in[0], type);
  return {cast.byte_size() <= kSmallTensorBytes ? Tensor::FromBytes(type, cast.shape(), cast.Bytes()) : cast};
}

Results Cast(const Operands& in) {
  const ElementType type = KnownElementType(in.node().Int("to", 0));
  Require(type != kUndefined);
  return CastTo(in, type);
}

Results CastLike(const Operands& in) { return CastTo(in, in[1].type()); }

}  // namespace

KernelList LayoutKernels() {
  return {{"Cast", Cast},           {"CastLike", CastLike},  {"Flatten", Flatten}, {"Identity", Identity},
          {"Reshape", Reshape},     {"Shape", ShapeOf},      {"Size", Size},       {"Squeeze", Squeeze},
          {"Transpose", Transpose}, {"Unsqueeze", Unsqueeze}};
}

}  // namespace onnxsmith::evaluation
