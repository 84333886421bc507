// Before: x * cos + turned * sin, where `turned` swaps the two features of each pair and negates the first, and both
// tables are the same for the two. A pair is neighbours, or the same place in both halves. The rest of a head may be
// joined on unchanged. After: RotaryEmbedding.
#include <algorithm>

#include "edits/fuse/columns.h"
#include "edits/fuse/fusion.h"
#include "edits/fuse/head_layout.h"
#include "graph/constants.h"
#include "operators/views.h"

namespace onnxsmith {
namespace {

using Pairs = std::vector<std::pair<size_t, size_t>>;

Pairs PairsOf(size_t features, bool interleaved) {
  Pairs pairs;
  for (size_t i = 0; i < features / 2; ++i)
    pairs.push_back(interleaved ? std::pair(2 * i, 2 * i + 1) : std::pair(i, i + features / 2));
  return pairs;
}

bool IsRotation(const std::vector<Column>& turned, const std::vector<Column>& straight, const Pairs& pairs) {
  return turned.size() == straight.size() && std::ranges::all_of(pairs, [&](const auto& pair) {
           Column second = straight[pair.second];
           second.negated = !second.negated;
           return turned[pair.first] == second && turned[pair.second] == straight[pair.first];
         });
}

// The operand of a node that leaves each row as it is, or does the same to every element; else null.
Value* SourceOfRows(const Node& node, Shapes& shapes) {
  if (const auto scaling = ScalingOf(node, shapes)) return scaling->second;
  if (node.input(0) == nullptr || node.HasAttributeReference()) return nullptr;
  const Operands operands(node);
  const size_t rank = shapes.DimsOf(*node.input(0)).value_or(Dims()).size();
  const auto ranges = IsOneOf(node, "Slice") ? SliceRangesOf(operands, rank) : std::nullopt;
  const bool keeps_rows =
      (ranges && std::ranges::none_of(*ranges, [rank](const SliceRange& range) { return range.axis + 1 == rank; })) ||
      (IsOneOf(node, "Gather") && operands.Axis(rank).value_or(rank) + 1 < rank) || IsOneOf(node, "Expand") ||
      HasTrait(node, trait::kReshapes) ||
      (HasTrait(node, trait::kUnary) && !HasTrait(node, trait::kRandom) && node.inputs().size() == 1);
  return keeps_rows ? node.input(0) : nullptr;
}

bool IsSameInPairs(Value* table, const Pairs& pairs, Shapes& shapes) {
  constexpr int kMostSteps = 16;
  const size_t width = 2 * pairs.size();
  const auto agree = [&pairs](const auto& row) {
    return std::ranges::all_of(pairs, [&row](const auto& pair) { return row[pair.first] == row[pair.second]; });
  };
  for (int step = 0; step < kMostSteps && table != nullptr; ++step) {
    if (DimAt(shapes.DimsOf(*table), -1) != Dim(static_cast<int64_t>(width))) return false;
    if (const std::optional<Tensor> constant = ConstantOf(table); constant && !table->is_input()) {
      for (uint64_t row = 0; row < constant->element_count(); row += width) {
        if (!agree(constant->Doubles(row, width))) return false;
      }
      return true;
    }
    if (agree(TraceColumns(*table, shapes, ColumnPlace::kAnywhere))) return true;
    table = table->producer() != nullptr ? SourceOfRows(*table->producer(), shapes) : nullptr;
  }
  return false;
}

struct Rotary {
  Value* input;
  Value* cosines;
  Value* sines;
  bool interleaved = false;
  size_t head_axis = 0;
};

// The axis of the four along which both tables are the same.
std::optional<size_t> HeadAxisOf(const Rotary& rotary, Shapes& shapes) {
  Dims table = shapes.DimsOf(*rotary.cosines).value();
  if (table != shapes.DimsOf(*rotary.sines) || table.size() > 4) return std::nullopt;
  table.insert(table.begin(), 4 - table.size(), 1);
  for (const size_t axis : {1U, 2U}) {
    if (table[axis] == 1 && (*shapes.DimsOf(*rotary.input))[axis].constant()) return axis;
  }
  return std::nullopt;
}

std::optional<Rotary> FindRotary(const Node& sum, Shapes& shapes) {
  for (unsigned order = 0; order < 8; ++order) {
    const Node* straight = MadeBy(sum.input(order & 1U), "Mul");
    const Node* turned = MadeBy(sum.input(1 - (order & 1U)), "Mul");
    if (straight == nullptr || turned == nullptr) return std::nullopt;
    const unsigned data = order >> 1U & 1U;
    const unsigned rotation = order >> 2U;
    Rotary rotary = {straight->input(data), straight->input(1 - data), turned->input(1 - rotation)};
    const std::optional<Dims> dims = rotary.input != nullptr ? shapes.DimsOf(*rotary.input) : std::nullopt;
    const int64_t features = dims && dims->size() == 4 ? dims->back().constant().value_or(0) : 0;
    if (features == 0 || features % 2 != 0 || turned->input(rotation) == nullptr ||
        shapes.DimsOf(*sum.output()) != dims || shapes.DimsOf(*turned->input(rotation)) != dims ||
        turned->input(rotation)->producer() == nullptr || !MovesColumns(*turned->input(rotation)->producer())) {
      continue;
    }
    const std::vector<Column> before = TraceColumns(*rotary.input, shapes);
    const std::vector<Column> after = TraceColumns(*turned->input(rotation), shapes);
    for (const bool interleaved : {false, true}) {
      const Pairs pairs = PairsOf(before.size(), interleaved);
      if (pairs.empty() || !IsRotation(after, before, pairs) || !IsSameInPairs(rotary.cosines, pairs, shapes) ||
          !IsSameInPairs(rotary.sines, pairs, shapes))
        continue;
      if (const std::optional<size_t> head_axis = HeadAxisOf(rotary, shapes))
        return Rotary{rotary.input, rotary.cosines, rotary.sines, interleaved, *head_axis};
    }
  }
  return std::nullopt;
}

// Where only the front of each head is turned: the Concat that puts the rest back, and the heads before the cut.
std::optional<std::pair<Node*, Value*>> WholeHeads(const Node& sum, const Rotary& rotary, Shapes& shapes) {
  Node* join = sum.output()->SoleConsumer();
  const Node* cut = MadeBy(rotary.input, "Slice Split");
  if (join == nullptr || cut == nullptr || MadeBy(join->output(), "Concat") == nullptr || join->inputs().size() != 2 ||
      join->input(0) != sum.output() || &join->graph() != &sum.graph() || Operands(*join).Axis(4) != 3U ||
      shapes.DimsOf(*cut->input(0)) != shapes.DimsOf(*join->output())) {
    return std::nullopt;
  }
  std::vector<Column> parts = TraceColumns(*rotary.input, shapes);
  for (Column& column : TraceColumns(*join->input(1), shapes)) parts.push_back(std::move(column));
  return parts == TraceColumns(*cut->input(0), shapes) ? std::optional(std::pair(join, cut->input(0))) : std::nullopt;
}

// One number for each pair. Where the table is a function of angles that were written twice, it is computed once.
Value& OneOfEachPair(NodeBuilder& add, Value& table, const Rotary& rotary, Shapes& shapes) {
  const Dims dims = shapes.DimsOf(table).value();
  const int64_t width = *dims.back().constant();
  const Node* function = MadeBy(&table, "Cos Sin");
  const Node* twice = function != nullptr ? MadeBy(function->input(0), "Concat") : nullptr;
  if (!rotary.interleaved && twice != nullptr && twice->inputs() == std::vector(2, twice->input(0)) &&
      Operands(*twice).Axis(dims.size()) == dims.size() - 1) {
    return add.Add(function->op_type(), {twice->input(0)});
  }
  if (!rotary.interleaved) return add.Slice(table, -1, 0, width / 2);
  return add.Add("Slice", {&table, &List(add, {0}), &List(add, {width}), &List(add, {-1}), &List(add, {2})});
}

// As [batch, position, pairs].
Value& HalfTable(Fusion& fusion, NodeBuilder& add, const Rotary& rotary, Value& table, Value& packed) {
  Dims dims = fusion.shapes.DimsOf(table).value();
  Value* rows = &table;
  if (dims.size() + rotary.head_axis >= 4) {
    const auto axis = static_cast<int64_t>(dims.size() + rotary.head_axis - 4);
    dims.erase(dims.begin() + static_cast<int>(axis));
    const Node* widened = MadeBy(&table, "Unsqueeze");
    rows = widened != nullptr && fusion.shapes.DimsOf(*widened->input(0)) == dims ? widened->input(0)
                                                                                  : &add.Squeeze(table, {axis});
  }
  Value& half = OneOfEachPair(add, *rows, rotary, fusion.shapes);
  const Dims wanted = fusion.shapes.DimsOf(packed).value();
  if (dims.size() == 3 && dims[0] == wanted[0] && dims[1] == wanted[1]) return half;
  return add.Add(
      "Expand",
      {&half, &add.Concat({&fusion.SizeOf(add, packed, 0), &fusion.SizeOf(add, packed, 1), &List(add, {1})}, 0)});
}

}  // namespace

void FuseRotary(Fusion& fusion, Node& node) {
  const auto rotary = OperatorName(node) == "Add" ? FindRotary(node, fusion.shapes) : std::nullopt;
  const ElementType type = rotary ? fusion.shapes.ElementTypeOf(*node.output()) : kUndefined;
  if (type != kFloat32 && type != kFloat16) return;
  std::vector<Role> roles = {Role::kBatch, Role::kPosition, Role::kPosition, Role::kFeature};
  roles[rotary->head_axis] = Role::kHead;
  const auto [last, input] = WholeHeads(node, *rotary, fusion.shapes).value_or(std::pair(&node, rotary->input));
  const int64_t turned = *fusion.shapes.DimsOf(*rotary->input)->back().constant();
  const std::vector<HeadLayout> layouts = TraceLayouts(*input, roles, fusion.shapes, {});
  const int64_t heads = layouts.front().heads();
  const int64_t features = layouts.front().features();
  NodeBuilder add(*last);
  Value& packed = Pack(add, BestToPack(layouts));
  Value& cosines = HalfTable(fusion, add, *rotary, *rotary->cosines, packed);
  Value& sines = HalfTable(fusion, add, *rotary, *rotary->sines, packed);
  std::vector<Value*> inputs = {&packed, &cosines, &sines};
  if (fusion.for_runtime) {
    // ONNX Runtime's form looks rows up in a table, so each position gets a row of its own.
    const Shape rows = {-1, turned / 2};
    Value& sizes = add.Add("Shape", {&cosines}, {IntAttribute("end", 2)});
    Value& count = add.Add("ReduceProd", {&sizes}, {IntAttribute("keepdims", 0)});
    Value& all = add.Add("Range", {&add.Constant("first", Tensor::Scalar(kInt64, 0)), &count,
                                   &add.Constant("step", Tensor::Scalar(kInt64, 1))});
    inputs = {&packed, &add.Add("Reshape", {&all, &sizes}), &add.Reshape(cosines, rows), &add.Reshape(sines, rows)};
  }
  Node& fused = fusion.Add(add, fusion.for_runtime ? "ms:RotaryEmbedding" : "RotaryEmbedding", inputs,
                           {IntAttribute("num_heads", heads), IntAttribute("rotary_embedding_dim", turned)});
  if (rotary->interleaved) fused.SetAttribute(IntAttribute("interleaved", 1));
  add.Replace(*last, Unpack(add, *fused.output(), heads, features, rotary->head_axis == 1));
}

}  // namespace onnxsmith
