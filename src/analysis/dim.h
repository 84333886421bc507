#pragma once

#include <cstdint>
#include <memory>
#include <optional>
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
  // A size of which nothing is known, equal only to its own copies.
  static Dim Unknown();

  std::optional<int64_t> constant() const;
  // False if it involves an Unknown().
  bool is_expressible() const;
  // "3", "4*N", or "?" if it is not expressible.
  std::string ToString() const;

  bool operator==(const Dim& other) const;
  friend Dim operator+(const Dim& left, const Dim& right);
  friend Dim operator-(const Dim& left, const Dim& right);
  friend Dim operator*(const Dim& left, const Dim& right);

 private:
  struct Expression;

  int64_t constant_ = 0;
  std::shared_ptr<const Expression> expression_;
};

using Dims = std::vector<Dim>;

}  // namespace onnxsmith
