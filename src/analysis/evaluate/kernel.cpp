#include "analysis/evaluate/kernel.h"

#include <algorithm>

#include "support/limits.h"
#include "tensor/transforms.h"

namespace onnxsmith::evaluation {
namespace {

constexpr uint64_t kEagerBytes = uint64_t{16} << 10;

}  // namespace

void Require(bool condition) {
  if (!condition) throw Declined();
}

size_t Position(int64_t index, int64_t size) {
  Require(index >= -size && index < size);
  return static_cast<size_t>(index < 0 ? index + size : index);
}

const Tensor& Operands::operator[](size_t index) const {
  if (index >= inputs_.size()) throw Declined();
  const std::optional<Tensor>& input = inputs_[index];
  if (!input) throw Declined();
  return *input;
}

std::vector<int64_t> Operands::IntsAt(size_t index) const {
  const Tensor& tensor = (*this)[index];
  Require(IsInteger(tensor.type()) && tensor.element_count() <= kHeldElements);
  return tensor.Ints();
}

void Operands::Admit(ElementType type, const Shape& shape) const {
  Require(TraitsOf(type).kind != ElementClass::kUnknown && shape.size() <= limits::kRank);
  // An empty tensor's other sizes are bounded too, since strides multiply them.
  Shape nonzero;
  for (const int64_t size : shape) {
    Require(size >= 0);
    nonzero.push_back(std::max<int64_t>(size, 1));
  }
  Require(ElementCount(nonzero) < uint64_t{1} << 48 && PackedSize(type, ElementCount(shape)) <= max_bytes_);
}

bool IsComputable(ElementType type) {
  return type == kBool || (IsInteger(type) && TraitsOf(type).bits >= 8) || (IsFloat(type) && TraitsOf(type).bits >= 16);
}

int64_t SizeOfAxes(const Shape& shape, size_t first, size_t last) {
  return static_cast<int64_t>(ElementCount(std::span(shape).subspan(first, last - first)));
}

std::vector<int64_t> StridesOf(const Shape& shape) {
  std::vector<int64_t> strides(shape.size());
  for (size_t axis = 0; axis < shape.size(); ++axis) strides[axis] = SizeOfAxes(shape, axis + 1, shape.size());
  return strides;
}

Shape BroadcastShape(const Shape& left, const Shape& right) {
  Shape result = left.size() >= right.size() ? left : right;
  const Shape& shorter = left.size() >= right.size() ? right : left;
  for (size_t axis = 0; axis < shorter.size(); ++axis) {
    int64_t& size = result[result.size() - shorter.size() + axis];
    Require(size == shorter[axis] || size == 1 || shorter[axis] == 1);
    if (size == 1) size = shorter[axis];
  }
  return result;
}

std::vector<bool> AxisFlags(std::span<const int64_t> axes, size_t rank) {
  std::vector<bool> flags(rank);
  for (const int64_t axis : axes) {
    const size_t position = Position(axis, static_cast<int64_t>(rank));
    Require(!flags[position]);
    flags[position] = true;
  }
  return flags;
}

int64_t StridedView::operator()(int64_t index) const {
  int64_t found = start;
  for (size_t axis = shape.size(); axis-- > 0 && index > 0; index /= shape[axis]) {
    found += index % shape[axis] * strides[axis];
  }
  return found;
}

StridedView BroadcastView(const Shape& source, const Shape& result) {
  StridedView view{result, std::vector<int64_t>(result.size())};
  const std::vector<int64_t> strides = StridesOf(source);
  for (size_t axis = 0; axis < source.size(); ++axis) {
    if (source[axis] != 1) view.strides[result.size() - source.size() + axis] = strides[axis];
  }
  return view;
}

Tensor Produce(ElementType type, const Shape& shape, std::function<std::string(uint64_t, size_t)> produce) {
  const uint64_t count = ElementCount(shape);
  if (PackedSize(type, count) > kEagerBytes) return DeriveTensor(type, shape, std::move(produce));
  return Tensor::FromBytes(type, shape, count == 0 ? std::string() : produce(0, static_cast<size_t>(count)));
}

Tensor Broadcast(const Operands& in, const Tensor& source, const Shape& shape) {
  if (source.element_count() == ElementCount(shape)) return source.WithShape(shape);
  return Pick(in, {source}, shape, BroadcastView(source.shape(), shape));
}

}  // namespace onnxsmith::evaluation
