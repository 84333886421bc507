// A transposed tensor is produced in blocks of its leading axis. Each block gathers just its slab of the source.
#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

#include "support/error.h"
#include "support/limits.h"
#include "tensor/transforms.h"

namespace onnxsmith {
namespace {

template <size_t Width>
void GatherRow(const char* from, size_t stride, size_t count, char* to) {
  for (size_t index = 0; index < count; ++index) std::memcpy(to + index * Width, from + index * stride, Width);
}

std::string TransposeHeld(const std::string& source, const Shape& shape, const Shape& perm, size_t width) {
  const size_t rank = shape.size();
  std::vector<size_t> strides(rank, width);
  for (size_t axis = rank - 1; axis > 0; --axis) strides[axis - 1] = strides[axis] * static_cast<size_t>(shape[axis]);
  const auto source_axis = [&](size_t axis) { return static_cast<size_t>(perm[axis]); };
  const auto row_length = static_cast<size_t>(shape[source_axis(rank - 1)]);
  const auto gather = width == 1   ? GatherRow<1>
                      : width == 2 ? GatherRow<2>
                      : width == 4 ? GatherRow<4>
                      : width == 8 ? GatherRow<8>
                                   : GatherRow<16>;
  std::string result(source.size(), '\0');
  Shape position(rank, 0);
  size_t from = 0;
  for (size_t to = 0; to < result.size(); to += row_length * width) {
    gather(source.data() + from, strides[source_axis(rank - 1)], row_length, result.data() + to);
    for (size_t axis = rank - 1; axis-- > 0;) {
      from += strides[source_axis(axis)];
      if (++position[axis] < shape[source_axis(axis)]) break;
      from -= strides[source_axis(axis)] * static_cast<size_t>(std::exchange(position[axis], 0));
    }
  }
  return result;
}

class TransposedSource final : public ByteSource {
 public:
  // No size in `shape` is under 2.
  TransposedSource(ByteRange source, Shape shape, Shape perm, size_t width)
      : source_(std::move(source)), shape_(std::move(shape)), perm_(std::move(perm)), width_(width) {
    rows_ = static_cast<uint64_t>(shape_[axis()]);
    row_bytes_ = source_.length / rows_;
    block_rows_ = std::max<uint64_t>(kBlockBytes / row_bytes_, 1);
    if (row_bytes_ > limits::kHeldBytes / 2) Refuse(Code::kLimit, "This tensor is too large to transpose.");
  }
  TransposedSource(const TransposedSource&) = delete;
  TransposedSource& operator=(const TransposedSource&) = delete;
  ~TransposedSource() override {
    if (Cache().owner == this) Cache() = {};
  }

  uint64_t size() const override { return source_.length; }

  void Read(uint64_t offset, std::span<char> out) const override {
    const uint64_t block_bytes = block_rows_ * row_bytes_;
    while (!out.empty()) {
      const uint64_t block = offset / block_bytes;
      if (Cache().owner != this || Cache().block != block) {
        Cache() = {};
        Cache() = {this, block, ComputeBlock(block)};
      }
      const size_t copied = Cache().bytes.copy(out.data(), out.size(), static_cast<size_t>(offset % block_bytes));
      offset += copied;
      out = out.subspan(copied);
    }
  }

 private:
  static constexpr uint64_t kBlockBytes = uint64_t{16} << 20;

  struct Block {
    const TransposedSource* owner = nullptr;
    uint64_t block = 0;
    std::string bytes;
  };

  // One block for all transposed tensors, so that memory does not grow with their number.
  static Block& Cache() {
    thread_local Block cache;
    return cache;
  }

  size_t axis() const { return static_cast<size_t>(perm_[0]); }

