// Operators that choose elements by the contents of another tensor.
#include <algorithm>
#include <numeric>

#include "analysis/evaluate/kernel.h"

namespace onnxsmith::evaluation {
namespace {

std::vector<int64_t> PositionsAlong(const Operands& in, size_t axis) {
  std::vector<int64_t> indices = in.IntsAt(1);
  for (int64_t& index : indices) index = static_cast<int64_t>(Position(index, in[0].shape()[axis]));
  return indices;
}

Results Gather(const Operands& in) {
  const Shape& source = in[0].shape();
  const size_t axis = in.AxisOf(in[0]);
  Shape shape = source;
  shape.insert(shape.erase(shape.begin() + static_cast<ptrdiff_t>(axis)), in[1].shape().begin(), in[1].shape().end());
  const int64_t inner = SizeOfAxes(source, axis + 1, source.size());
  return {Pick(in, {in[0]}, shape, [inner, length = source[axis], indices = PositionsAlong(in, axis)](int64_t index) {
    const int64_t row = index / inner;
    const int64_t count = std::ssize(indices);
    return (row / count * length + indices[static_cast<size_t>(row % count)]) * inner + index % inner;
  })};
}

// The flat index in the data for each element of the indices, as GatherElements and ScatterElements read them.
std::vector<int64_t> ElementTargets(const Operands& in) {
  const Shape& source = in[0].shape();
  const size_t axis = in.AxisOf(in[0]);
  StridedView view{in[1].shape(), StridesOf(source)};
  Require(view.shape.size() == source.size());
  for (size_t other = 0; other < source.size(); ++other) Require(other == axis || view.shape[other] <= source[other]);
  const int64_t stride = std::exchange(view.strides[axis], 0);
  std::vector<int64_t> targets = PositionsAlong(in, axis);
  for (size_t i = 0; i < targets.size(); ++i) targets[i] = targets[i] * stride + view(static_cast<int64_t>(i));
  return targets;
}

Results GatherElements(const Operands& in) {
  return {Pick(in, {in[0]}, in[1].shape(),
               [targets = ElementTargets(in)](int64_t index) { return targets[static_cast<size_t>(index)]; })};
}

// The blocks of the data that the index tuples of GatherND and ScatterND point at.
struct Blocks {
  std::vector<int64_t> starts;
  int64_t length = 1;
  Shape shape;  // Of all blocks together.
};

Blocks IndexedBlocks(const Operands& in, int64_t batch_dims) {
  const Shape& source = in[0].shape();
  const Shape& tuples = in[1].shape();
  Require(batch_dims >= 0 && batch_dims < std::ssize(tuples) && tuples.back() >= 1 &&
          tuples.back() <= std::ssize(source) - batch_dims);
  const auto batch = static_cast<size_t>(batch_dims);
  const auto depth = static_cast<size_t>(tuples.back());
  for (size_t axis = 0; axis < batch; ++axis) Require(source[axis] == tuples[axis]);
  Blocks blocks{{}, SizeOfAxes(source, batch + depth, source.size()), Shape(tuples.begin(), tuples.end() - 1)};
  for (size_t axis = batch + depth; axis < source.size(); ++axis) blocks.shape.push_back(source[axis]);
  in.Admit(in[0].type(), blocks.shape);
  const std::vector<int64_t> indices = in.IntsAt(1);
  const int64_t per_batch = SizeOfAxes(tuples, batch, tuples.size());
  for (size_t first = 0; first < indices.size(); first += depth) {
    int64_t block = static_cast<int64_t>(first) / per_batch;
    for (size_t i = 0; i < depth; ++i) {
      block = block * source[batch + i] + static_cast<int64_t>(Position(indices[first + i], source[batch + i]));
    }
    blocks.starts.push_back(block * blocks.length);
  }
  return blocks;
}

Results GatherND(const Operands& in) {
  const Blocks blocks = IndexedBlocks(in, in.node().Int("batch_dims", 0));
  return {Pick(in, {in[0]}, blocks.shape, [blocks](int64_t index) {
    return blocks.starts[static_cast<size_t>(index / blocks.length)] + index % blocks.length;
  })};
}

Results Scatter(const Operands& in, const Blocks& blocks) {
  Require(in.node().String("reduction", "none") == "none" && in[2].shape() == blocks.shape &&
          in[0].element_count() <= kHeldElements);
  std::vector<int64_t> origins(static_cast<size_t>(in[0].element_count()));
  std::iota(origins.begin(), origins.end(), 0);
  int64_t update = std::ssize(origins);
  for (const int64_t start : blocks.starts) {
    for (int64_t i = 0; i < blocks.length; ++i) origins[static_cast<size_t>(start + i)] = update++;
  }
  return {Pick(in, {in[0], in[2]}, in[0].shape(),
               [origins = std::move(origins)](int64_t index) { return origins[static_cast<size_t>(index)]; })};
}

Results ScatterND(const Operands& in) { return Scatter(in, IndexedBlocks(in, 0)); }

Results ScatterElements(const Operands& in) { return Scatter(in, {ElementTargets(in), 1, in[1].shape()}); }

Results Where(const Operands& in) {
  const Shape shape = BroadcastShape(in[0].shape(), BroadcastShape(in[1].shape(), in[2].shape()));
  Require(in[0].type() == kBool && in[0].element_count() <= kHeldElements);
  const auto second = static_cast<int64_t>(in[1].element_count());
  return {
      Pick(in, {in[1], in[2]}, shape,
           [second, flags = in[0].Bytes(), condition = BroadcastView(in[0].shape(), shape),
            chosen = BroadcastView(in[1].shape(), shape), other = BroadcastView(in[2].shape(), shape)](int64_t index) {
             return flags[static_cast<size_t>(condition(index))] != 0 ? chosen(index) : second + other(index);
           })};
}

Results NonZero(const Operands& in) {
  const Shape& shape = in[0].shape();
  Require(IsComputable(in[0].type()) && !shape.empty() && in[0].element_count() <= kHeldElements / shape.size());
  const std::vector<double> numbers = in[0].Doubles();
  const std::vector<int64_t> strides = StridesOf(shape);
  std::vector<int64_t> coordinates;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    for (size_t i = 0; i < numbers.size(); ++i) {
      if (numbers[i] != 0) coordinates.push_back(static_cast<int64_t>(i) / strides[axis] % shape[axis]);
    }
  }
  return {Tensor::FromInts(kInt64, {std::ssize(shape), std::ssize(coordinates) / std::ssize(shape)}, coordinates)};
}

}  // namespace

KernelList IndexingKernels() {
  return {{"Gather", Gather},       {"GatherElements", GatherElements},   {"GatherND", GatherND}, {"NonZero", NonZero},
          {"ScatterND", ScatterND}, {"ScatterElements", ScatterElements}, {"Where", Where}};
}

}  // namespace onnxsmith::evaluation
