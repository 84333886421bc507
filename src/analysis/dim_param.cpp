#include "analysis/dim_param.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <utility>

namespace onnxsmith {
namespace {

// Sums, products, quotients that round down, floor(), min() and max(), as SymPy and our own Dim print them.
class DimParser {
 public:
  explicit DimParser(std::string_view text) : rest_(text) {}

  std::optional<Dim> Parse() {
    const Dim sum = Sum();
    return valid_ && rest_.find_first_not_of(' ') == std::string_view::npos && sum.is_expressible() ? std::optional(sum)
                                                                                                    : std::nullopt;
  }

 private:
  bool Take(std::string_view token) {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    if (!valid_ || !rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  Dim Closed(Dim inner) {
    valid_ = Take(")");
    return inner;
  }

  Dim Sum() {
    Dim sum = Take("-") ? Dim(0) - Term() : Term();
    while (true) {
      const bool adds = Take("+");
      if (!adds && !Take("-")) return sum;
      sum = adds ? sum + Term() : sum - Term();
    }
  }

  Dim Term() {
    Dim product = Operand();
    while (true) {
      const bool multiplies = Take("*");
      if (!multiplies && !Take("//") && !Take("/")) return product;
      // In floor(H/2 + 1/2) the fractions add up before they are rounded, which whole numbers cannot follow.
      product = multiplies ? product * Operand() : FloorDivide(product, Operand());
      if (!multiplies && in_floor_ && !rest_.starts_with(')')) valid_ = false;
    }
  }

  Dim Operand() {
    if (Take("floor(")) {
      const bool outer = std::exchange(in_floor_, true);
      const Dim inner = Term();
      in_floor_ = outer;
      return Closed(inner);
    }
    if (Take("(")) return Closed(Sum());
    const bool least = Take("min(") || Take("Min(");
    if (least || Take("max(") || Take("Max(")) {
      const Dim first = Sum();
      valid_ = Take(",");
      const Dim second = Sum();
      return Closed(least ? Min(first, second) : Max(first, second));
    }
    const auto in_word = [](char letter) {
      return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == '.';
    };
    const std::string_view word(rest_.begin(), std::find_if_not(rest_.begin(), rest_.end(), in_word));
    rest_.remove_prefix(word.size());
    valid_ = valid_ && !word.empty();
    int64_t number = 0;
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
    return error == std::errc() && end == word.data() + word.size() ? Dim(number) : Dim::Symbol(word);
  }

  std::string_view rest_;
  bool valid_ = true;
  bool in_floor_ = false;
};

}  // namespace

Dim ParseDimParam(std::string_view text) {
  // This also bounds the parser's depth.
  constexpr size_t kLongestExpression = 400;
  const auto parsed = text.size() <= kLongestExpression ? DimParser(text).Parse() : std::nullopt;
  return parsed && !parsed->constant() ? *parsed : Dim::Symbol(text);
}

}  // namespace onnxsmith
