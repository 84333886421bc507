// Before: an Einsum. After: sums, Transposes and one product for each further operand. Sizes may be dynamic.
// Not covered: a diagonal, and a summed axis that one operand broadcasts.
#include "rules/einsum.h"

#include <algorithm>

#include "operators/views.h"

namespace onnxsmith::rules {
namespace {

using Ints = std::vector<int64_t>;
using Labels = std::vector<int>;

// In a list of labels: a new axis of size 1.
constexpr int kUnit = 0;

struct Labelled {
  Value* value;
  Labels labels;
};

bool Has(const Labels& labels, int label) { return std::ranges::find(labels, label) != labels.end(); }

Labels Joined(std::initializer_list<Labels> lists) {
  Labels all;
  for (const Labels& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

Labels Units(size_t count) { return Labels(count, kUnit); }

class EinsumBuilder {
 public:
  EinsumBuilder(NodeBuilder& builder, Shapes& shapes) : builder_(&builder), shapes_(&shapes) {}

  Labelled KeepOnly(Labelled operand, const Labels& needed) {
    Ints axes;
    for (size_t axis = 0; axis < operand.labels.size(); ++axis) {
      if (!Has(needed, operand.labels[axis])) axes.push_back(static_cast<int64_t>(axis));
    }
    if (axes.empty()) return operand;
    std::erase_if(operand.labels, [&](int label) { return !Has(needed, label); });
    const Attribute drop = IntAttribute("keepdims", 0);
    operand.value = builder_->graph().Opset() < 13
                        ? &builder_->Add("ReduceSum", {operand.value}, {IntsAttribute("axes", axes), drop})
                        : &builder_->Add("ReduceSum",
                                         {operand.value, &builder_->Constant("axes", Tensor::Int64List(axes))}, {drop});
    return operand;
  }

  // `order` has each of the operand's labels, and perhaps units.
  Value& Arranged(const Labelled& operand, const Labels& order) {
    Ints perm;
    Ints units;
    for (size_t axis = 0; axis < order.size(); ++axis) {
      if (order[axis] != kUnit) {
        perm.push_back(std::ranges::find(operand.labels, order[axis]) - operand.labels.begin());
      } else if (!perm.empty() || axis + 2 >= order.size()) {  // Broadcasting gives the leading ones.
        units.push_back(static_cast<int64_t>(perm.size() + units.size()));
      }
    }
    Value& moved = std::ranges::is_sorted(perm) ? *operand.value : builder_->Transpose(*operand.value, perm);
    return units.empty() ? moved : builder_->Unsqueeze(moved, units);
  }

  // Sums over the labels that both have and that are not `needed`.
  std::optional<Labelled> Product(const Labelled& left, const Labelled& right, const Labels& needed) {
    Labels batch, rows, columns, summed;
    for (const int label : left.labels)
      (!Has(right.labels, label) ? rows : Has(needed, label) ? batch : summed).push_back(label);
    for (const int label : right.labels) {
      if (!Has(left.labels, label)) columns.push_back(label);
    }
    if (summed.empty()) {
      Value& first = Arranged(left, Joined({batch, rows, Units(columns.size())}));
      Value& second = Arranged(right, Joined({batch, Units(rows.size()), columns}));
      return Labelled{&builder_->Add("Mul", {&first, &second}), Joined({batch, rows, columns})};
    }
    Dim depth = 1;
    for (const int label : summed) {
      if ((SizeOf(left, label) == Dim(1)) != (SizeOf(right, label) == Dim(1))) return std::nullopt;
      depth = depth * SizeOf(left, label);
    }
    // The last row and column labels make the matrices, and the others broadcast.
    const int row = TakeLast(rows);
    const int column = TakeLast(columns);
    Value& first = Factor(left, Joined({batch, rows, Units(columns.size()), {row}}), summed, depth);
    const Labels outer = Joined({batch, Units(rows.size()), columns});
    Value& second = summed.size() == 1 ? Arranged(right, Joined({outer, summed, {column}}))
                                       : Transposed(Factor(right, Joined({outer, {column}}), summed, depth));
    Labelled product{&builder_->Add("MatMul", {&first, &second}), Joined({batch, rows, columns, {row, column}})};
    Ints units;
    for (size_t axis = 0; axis < product.labels.size(); ++axis) {
      if (product.labels[axis] == kUnit) units.push_back(static_cast<int64_t>(axis));
    }
    std::erase(product.labels, kUnit);
    if (!units.empty()) product.value = &builder_->Squeeze(*product.value, units);
    return product;
  }

 private:
  static int TakeLast(Labels& labels) {
    const int last = labels.empty() ? kUnit : labels.back();
    if (!labels.empty()) labels.pop_back();
    return last;
  }

  size_t RankOf(const Value& value) const { return shapes_->DimsOf(value).value_or(Dims()).size(); }

  Dim SizeOf(const Labelled& operand, int label) const {
    const auto axis = std::ranges::find(operand.labels, label) - operand.labels.begin();
    return DimAt(shapes_->DimsOf(*operand.value), axis).value_or(Dim::Unknown());
  }

  // The summed axes come last, as one.
  Value& Factor(const Labelled& operand, const Labels& outer, const Labels& summed, const Dim& depth) {
    if (summed.size() == 1) return Arranged(operand, Joined({outer, summed}));
    Labels own = outer;
    std::erase(own, kUnit);
    Ints target(own.size(), 0);
    target.push_back(depth.constant().value_or(0) > 0 ? *depth.constant() : -1);
    Value& merged = builder_->Reshape(Arranged(operand, Joined({own, summed})), target);
    return Arranged({&merged, Joined({own, {summed[0]}})}, Joined({outer, {summed[0]}}));
  }

  Value& Transposed(Value& matrices) {
    const std::vector<size_t> axes = AllAxes(std::max<size_t>(2, RankOf(matrices)));
    Ints perm(axes.begin(), axes.end());
    std::swap(perm[perm.size() - 2], perm.back());
    return builder_->Transpose(matrices, perm);
  }

  NodeBuilder* builder_;
  Shapes* shapes_;
};

}  // namespace

std::vector<Value*> EinsumByProducts(const Node& node, NodeBuilder& builder, Shapes& shapes) {
  std::vector<size_t> ranks;
  for (const Value* input : node.inputs()) {
    const auto dims = input != nullptr ? shapes.DimsOf(*input) : std::nullopt;
    if (!dims) return {};
    ranks.push_back(dims->size());
  }
  auto terms = EinsumLabelsOf(Operands(node), ranks);
  const auto is_sound = [](const Labels& term) {
    return std::ranges::all_of(term, [&](int label) { return label != kUnit && std::ranges::count(term, label) == 1; });
  };
  if (!terms || !std::ranges::all_of(*terms, is_sound)) return {};
  std::vector<Value*> operands = node.inputs();
  // The right factor gives the last axis, which then needs no Transpose.
  if (operands.size() == 2 && !terms->back().empty() && !Has((*terms)[1], terms->back().back())) {
    std::swap(operands[0], operands[1]);
    std::swap((*terms)[0], (*terms)[1]);
  }
  const auto labels_from = [&](size_t first) {
    Labels all;
    for (const Labels& term : std::span(*terms).subspan(first)) all = Joined({all, term});
    return all;
  };
  EinsumBuilder einsum(builder, shapes);
  std::optional<Labelled> result = einsum.KeepOnly({operands[0], (*terms)[0]}, labels_from(1));
  for (size_t index = 1; result && index < ranks.size(); ++index) {
    const Labels needed = labels_from(index + 1);
    result = einsum.Product(
        *result, einsum.KeepOnly({operands[index], (*terms)[index]}, Joined({needed, result->labels})), needed);
  }
  if (!result || !std::ranges::is_permutation(result->labels, terms->back())) return {};
  return {&einsum.Arranged(*result, terms->back())};
}

}  // namespace onnxsmith::rules
