#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace onnxsmith {

// A size as an expression in symbols: 3, N, 4*N, past+seq. Equal expressions compare equal; sizes that compare unequal
// may still agree at run time, unless both are constant.
class Dim {
 public:
  Dim(int64_t size = 0);  // NOLINT(google-explicit-constructor): sizes and expressions mix freely.
  static Dim Symbol(std::string_view name);
  // A symbol that is never 0. It differs from the plain symbol of that name.
  static Dim PositiveSymbol(std::string_view name);
  // A size of which nothing is known, equal only to its own copies.
  static Dim Unknown();
  // The same for an element of a tensor, which may be negative.
  static Dim UnknownNumber();

  std::optional<int64_t> constant() const;
  // False if it involves an Unknown().
  bool is_expressible() const;
  // "3", "4*N", or "?" if it is not expressible.
  std::string ToString() const;

  // The name, if it is one symbol and nothing more.
  std::optional<std::string> symbol() const;
  // Each once, in order of appearance.
  std::vector<std::string> Symbols() const;
  // Whether it is at least 0 whatever the symbols are. False means only that this could not be shown.
  bool IsNonNegative() const;
  // Whether it has the form of a size. H-2 has, though it is negative where H is small.
  bool HasFormOfSize() const;
  // Whether it has that form and is not negative: plainly, or by a bound from AtLeast. So H-2 passes if it is the
  // height after a convolution, and not if a node subtracted 2 from H.
  bool LooksLikeSize() const;
  // An equal Dim that remembers this lower bound, 0 or 1. Of all arithmetic, only adding a constant keeps the bound.
  Dim AtLeast(int64_t least) const;
  Dim Substitute(const std::function<std::optional<Dim>(const std::string& symbol)>& replacement) const;

  // It is the sum of the products of these lists. Each item is a number or a single factor.
  std::vector<std::vector<Dim>> Terms() const;
  // Such a factor: a symbol, or "floor" (of a quotient) or "min" with two operands. It must be expressible.
  struct Factor {
    std::string name;
    std::vector<Dim> operands;
  };
  Factor AsFactor() const;

  size_t Hash() const;
  bool operator==(const Dim& other) const;
  friend Dim operator+(const Dim& left, const Dim& right);
  friend Dim operator-(const Dim& left, const Dim& right);
  friend Dim operator*(const Dim& left, const Dim& right);
  friend Dim FloorDivide(const Dim& left, const Dim& right);
  // Nothing unless `right` divides `left` whatever the symbols are.
  friend std::optional<Dim> DivideExactly(const Dim& left, const Dim& right);
  friend Dim Min(const Dim& left, const Dim& right);
  // The size that two axes broadcast to, given that they can.
  friend Dim Broadcast(const Dim& left, const Dim& right);

 private:
  struct Expression;
  friend struct DimAlgebra;

  int64_t constant_ = 0;
  std::shared_ptr<const Expression> expression_;
};

using Dims = std::vector<Dim>;

Dim FloorDivide(const Dim& left, const Dim& right);
std::optional<Dim> DivideExactly(const Dim& left, const Dim& right);
Dim Min(const Dim& left, const Dim& right);
Dim Broadcast(const Dim& left, const Dim& right);
Dim Max(const Dim& left, const Dim& right);
Dim CeilDivide(const Dim& left, const Dim& right);
Dim Product(std::span<const Dim> dims);

// Counted from the front; nothing if it is out of range.
std::optional<size_t> AxisWithin(int64_t axis, size_t rank);
// A negative axis counts from the end. Nothing if the rank is unknown or lacks that axis.
std::optional<Dim> DimAt(const std::optional<Dims>& dims, int64_t axis);
// Nothing unless every one is constant.
std::optional<std::vector<int64_t>> ConstantsOf(std::span<const Dim> dims);
// "[N,3,?]".
std::string DimsText(std::span<const Dim> dims);

}  // namespace onnxsmith
