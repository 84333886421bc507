#include "edits/shapes/patch/quantity.h"

#include <cmath>

#include "support/text.h"

namespace onnxsmith::tracing {
namespace {

std::string Spelled(const Quantity& quantity, const std::string& above, const std::string& below) {
  const auto operand = [&quantity](const std::string& size, bool alone) {
    if (quantity.curve != Quantity::Curve::kNone)
      return Text(quantity.curve == Quantity::Curve::kSqrt ? "sqrt(" : "log(", size, ')');
    return alone || size.find_first_of("+-*") == std::string::npos ? size : Text('(', size, ')');
  };
  const bool plain = quantity.times == 1 && quantity.above != 1;
  std::string text = plain ? "" : NumberText(quantity.times);
  if (quantity.above != 1) text += Text(plain ? "" : "*", operand(above, plain && quantity.below == 1));
  return quantity.below != 1 ? Text(text, '/', operand(below, false)) : text;
}

}  // namespace

std::optional<double> Quantity::number() const {
  if (!above.constant() || !below.constant()) return std::nullopt;
  const auto curved = [this](const Dim& size) {
    const auto value = static_cast<double>(*size.constant());
    return value == 1 || curve == Curve::kNone ? value : curve == Curve::kSqrt ? std::sqrt(value) : std::log(value);
  };
  return times * curved(above) / curved(below);
}

std::string Quantity::ToString() const {
  const std::optional<double> value = number();
  return value ? NumberText(*value) : Spelled(*this, Printable(above.ToString()), Printable(below.ToString()));
}

std::string Quantity::Words(const Variables& sizes) const {
  return Spelled(*this, sizes.Words(above), sizes.Words(below));
}

std::string NumberText(double number) {
  if (number == std::round(number) || !std::isfinite(number)) return Text(number);
  const double scale = std::pow(10, 5 - std::floor(std::log10(std::abs(number))));
  return Text(std::round(number * scale) / scale);
}

}  // namespace onnxsmith::tracing
