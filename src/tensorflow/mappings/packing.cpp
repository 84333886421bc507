// Joining, splitting and repeating tensors.
#include <algorithm>

#include "tensorflow/mapping.h"

namespace onnxsmith::tensorflow {
namespace {

Operand JoinAlong(Builder& b, const std::vector<Operand>& parts, int64_t axis) {
  if (parts.empty()) Refuse(Code::kBadModel, "It has too few inputs.");
  Values stored;
  Operand y(nullptr, Align(b, parts, stored));
  y.value = b.Concat(stored, StoredAxis(y, axis));
  return y;
}

// Equal parts if `sizes` is null.
std::vector<Operand> SplitAlong(Builder& b, const Operand& x, int64_t axis, int64_t count, Value* sizes = nullptr) {
  constexpr int64_t kMostParts = 65536;
  if (count < 1 || count > kMostParts)
    Refuse(Code::kLimit, "It has ", count, " outputs; the limit is ", kMostParts, ".");
  if (count == 1) return {x};
  Values inputs = {x.value};
  if (sizes != nullptr) inputs.push_back(sizes);
  std::vector<Operand> parts;
  for (Value* part : b.Op("Split", inputs, {{"axis", StoredAxis(x, axis)}}, static_cast<size_t>(count))) {
    parts.emplace_back(part, x.order);
  }
  return parts;
}

Operand MapConcat(Builder& b, Site& node) {
  const size_t axis_input = node.def.op() == "Concat" ? 0 : node.inputs.size() - 1;
  const int64_t axis = b.RequireInt(node.Plain(axis_input), "axis");
  std::vector<Operand> parts = node.inputs;
  parts.erase(parts.begin() + static_cast<ptrdiff_t>(axis_input));
  return JoinAlong(b, parts, axis);
}

Operand MapPack(Builder& b, Site& node) {
  const int64_t axis = IntAttr(node.def, "axis");
  std::vector<Operand> parts = node.inputs;
  for (Operand& part : parts) part = Unsqueeze(b, part, axis);
  return JoinAlong(b, parts, axis);
}

Operand MapUnpack(Builder& b, Site& node) {
  const int64_t axis = IntAttr(node.def, "axis");
  std::vector<Operand> parts = SplitAlong(b, node.input(0), axis, IntAttr(node.def, "num"));
  for (Operand& part : parts) part = Squeeze(b, part, {axis});
  return node.Outputs(parts);
}

Operand MapSplit(Builder& b, Site& node) {
  return node.Outputs(
      SplitAlong(b, node.input(1), b.RequireInt(node.Plain(0), "axis"), IntAttr(node.def, "num_split")));
}

Operand MapSplitBySizes(Builder& b, Site& node) {
  const Operand& x = node.input(0);
  const int64_t axis = b.RequireInt(node.Plain(2), "axis");
  Value* sizes = b.Cast(node.Plain(1), kInt64);
  const std::optional<Tensor> known = b.Known(sizes);
  const Ints numbers = known ? b.RequireInts(sizes, "list of sizes") : Ints{-1};
  // A size of -1 takes what the others leave.
  if (std::count(numbers.begin(), numbers.end(), -1) > 0) {
    sizes =
        Formula(b, "Where(Less(x,0),Sub(Sub(y,z),1),x)", {sizes, SizeOf(b, x, axis), b.Op("ReduceSum", {sizes})}).value;
  }
  return node.Outputs(SplitAlong(b, x, axis, IntAttr(node.def, "num_split"), sizes));
}

Operand MapTile(Builder& b, Site& node) {
  const Operand& x = node.input(0);
  Value* repeats = x.order.empty() ? b.Cast(node.Plain(1), kInt64) : b.Pick(node.Plain(1), x.order);
  return {b.Op("Tile", {x.value, repeats}), x.order};
}

Operand MapBroadcastTo(Builder& b, Site& node) {
  return b.Op("Expand", {node.Plain(0), b.Cast(node.Plain(1), kInt64)});
}

constexpr Mapping kPacking[] = {
    {"Concat ConcatV2", MapConcat}, {"Pack", MapPack}, {"Unpack", MapUnpack},           {"Split", MapSplit},
    {"SplitV", MapSplitBySizes},    {"Tile", MapTile}, {"BroadcastTo", MapBroadcastTo},
};

}  // namespace

std::span<const Mapping> PackingMappings() { return kPacking; }

}  // namespace onnxsmith::tensorflow
