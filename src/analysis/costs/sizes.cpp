#include "analysis/costs/sizes.h"

#include <cmath>

namespace onnxsmith {

double Sizes::Unknown() {
  complete_ = false;
  return 1;
}

double Sizes::Of(const Dim& dim) {
  const auto size_of_symbol = [&](const std::string& symbol) -> std::optional<Dim> {
    const auto given = symbols_->find(symbol);
    return given != symbols_->end() ? given->second : static_cast<int64_t>(Unknown());
  };
  const std::optional<int64_t> size = dim.constant() ? dim.constant() : dim.Substitute(size_of_symbol).constant();
  return size && *size >= 0 ? static_cast<double>(*size) : Unknown();
}

std::vector<double> Sizes::Of(const Value* value) {
  const std::optional<Dims> dims = value != nullptr ? shapes_->DimsOf(*value) : std::nullopt;
  std::vector<double> sizes;
  if (!dims) {
    Unknown();
    return sizes;
  }
  for (const Dim& dim : *dims) sizes.push_back(Of(dim));
  return sizes;
}

double Sizes::Axis(const Value* value, int64_t axis) {
  const std::optional<Dim> size = value != nullptr ? DimAt(shapes_->DimsOf(*value), axis) : std::nullopt;
  return size ? Of(*size) : Unknown();
}

double Sizes::Count(const Value* value) {
  double count = 1;
  for (const double size : Of(value)) count = std::min(count * size, static_cast<double>(kLargestCount));
  return count;
}

double Sizes::Bytes(const Value& value) {
  const int bits = TraitsOf(shapes_->ElementTypeOf(value)).bits;
  if (bits > 0) return std::ceil(Count(&value) * bits / 8);
  Unknown();
  return 0;
}

}  // namespace onnxsmith
