#include "tensor/dim.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "edits/shapes/symbols.h"

namespace onnxsmith {
namespace {

TEST(Dim, EqualExpressionsCompareEqual) {
  const Dim a = Dim::Symbol("a");
  const Dim b = Dim::Symbol("b");
  EXPECT_EQ((a + b) * (a - b), a * a - b * b);
  EXPECT_EQ(DivideExactly((a + 1) * (b + 2), b + 2), a + 1);
  EXPECT_EQ(DivideExactly(a + 1, 2), std::nullopt);
  EXPECT_EQ(FloorDivide(FloorDivide(a, 2), 4), FloorDivide(a, 8));
  EXPECT_EQ(Min(a, a + b), a);
  EXPECT_NE(Dim::Unknown(), Dim::Unknown());
  EXPECT_FALSE((Dim(INT64_MAX) + 1).is_expressible());
}

TEST(Dim, TextThatIsNoExpressionIsOneSymbol) {
  for (const char* text : {"floor(H/2 + 1/2)", "batch size", "a+", "x:0_dim"})
    EXPECT_EQ(ParseDimParam(text), Dim::Symbol(text));
}

TEST(Dim, RandomExpressionsKeepTheirValueAndReadBack) {
  std::mt19937 random(5);  // NOLINT(bugprone-random-generator-seed): the test must repeat.
  for (int round = 0; round < 500; ++round) {
    const auto x = static_cast<int64_t>(random() % 40);
    const auto y = static_cast<int64_t>(random() % 40);
    std::vector<std::pair<Dim, int64_t>> made = {{Dim::Symbol("x"), x}, {Dim::Symbol("y"), y}, {3, 3}};
    for (int step = 0; step < 4; ++step) {
      const auto [left, a] = made[random() % made.size()];
      const auto [right, b] = made[random() % made.size()];
      const auto divisor = static_cast<int64_t>(random() % 5) + 1;
      const std::pair<Dim, int64_t> results[] = {{left + right, a + b},
                                                 {left * right, a * b},
                                                 {Max(left - right, 0), std::max<int64_t>(a - b, 0)},
                                                 {Min(left, right), std::min(a, b)},
                                                 {CeilDivide(left, divisor), (a + divisor - 1) / divisor}};
      made.push_back(results[random() % std::size(results)]);
    }
    const auto& [dim, value] = made.back();
    const auto values = [&](const std::string& name) { return Dim(name == "x" ? x : y); };
    ASSERT_EQ(dim.Substitute(values), Dim(value)) << dim.ToString();
    if (!dim.constant()) ASSERT_EQ(ParseDimParam(dim.ToString()).Substitute(values), Dim(value)) << dim.ToString();
  }
}

}  // namespace
}  // namespace onnxsmith
