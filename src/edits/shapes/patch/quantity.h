// A real number that follows from sizes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "edits/shapes/trace/variables.h"

namespace onnxsmith::tracing {

// times * curve(above) / curve(below), where a size of 1 is left out.
struct Quantity {
  enum class Curve : uint8_t { kNone, kSqrt, kLog };

  double times = 1;
  Dim above = 1;
  Dim below = 1;
  Curve curve = Curve::kNone;

  bool operator==(const Quantity& other) const = default;
  Quantity Old(const Variables& sizes) const { return {times, sizes.Old(above), sizes.Old(below), curve}; }
  Quantity New(const Variables& sizes) const { return {times, sizes.New(above), sizes.New(below), curve}; }
  // Nothing if a size is symbolic.
  std::optional<double> number() const;
  // "0.0625" or "1/sqrt(H)".
  std::string ToString() const;
  // "1/sqrt(height)".
  std::string Words(const Variables& sizes) const;
};

// To six digits.
std::string NumberText(double number);

}  // namespace onnxsmith::tracing
