#include "edits/shapes/extent/terms.h"

#include <algorithm>
#include <utility>

namespace onnxsmith::tracing::extent {

void Terms::Add(size_t entry, Quantity quantity, std::optional<size_t> ramp) {
  const double number = std::exchange(quantity.times, 1);
  if (number == 0) return;
  auto term = std::find_if(terms_.begin(), terms_.end(),
                           [&](const Term& other) { return other.quantity == quantity && other.ramp == ramp; });
  if (term == terms_.end())
    term = terms_.insert(term, {quantity, ramp, std::vector<double>(static_cast<size_t>(ElementCount(fixed_)))});
  term->numbers[entry] += number;
}

bool Terms::Follows(const Variables& sizes) const {
  return std::any_of(terms_.begin(), terms_.end(),
                     [&sizes](const Term& term) { return term.quantity.New(sizes) != term.quantity.Old(sizes); });
}

Value& Terms::Build(Builder& builder, ElementType type) const {
  Dims reached(fixed_.begin(), fixed_.end());
  Value* sum = nullptr;
  for (const auto& [quantity, ramp, numbers] : terms_) {
    Value* term = &builder.Constant(Tensor::FromDoubles(type, fixed_, numbers), "factors");
    if (quantity != Quantity()) term = &builder.Add("Mul", {term, &builder.Number(quantity, type)});
    if (ramp) {
      Dims column(view_.size(), 1);
      column[*ramp] = reached[*ramp] = view_[*ramp];
      Value& positions = builder.Typed(builder.Count(view_[*ramp]), kInt64, type);
      term = &builder.Add("Mul", {term, &builder.Reshaped(positions, {view_[*ramp]}, column)});
    }
    sum = sum != nullptr ? &builder.Add("Add", {sum, term}) : term;
  }
  if (sum == nullptr) {
    const std::vector<double> zeros(static_cast<size_t>(ElementCount(fixed_)));
    sum = &builder.Constant(Tensor::FromDoubles(type, fixed_, zeros), "zeros");
  }
  return builder.Spread(*sum, reached, view_);
}

ElementType WorkingType(ElementType type) { return !IsFloat(type) ? kInt64 : type == kFloat64 ? kFloat64 : kFloat32; }

double ToleranceOf(ElementType type) {
  return !IsFloat(type) ? 0 : TraitsOf(type).bits >= 32 ? 2e-6 : type == kFloat16 ? 1e-3 : 8e-3;
}

}  // namespace onnxsmith::tracing::extent
