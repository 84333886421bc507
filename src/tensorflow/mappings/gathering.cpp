// Reading and writing by index.
#include <algorithm>

#include "tensorflow/mapping.h"

namespace onnxsmith::tensorflow {
namespace {

// GatherND takes from the axis just after the batch, so move `axis` there and put the result's axes back.
Operand GatherInBatches(Builder& b, const Site& node, int64_t axis, int64_t batch) {
  const auto offset = [](int64_t number) { return static_cast<ptrdiff_t>(number); };
  const int64_t index_rank = RankOf(b, node.input(1));
  Order moved = Sequence(0, RankOf(b, node.input(0)));
  axis = CheckedAxis(axis, std::ssize(moved));
  if (batch < 0) batch += index_rank;
  if (batch < 0 || batch > std::min(axis, index_rank)) Refuse(Code::kBadModel, "Its batch_dims is out of range.");
  std::rotate(moved.begin() + offset(batch), moved.begin() + offset(axis), moved.begin() + offset(axis + 1));
  Value* indices = Unsqueeze(b, b.Cast(node.Plain(1), kInt64), -1).value;
  Value* y = b.Op("GatherND", {Arrange(b, node.input(0), moved), indices}, {{"batch_dims", batch}});
  Order order = Sequence(0, std::ssize(moved) - 1 + index_rank - batch);
  std::rotate(order.begin() + offset(batch), order.begin() + offset(axis),
              order.begin() + offset(axis + index_rank - batch));
  return {y, order};
}

Operand MapGather(Builder& b, Site& node) {
  const int64_t axis = node.def.op() == "GatherV2" ? b.RequireInt(node.Plain(2), "axis") : 0;
  if (const int64_t batch = IntAttr(node.def, "batch_dims"); batch != 0) return GatherInBatches(b, node, axis, batch);
  Value* indices = node.Plain(1);
  if (b.TypeOf(indices) != kInt32) indices = b.Cast(indices, kInt64);
  const std::optional<Dims> dims = KnownDims(b, indices);
  const Operand x = dims && dims->size() <= 1 ? node.input(0) : node.Plain(0);
  Value* y = b.Op("Gather", {x.value, indices}, {{"axis", StoredAxis(x, axis)}});
  return {y, dims && dims->empty() ? OrderWithout(x, {axis}) : x.order};
}

Operand MapGatherNd(Builder& b, Site& node) { return b.Op("GatherND", {node.Plain(0), b.Cast(node.Plain(1), kInt64)}); }

Operand MapScatterUpdate(Builder& b, Site& node) {
  return b.Op("ScatterND", {node.Plain(0), b.Cast(node.Plain(1), kInt64), node.Plain(2)});
}

// ONNX's OneHot counts a negative index from the end, where TensorFlow gives a row that is all off.
Operand MapOneHot(Builder& b, Site& node) {
  Value* depth = b.Cast(node.Plain(1), kInt64);
  Value* classes = b.Op("Range", {b.ScalarLike(depth, 0), depth, b.ScalarLike(depth, 1)});
  const int64_t axis = IntAttr(node.def, "axis", -1);
  if (axis != -1) {
    const int64_t rank = RankOf(b, node.input(0)) + 1;
    for (int64_t later = CheckedAxis(axis, rank) + 1; later < rank; ++later) classes = Unsqueeze(b, classes, -1).value;
  }
  const Operand indices = Unsqueeze(b, b.Cast(node.Plain(0), kInt64), axis);
  const bool logical = b.TypeOf(node.Plain(2)) == kBool;
  return Formula(b, logical ? "Or(And(Equal(x,y),z),And(Not(Equal(x,y)),w))" : "Where(Equal(x,y),z,w)",
                 {indices, classes, node.input(2), node.input(3)});
}

Operand MapWhere(Builder& b, Site& node) { return {b.Op("NonZero", {node.Plain(0)}), {1, 0}}; }

constexpr Mapping kGathering[] = {
    {"Gather GatherV2", MapGather}, {"GatherNd", MapGatherNd}, {"TensorScatterUpdate", MapScatterUpdate},
    {"OneHot", MapOneHot},          {"Where", MapWhere},
};

}  // namespace

std::span<const Mapping> GatheringMappings() { return kGathering; }

}  // namespace onnxsmith::tensorflow
