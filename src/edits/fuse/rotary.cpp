// Before: x * cos + Concat(-x[half:], x[:half]) * sin, with tables whose two halves are equal. After: RotaryEmbedding.
#include "edits/fuse/fusion.h"
#include "edits/fuse/head_layout.h"
#include "graph/constants.h"
#include "operators/views.h"

namespace onnxsmith {
namespace {

// Whether `part` is that half of the last axis of `whole`, which has four axes.
bool IsHalfOf(const Value* part, const Value& whole, bool second, int64_t half, Shapes& shapes) {
  const Node* maker = part != nullptr ? part->producer() : nullptr;
  if (maker == nullptr || maker->input(0) != &whole || DimAt(shapes.DimsOf(*part), -1) != Dim(half)) return false;
  const Operands operands(*maker);
  if (OperatorName(*maker) == "Split")
    return maker->outputs().size() == 2 && operands.Axis(4) == 3U && part->output_index() == (second ? 1U : 0U);
  const auto ranges = OperatorName(*maker) == "Slice" ? SliceRangesOf(operands, 4) : std::nullopt;
  if (!ranges || ranges->size() != 1 || ranges->front().axis != 3 || ranges->front().step != 1) return false;
  return second ? ranges->front().start == half || ranges->front().start == -half : ranges->front().start == 0;
}

bool IsRotationOf(const Value* turned, const Value& whole, int64_t half, Shapes& shapes) {
  const Node* join = MadeBy(turned, "Concat");
  const Node* negation = join != nullptr ? MadeBy(join->input(0), "Neg") : nullptr;
  return negation != nullptr && join->inputs().size() == 2 && Operands(*join).Axis(4) == 3U &&
         IsHalfOf(negation->input(0), whole, true, half, shapes) &&
         IsHalfOf(join->input(1), whole, false, half, shapes);
}

bool HasEqualHalves(const Value* table, int64_t half, Shapes& shapes) {
  constexpr int kMostSteps = 16;
  for (int step = 0; step < kMostSteps && table != nullptr; ++step) {
    const std::optional<Dims> dims = shapes.DimsOf(*table);
    if (DimAt(dims, -1) != Dim(2 * half)) return false;
    if (const std::optional<Tensor> constant = ConstantOf(table); constant && !table->is_input()) {
      const auto length = static_cast<size_t>(half);
      for (uint64_t row = 0; row < constant->element_count(); row += 2 * length) {
        if (constant->Doubles(row, length) != constant->Doubles(row + length, length)) return false;
      }
      return true;
    }
    const Node* maker = table->producer();
    if (maker == nullptr) return false;
    const std::string_view name = OperatorName(*maker);
    const Operands operands(*maker);
    if (name == "Concat")
      return maker->inputs().size() == 2 && maker->input(0) == maker->input(1) &&
             operands.Axis(dims->size()) == dims->size() - 1;
    // Each of these leaves the rows as they are, or does the same to every element.
    const auto scaling = ScalingOf(*maker, shapes);
    const size_t rank = maker->input(0) != nullptr ? shapes.DimsOf(*maker->input(0)).value_or(Dims()).size() : 0;
    const auto ranges = name == "Slice" ? SliceRangesOf(operands, rank) : std::nullopt;
    const bool keeps_rows =
        (ranges && std::ranges::none_of(*ranges, [rank](const SliceRange& range) { return range.axis + 1 == rank; })) ||
        (name == "Gather" && operands.Axis(rank).value_or(rank) + 1 < rank) || name == "Expand";
    if (!scaling && !keeps_rows && !HasTrait(*maker, trait::kReshapes) &&
        !(HasTrait(*maker, trait::kUnary) && maker->inputs().size() == 1))
      return false;
    table = scaling ? scaling->second : maker->input(0);
  }
  return false;
}

struct Rotary {
  Value* input;
  Value* cosines;
  Value* sines;
  size_t head_axis;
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
    if (features == 0 || features % 2 != 0 ||
        !IsRotationOf(turned->input(rotation), *rotary.input, features / 2, shapes) ||
        !HasEqualHalves(rotary.cosines, features / 2, shapes) || !HasEqualHalves(rotary.sines, features / 2, shapes) ||
        shapes.DimsOf(*sum.output()) != dims) {
      continue;
    }
    const std::optional<size_t> head_axis = HeadAxisOf(rotary, shapes);
    rotary.head_axis = head_axis.value_or(0);
    if (head_axis) return rotary;
  }
  return std::nullopt;
}

// The first half of a table, as [batch, position, features / 2].
Value& HalfTable(Fusion& fusion, NodeBuilder& add, const Rotary& rotary, Value& table, Value& packed) {
  Dims dims = fusion.shapes.DimsOf(table).value();
  Value* rows = &table;
  if (dims.size() + rotary.head_axis >= 4) {
    const auto axis = static_cast<int64_t>(dims.size() + rotary.head_axis - 4);
    rows = &add.Squeeze(table, {axis});
    dims.erase(dims.begin() + static_cast<int>(axis));
  }
  Value& half = add.Slice(*rows, -1, 0, *dims.back().constant() / 2);
  const Dims wanted = fusion.shapes.DimsOf(packed).value();
  if (dims.size() == 3 && dims[0] == wanted[0] && dims[1] == wanted[1]) return half;
  Value& one = add.Constant("one", Tensor::Int64List(Shape{1}));
  return add.Add("Expand",
                 {&half, &add.Concat({&fusion.SizeOf(add, packed, 0), &fusion.SizeOf(add, packed, 1), &one}, 0)});
}

}  // namespace

