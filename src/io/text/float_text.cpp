#include "io/text/float_text.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <limits>

#include "support/digits.h"
#include "support/text.h"

namespace onnxsmith {
namespace {

template <typename Number>
std::string ScientificText(Number number) {
  std::array<char, 32> text{};
  return {text.data(),
          std::to_chars(text.data(), text.data() + text.size(), number, std::chars_format::scientific).ptr};
}

// From "-1.25e+02" to "-125.0", unless the exponent is far from 0.
std::string PlainIfShort(const std::string& scientific) {
  const size_t mark = scientific.find('e');
  int exponent = 0;
  std::from_chars(scientific.data() + mark + 2, scientific.data() + scientific.size(), exponent);
  if (scientific[mark + 1] == '-') exponent = -exponent;
  if (exponent < -4 || exponent > 15) return scientific;
  const size_t sign = scientific[0] == '-' ? 1 : 0;
  std::string text = scientific.substr(0, mark);
  text.erase(sign + 1, 1);
  if (exponent < 0) return text.insert(sign, "0.000", static_cast<size_t>(1 - exponent));
  const size_t point = sign + static_cast<size_t>(exponent) + 1;
  text.resize(std::max(text.size(), point + 1), '0');
  return text.insert(point, 1, '.');
}

// Up to 15 digits and a power of ten up to 1e22 are exact doubles, so one operation rounds correctly. This covers
// nearly every weight, and strtod is many times slower in WebAssembly, where it computes in software.
std::optional<double> ParseShortDecimal(std::string_view text) {
  static constexpr std::array kPowers = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                                         1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
  const size_t mark = std::min(text.find('e'), text.size());
  int exponent = mark < text.size() ? ParseDigits<int>(text.substr(mark + 1)).value_or(100) : 0;
  if (exponent < -99 || exponent > 99) return std::nullopt;
  int64_t digits = 0;
  int count = 0;
  bool past_point = false;
  for (const char character : text.substr(0, mark)) {
    if (character == '.' && !past_point) {
      past_point = true;
      continue;
    }
    if (character < '0' || character > '9' || ++count > 15) return std::nullopt;
    digits = digits * 10 + (character - '0');
    if (past_point) --exponent;
  }
  const auto power = static_cast<size_t>(std::abs(exponent));
  if (count == 0 || power >= kPowers.size()) return std::nullopt;
  return exponent < 0 ? static_cast<double>(digits) / kPowers[power] : static_cast<double>(digits) * kPowers[power];
}

std::optional<double> ParseMagnitude(std::string_view text) {
  if (const std::optional<double> number = ParseShortDecimal(text)) return number;
  const std::string lower = Lowercase(text);
  if (lower == "nan") return std::numeric_limits<double>::quiet_NaN();
  if (lower == "inf" || lower == "infinity") return std::numeric_limits<double>::infinity();
  if (lower.find_first_of("0123456789.") != 0 || lower.find('x') != std::string::npos) return std::nullopt;
  char* stop = nullptr;
  const double number = std::strtod(lower.c_str(), &stop);
  if (stop != lower.c_str() + lower.size() || std::isinf(number)) return std::nullopt;
  return number;
}

}  // namespace

std::string FloatText(double number) {
  if (std::isnan(number)) return "nan";
  if (std::isinf(number)) return number < 0 ? "-inf" : "inf";
  return PlainIfShort(ScientificText(number));
}

std::string FloatText(float number) {
  // The short form of the largest float is above it, and Python's protobuf refuses that.
  if (std::abs(number) < std::numeric_limits<float>::max()) {
    std::string text = PlainIfShort(ScientificText(number));
    if (NarrowToFloat(ParseFloatText(text).value_or(0)) == number) return text;
  }
  return FloatText(static_cast<double>(number));
}

std::optional<double> ParseFloatText(std::string_view text) {
  const bool negative = text.starts_with('-');
  const std::optional<double> magnitude = ParseMagnitude(text.substr(negative || text.starts_with('+') ? 1 : 0));
  if (!magnitude) return std::nullopt;
  return negative ? -*magnitude : *magnitude;
}

std::optional<float> NarrowToFloat(double number) {
  constexpr double kLargest = std::numeric_limits<float>::max();
  constexpr double kRoundsToInfinity = 0x1.ffffffp127;
  if (!std::isfinite(number)) return static_cast<float>(number);
  if (std::abs(number) >= kRoundsToInfinity) return std::nullopt;
  return static_cast<float>(std::clamp(number, -kLargest, kLargest));
}

}  // namespace onnxsmith
