// Matrix products, Einsum and diagonals.
#include <string>
#include <utility>

#include "tensorflow/mapping.h"

namespace onnxsmith::tensorflow {
namespace {

Value* Factor(Builder& b, const Operand& x, bool transposed) {
  if (!transposed) return Arrange(b, x);
  Order order = Sequence(0, RankOf(b, x));
  if (order.size() < 2) Refuse(Code::kShapeMismatch, "Its input is not a matrix.");
  std::swap(order[order.size() - 2], order.back());
  return Arrange(b, x, order);
}

Operand MapMatMul(Builder& b, Site& node) {
  const bool batched = node.def.op() != "MatMul";
  const auto factor = [&](size_t index, std::string_view flag) {
    Value* value = Factor(b, node.input(index), BoolAttr(node.def, flag));
    return b.Cast(value, TypeAttr(node.def, "Tout", b.TypeOf(value)));
  };
  return b.Op("MatMul", {factor(0, batched ? "adj_x" : "transpose_a"), factor(1, batched ? "adj_y" : "transpose_b")});
}

// Not every runtime takes capitals, so each becomes a small letter that the equation does not use.
std::string WithSmallLabels(std::string equation) {
  char spare = 'a';
  for (char capital = 'A'; capital <= 'Z'; ++capital) {
    if (equation.find(capital) == std::string::npos) continue;
    while (spare <= 'z' && equation.find(spare) != std::string::npos) ++spare;
    if (spare > 'z') Refuse(Code::kUnsupported, "Its equation has more than 26 labels.");
    for (char& label : equation) label = label == capital ? spare : label;
  }
  return equation;
}

Operand MapEinsum(Builder& b, Site& node) {
  Values inputs = {node.Plain(0)};
  for (size_t i = 1; i < node.inputs.size(); ++i) inputs.push_back(node.Plain(i));
  const std::string equation = WithSmallLabels(Attr(node.def, "equation").s());
  return b.Op("Einsum", inputs, {{"equation", equation.c_str()}}, 1)[0];
}

// Zeroes what lies more than that many diagonals away. A negative count keeps the whole triangle.
Value* KeepBand(Builder& b, Value* x, int64_t below, int64_t above) {
  const auto diagonal = [&](int64_t offset) { return b.Reshape(b.Single(offset), {}); };
  if (below >= 0) x = b.Op("Trilu", {x, diagonal(-below)}, {{"upper", 1}});
  if (above >= 0) x = b.Op("Trilu", {x, diagonal(above)}, {{"upper", 0}});
  return x;
}

Operand MapBandPart(Builder& b, Site& node) {
  return KeepBand(b, node.Plain(0), b.RequireInt(node.Plain(1), "lower band"),
                  b.RequireInt(node.Plain(2), "upper band"));
}

Operand MapDiagonalMatrix(Builder& b, Site& node) {
  // The later versions take an offset, numbers of rows and columns, and a filling.
  for (size_t i = 1; i < node.inputs.size(); ++i) {
    if (b.Require(node.Plain(i), "form").Doubles() != std::vector<double>{i == 2 || i == 3 ? -1.0 : 0.0}) {
      Refuse(Code::kUnsupported, "Only the main diagonal of a square matrix of zeros is supported.");
    }
  }
  return KeepBand(b, b.Op("Expand", {Unsqueeze(b, node.Plain(0), -1).value, SizeOf(b, node.input(0), -1)}), 0, 0);
}

constexpr Mapping kProducts[] = {
    {"BatchMatMul BatchMatMulV2 BatchMatMulV3 MatMul", MapMatMul},
    {"Einsum", MapEinsum},
    {"MatrixBandPart", MapBandPart},
    {"MatrixDiag MatrixDiagV2 MatrixDiagV3", MapDiagonalMatrix},
};

}  // namespace

std::span<const Mapping> ProductMappings() { return kProducts; }

}  // namespace onnxsmith::tensorflow
