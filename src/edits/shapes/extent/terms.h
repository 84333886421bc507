// A constant as a formula in the sizes.
#pragma once

#include <optional>
#include <vector>

#include "edits/shapes/patch/builder.h"

namespace onnxsmith::tracing::extent {

// A sum of terms over `view`. Each is a number for every entry of the axes that do not vary, times a quantity, and
// perhaps times the position along one axis that does.
class Terms {
 public:
  // `fixed` is `view` with a 1 for each axis that varies.
  Terms(Dims view, Shape fixed) : view_(std::move(view)), fixed_(std::move(fixed)) {}

  void Add(size_t entry, Quantity quantity, std::optional<size_t> ramp = std::nullopt);
  // Whether any of its quantities changes with the sizes.
  bool Follows(const Variables& sizes) const;
  // Of shape `view`.
  Value& Build(Builder& builder, ElementType type) const;

 private:
  struct Term {
    Quantity quantity;
    std::optional<size_t> ramp;
    std::vector<double> numbers;
  };

  Dims view_;
  Shape fixed_;
  std::vector<Term> terms_;
};

// The type in which a constant of `type` is computed.
ElementType WorkingType(ElementType type);
// The relative error of a number of this type that an exporter computed.
double ToleranceOf(ElementType type);

}  // namespace onnxsmith::tracing::extent
