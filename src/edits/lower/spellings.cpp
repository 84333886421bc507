#include "edits/lower/spellings.h"

#include <algorithm>
#include <cmath>

#include "edits/common/layouts.h"
#include "edits/simplify/reshape_target.h"
#include "operators/views.h"
#include "rules/constants.h"
#include "rules/einsum.h"

namespace onnxsmith::lower {
namespace {

using Ints = std::vector<int64_t>;
using Values = std::vector<Value*>;

constexpr double kLargestPower = 64;

Value& NumberLike(const Value& model, double number, NodeBuilder& builder, Shapes& shapes) {
  return builder.Constant("number", Tensor::Scalar(shapes.ElementTypeOf(model), number));
}

Values ByReshape(const Node& node, NodeBuilder& builder, Shapes& shapes) {
  const auto to = shapes.DimsOf(*node.output());
  const Dims from = shapes.DimsOf(*node.input(0)).value_or(Dims());
  const auto target = to ? simplify::ConstantReshapeTarget(from, *to, node.Is("Flatten")) : std::nullopt;
  if (!target) return {};
  return {&builder.Reshape(*node.input(0), *target)};
}

// A Reshape can copy any number of sizes that stay in their places. So axes of size 1 come and go at the end.
Values ByReshapeAtTheEnd(const Node& node, NodeBuilder& builder, Shapes& shapes) {
  const bool adds = node.Is("Unsqueeze");
  const auto wide = shapes.DimsOf(adds ? *node.output() : *node.input(0));
  const auto axes = wide ? Operands(node).Axes(wide->size()) : std::nullopt;
  if (!axes || axes->empty()) return {};
  std::vector<size_t> order = AllAxes(wide->size());
  std::ranges::stable_sort(order, {}, [&](size_t axis) { return std::ranges::count(*axes, axis); });
  const Ints perm(order.begin(), order.end());
  Ints target(wide->size() - axes->size(), 0);
  if (!adds) return {&builder.Reshape(builder.Transpose(*node.input(0), perm), target)};
  target.resize(wide->size(), 1);
  return {&builder.Transpose(builder.Reshape(*node.input(0), target), InversePermutation(perm))};
}

Values SplitBySlices(const Node& node, NodeBuilder& builder, Shapes& shapes) {
  const Operands operands(node);
  const auto dims = shapes.DimsOf(*node.input(0));
  const auto axis = dims ? operands.Axis(dims->size()) : std::nullopt;
  if (!axis) return {};
  const auto given = operands.ConstantList("split");
  Values parts;
  int64_t start = 0;
  for (size_t index = 0; index < node.outputs().size(); ++index) {
    const auto part = node.output(index) != nullptr
                          ? DimAt(shapes.DimsOf(*node.output(index)), static_cast<int64_t>(*axis))
                          : std::nullopt;
    const auto size = given && index < given->size() ? (*given)[index] : part ? part->constant() : std::nullopt;
    if (!size || *size < 0 || *size > INT32_MAX) return {};
    parts.push_back(&builder.Slice(*node.input(0), static_cast<int64_t>(*axis), start, start + *size));
    start += *size;
  }
  return parts;
}

// Lengths that are known only at run time: given ones, or equal ones that round up.
Values SplitByComputedSlices(const Node& node, NodeBuilder& builder, Shapes& /*shapes*/) {
  if (builder.graph().Opset() < 10 || (node.input(1) == nullptr && node.attribute("split") != nullptr)) return {};
  const auto list = [&](int64_t number) { return &builder.Constant("list", Tensor::Int64List(Ints{number})); };
  Value* axes = list(node.Int("axis", 0));
  const int64_t count = std::ssize(node.outputs());
  Value* length = nullptr;
  if (node.input(1) == nullptr) {
    Value& size = builder.Add("Gather", {&builder.Add("Shape", {node.input(0)}), axes});
    length = &builder.Add("Div", {&builder.Add("Add", {&size, list(count - 1)}), list(count)});
  }
  Values parts;
  Value* start = list(0);
  for (int64_t index = 0; index < count; ++index) {
    Value* end =
        &builder.Add("Add", {start, length != nullptr ? length : &builder.Add("Gather", {node.input(1), list(index)})});
    parts.push_back(&builder.Add("Slice", {node.input(0), std::exchange(start, end), end, axes}));
  }
  return parts;
}

Values ByPairs(const Node& node, NodeBuilder& builder, Shapes& shapes) {
  const bool adds = node.Is("Sum") || node.Is("Mean");
  if ((!adds && node.inputs().size() == 2) || std::ranges::count(node.inputs(), nullptr) > 0) return {};
  Value* result = node.input(0);
  for (Value* input : std::span(node.inputs()).subspan(1))
    result = &builder.Add(adds ? "Add" : node.op_type(), {result, input});
  if (!node.Is("Mean")) return {result};
  if (!IsFloat(shapes.ElementTypeOf(*result))) return {};
  return {
      &builder.Add("Div", {result, &NumberLike(*result, static_cast<double>(node.inputs().size()), builder, shapes)})};
}

// For whole and half exponents, by repeated squaring.
Values PowByProducts(const Node& node, NodeBuilder& builder, Shapes& shapes) {
  const double power = node.input(1) != nullptr ? rules::ScalarFor(node, *node.input(1), shapes).value_or(0) : 0;
  const bool has_half = std::abs(std::fmod(power, 1)) == 0.5;
  if (power == 0 || !(std::abs(power) <= kLargestPower) || (!has_half && std::fmod(power, 1) != 0)) return {};
  if ((has_half || power < 0) && !IsFloat(shapes.ElementTypeOf(*node.input(0)))) return {};
  Value* square = node.input(0);
  Value* result = has_half ? &builder.Add("Sqrt", {square}) : nullptr;
  for (auto rest = static_cast<int>(std::abs(power)); rest > 0; rest /= 2) {
    if (rest % 2 != 0) result = result != nullptr ? &builder.Add("Mul", {result, square}) : square;
    if (rest > 1) square = &builder.Add("Mul", {square, square});
  }
  return {power < 0 ? &builder.Add("Reciprocal", {result}) : result};
}

Values ByMatMul(const Node& node, NodeBuilder& builder, Shapes& shapes) {
  if (node.input(1) == nullptr) return {};
  const bool of_matrices = node.Is("Gemm") && builder.graph().Opset() < 29;
  const auto rank_of = [&](size_t index) {
    return of_matrices ? 2 : shapes.DimsOf(*node.input(index)).value_or(Dims()).size();
  };
  if (rank_of(0) == 0 || rank_of(1) == 0) return {};
  const Factors factors = ProductOf(Operands(node), rank_of(0), rank_of(1));
  const auto arranged = [&](size_t index, const std::vector<size_t>& axes) {
    return std::ranges::is_sorted(axes) ? node.input(index)
                                        : &builder.Transpose(*node.input(index), Ints(axes.begin(), axes.end()));
  };
  const auto scaled = [&](Value* value, float factor) {
    return factor == 1 ? value : &builder.Add("Mul", {value, &NumberLike(*node.input(0), factor, builder, shapes)});
  };
  const float alpha = node.Float("alpha", 1);
  const float beta = node.Float("beta", 1);
  if ((alpha != 1 || beta != 1) && !IsFloat(shapes.ElementTypeOf(*node.input(0)))) return {};
  Value* product = scaled(&builder.Add("MatMul", {arranged(0, factors.left), arranged(1, factors.right)}), alpha);
  if (!factors.bias_input || beta == 0) return {product};
  return {&builder.Add("Add", {product, scaled(node.input(*factors.bias_input), beta)})};
}

}  // namespace

const std::vector<Spelling>& Spellings() {
  static const std::vector<Spelling> spellings = {
      {"reshape", {"Squeeze", "Unsqueeze", "Flatten", "Identity"}, ByReshape},
      {"reshapeAndTranspose", {"Squeeze", "Unsqueeze"}, ByReshapeAtTheEnd},
      {"slices", {"Split"}, SplitBySlices},
      {"computedSlices", {"Split"}, SplitByComputedSlices},
      {"pairs", {"Sum", "Mean", "Max", "Min"}, ByPairs},
      {"products", {"Pow"}, PowByProducts},
      {"matMul", {"Gemm", "ms:FusedMatMul"}, ByMatMul},
      {"einsum", {"Einsum"}, rules::EinsumByProducts},
  };
  return spellings;
}

}  // namespace onnxsmith::lower
