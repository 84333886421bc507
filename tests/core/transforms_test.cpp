#include "tensor/transforms.h"

#include <numeric>

#include "support.h"
#include "tensor/element_codec.h"

namespace onnxsmith {
namespace {

// Each element is its flat index.
Tensor Counting(ElementType type, const Shape& shape) {
  return DeriveTensor(type, shape, [type](uint64_t first, size_t count) {
    std::vector<int64_t> numbers(count);
    std::iota(numbers.begin(), numbers.end(), static_cast<int64_t>(first));
    return EncodeInts(type, numbers);
  });
}

TEST(Transforms, TransposeMovesEveryElement) {
  for (const ElementType type : {kUint8, kFloat16, kInt32, kFloat64, onnx::TensorProto::UINT4}) {
    const Tensor moved = TransposeTensor(Counting(type, {2, 1, 3, 2}), Shape{3, 1, 0, 2});
    EXPECT_EQ(moved.shape(), (Shape{2, 1, 2, 3}));
    EXPECT_EQ(moved.Ints(), (Shape{0, 2, 4, 6, 8, 10, 1, 3, 5, 7, 9, 11})) << NameOf(type);
  }
}

TEST(Transforms, TransposeIsRightAcrossItsBlocks) {
  const Tensor moved = TransposeTensor(Counting(kInt64, {1100, 2000}), Shape{1, 0});
  for (const int64_t row : {0, 1905, 1906, 1999})
    EXPECT_EQ(moved.Ints(row * 1100 + 1099, 1)[0], int64_t{1099} * 2000 + row);
}

TEST(Transforms, DerivedTensorsCanBeReadAnywhere) {
  const Tensor nibbles = CastTensor(Counting(kInt32, {100001}), onnx::TensorProto::UINT4);
  EXPECT_EQ(nibbles.byte_size(), 50001U);
  EXPECT_EQ(nibbles.Ints(99997, 4), (Shape{13, 14, 15, 0}));
}

TEST(Transforms, SparseTensorsBecomeDense) {
  SparseTensor sparse = {
      {}, Tensor::FromInts(kInt32, {2}, Shape{7, 9}), Tensor::FromInts(kInt64, {2, 2}, Shape{0, 2, 1, 0})};
  sparse.header.add_dims(2);
  sparse.header.add_dims(3);
  EXPECT_EQ(sparse.Dense().Ints(), (Shape{0, 0, 7, 9, 0, 0}));
  sparse.indices = Tensor::Int64List(Shape{1, 6});
  const Tensor damaged = sparse.Dense();
  EXPECT_EQ(damaged.shape(), (Shape{2, 3}));
  EXPECT_FALSE(damaged.readable());
  EXPECT_EQ(RefusalOf([&] { damaged.Ints(); }), Code::kBadModel);
}

}  // namespace
}  // namespace onnxsmith
