#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace onnxsmith {

// Decimal digits, after a minus sign if the type is signed. Nothing for any other text, or a number that does not fit.
template <typename Integer>
std::optional<Integer> ParseDigits(std::string_view text) {
  Integer number = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || stop != text.data() + text.size()) return std::nullopt;
  return number;
}

}  // namespace onnxsmith