  std::string ComputeBlock(uint64_t block) const {
    const uint64_t first_row = block * block_rows_;
    const uint64_t rows = std::min(block_rows_, rows_ - first_row);
    const uint64_t inner_bytes = ElementCount(std::span(shape_).subspan(axis() + 1)) * width_;
    Shape slab_shape = shape_;
    slab_shape[axis()] = static_cast<int64_t>(rows);
    const std::string slab = GatherRuns(first_row * inner_bytes, static_cast<size_t>(rows * inner_bytes),
                                        rows_ * inner_bytes, static_cast<size_t>(row_bytes_ / inner_bytes));
    return TransposeHeld(slab, slab_shape, perm_, width_);
  }

  // `count` runs of `length` bytes, `stride` apart. Close runs are read together, since a read has a fixed cost.
  std::string GatherRuns(uint64_t start, size_t length, uint64_t stride, size_t count) const {
    constexpr uint64_t kWidestGapRead = uint64_t{32} << 10;
    const uint64_t fitting = stride - length > kWidestGapRead ? 1 : ByteRange::kPieceBytes / stride;
    const auto together = static_cast<size_t>(std::max<uint64_t>(fitting, 1));
    std::string runs(length * count, '\0');
    std::string piece;
    for (size_t first = 0; first < count; first += together) {
      const size_t now = std::min(together, count - first);
      piece.resize(static_cast<size_t>((now - 1) * stride + length));
      source_.Read(start + first * stride, piece);
      for (size_t run = 0; run < now; ++run) {
        piece.copy(runs.data() + (first + run) * length, length, static_cast<size_t>(run * stride));
      }
    }
    return runs;
  }

  ByteRange source_;
  Shape shape_;
  Shape perm_;
  size_t width_;
  uint64_t rows_;
  uint64_t row_bytes_;
  uint64_t block_rows_;
};

// Axes of size 1 move no data.
std::pair<Shape, Shape> WithoutUnitAxes(const Shape& shape, std::span<const int64_t> perm) {
  Shape sizes;
  Shape renumbered;
  for (const int64_t size : shape) {
    renumbered.push_back(static_cast<int64_t>(sizes.size()));
    if (size != 1) sizes.push_back(size);
  }
  Shape order;
  for (const int64_t axis : perm) {
    if (shape[static_cast<size_t>(axis)] != 1) order.push_back(renumbered[static_cast<size_t>(axis)]);
  }
  return {sizes, order};
}

// Transposes the strings' indices.
Tensor TransposeStrings(const Tensor& source, std::span<const int64_t> perm) {
  const std::vector<std::string> strings = source.Strings();
  std::vector<int64_t> indices(strings.size());
  std::iota(indices.begin(), indices.end(), 0);
  const Tensor order = TransposeTensor(Tensor::FromInts(kInt64, source.shape(), indices), perm);
  std::vector<std::string> moved;
  for (const int64_t index : order.Ints()) moved.push_back(strings[static_cast<size_t>(index)]);
  return Tensor::FromStrings(order.shape(), moved);
}

}  // namespace

Tensor TransposeTensor(const Tensor& source, std::span<const int64_t> perm) {
  Shape axes(source.rank());
  std::iota(axes.begin(), axes.end(), 0);
  if (!std::is_permutation(axes.begin(), axes.end(), perm.begin(), perm.end())) {
    Refuse(Code::kBadArgument, ListText(perm), " is not a permutation of the axes of ", ListText(source.shape()), ".");
  }
  Shape shape;
  for (const int64_t axis : perm) shape.push_back(source.shape()[static_cast<size_t>(axis)]);
  const auto [sizes, order] = WithoutUnitAxes(source.shape(), perm);
  if (source.element_count() == 0 || std::is_sorted(order.begin(), order.end())) return source.WithShape(shape);

  const ElementType type = source.type();
  if (type == kString) return TransposeStrings(source, perm);
  const ByteRange data = source.Data();
  const int bits = TraitsOf(type).bits;
  if (bits < 8) return CastTensor(TransposeTensor(CastTensor(source, kFloat16), perm), type);
  return Tensor::FromRange(type, shape, WholeOf(std::make_shared<TransposedSource>(data, sizes, order, bits / 8)));
}

}  // namespace onnxsmith