void FuseRotary(Fusion& fusion, Node& node) {
  const auto rotary = OperatorName(node) == "Add" ? FindRotary(node, fusion.shapes) : std::nullopt;
  const ElementType type = rotary ? fusion.shapes.ElementTypeOf(*node.output()) : kUndefined;
  if (type != kFloat32 && type != kFloat16) return;
  std::vector<Role> roles = {Role::kBatch, Role::kPosition, Role::kPosition, Role::kFeature};
  roles[rotary->head_axis] = Role::kHead;
  const std::vector<HeadLayout> layouts = TraceLayouts(*rotary->input, roles, fusion.shapes, {});
  const int64_t heads = layouts.front().heads();
  const int64_t features = layouts.front().features();
  NodeBuilder add(node);
  Value& packed = Pack(add, BestToPack(layouts));
  Value& cosines = HalfTable(fusion, add, *rotary, *rotary->cosines, packed);
  Value& sines = HalfTable(fusion, add, *rotary, *rotary->sines, packed);
  std::vector<Value*> inputs = {&packed, &cosines, &sines};
  if (fusion.for_runtime) {
    // ONNX Runtime's form looks rows up in a table, so each position gets a row of its own.
    const Shape rows = {-1, features / 2};
    Value& sizes = add.Add("Shape", {&cosines}, {IntAttribute("end", 2)});
    Value& count = add.Add("ReduceProd", {&sizes}, {IntAttribute("keepdims", 0)});
    Value& all = add.Add("Range", {&add.Constant("first", Tensor::Scalar(kInt64, 0)), &count,
                                   &add.Constant("step", Tensor::Scalar(kInt64, 1))});
    inputs = {&packed, &add.Add("Reshape", {&all, &sizes}), &add.Reshape(cosines, rows), &add.Reshape(sines, rows)};
  }
  const Node& fused = fusion.Add(add, fusion.for_runtime ? "ms:RotaryEmbedding" : "RotaryEmbedding", inputs,
                                 {IntAttribute("num_heads", heads), IntAttribute("rotary_embedding_dim", features)});
  add.Replace(node, Unpack(add, *fused.output(), heads, features, rotary->head_axis == 1));
}

}  // namespace onnxsmith
