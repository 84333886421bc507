// Before, and after:
//   MatMul of matrices, then Add of a constant                          Gemm
//   Gemm, then BatchNormalization or arithmetic for each column         Gemm
//   MatMul with a constant matrix, then a scaling of each column        MatMul
//   Transpose, then Gemm                                                Gemm with transA or transB
//   Reshape to a matrix, a product, and a Reshape back                  MatMul, and Add for a bias
// A MatMul of higher rank keeps its Add: a Gemm would need two Reshapes.
#include "edits/simplify/affine.h"
#include "edits/simplify/pass.h"

namespace onnxsmith::simplify {
namespace {

bool FuseMatMulAndAdd(Node& node, Rewriter& rewriter) {
  const auto bias = SplitOffConstant(node);
  const Node* product = bias ? PrivateProducerOf(bias->data, "MatMul") : nullptr;
  if (!bias || product == nullptr || !IsFloat(bias->constant.type())) return false;
  // Runtimes look for a MatMul after a quantized weight.
  if (ProducerOf(product->input(1), "DequantizeLinear") != nullptr) return false;
  if (rewriter.RankOf(product->input(0)) != 2 || rewriter.RankOf(product->input(1)) != 2 ||
      !rewriter.BroadcastsInto(bias->constant.shape(), bias->data)) {
    return false;
  }
  rewriter.Rewrite(node, "Gemm", {product->input(0), product->input(1), node.input(bias->index)});
  return true;
}

bool FuseAffineAfterProduct(Node& node, Rewriter& rewriter) {
  Node* product = PrivateProducerOf(AffineInput(node));
  if (product == nullptr || !IsAnyOf(*product, {"Gemm", "MatMul"})) return false;
  const auto weight = DenseConstant(product->input(1));
  const size_t rank = product->Is("Gemm") ? 2 : rewriter.RankOf(product->output()).value_or(0);
  if (!weight || weight->rank() != 2 || rank == 0) return false;
  const bool transposed = product->Int("transB", 0) != 0;
  const int64_t columns = weight->shape()[transposed ? 0 : 1];
  const auto affine = AffineOf(node, rank, rank - 1, columns);
  auto bias = PerChannel(product->input(2), columns);
  const bool becomes_gemm = affine && product->Is("MatMul") && affine->shifts();
  if (!affine || !bias || (becomes_gemm && rank != 2)) return false;
  for (double& number : *bias) number *= product->Float("beta", 1);
  const auto row = static_cast<uint64_t>(weight->shape()[1]);
  const auto column_of = [=](uint64_t i) { return transposed ? i / row : i % row; };
  if (!ApplyAffine(*product, *affine, *bias, column_of, rewriter)) return false;
  if (becomes_gemm) product->SetOpType("Gemm");
  if (product->attribute("beta") != nullptr) product->RemoveAttribute("beta");
  rewriter.Absorb(*product, node);
  return true;
}

bool FuseTransposeBeforeGemm(Node& node, Rewriter& rewriter) {
  for (const size_t index : {size_t{0}, size_t{1}}) {
    const Node* transpose = ProducerOf(node.input(index), "Transpose");
    if (transpose == nullptr || transpose->Ints("perm").value_or(Ints{1, 0}) != Ints{1, 0}) continue;
    const char* flag = index == 0 ? "transA" : "transB";
    node.SetAttribute(IntAttribute(flag, node.Int(flag, 0) == 0 ? 1 : 0));
    rewriter.SetInput(node, index, *transpose->input(0));
    return true;
  }
  return false;
}

// Whether the node is data times a matrix, plus at most one number for each column.
bool IsPlainProduct(const Node& node, Rewriter& rewriter) {
  if (!IsAnyOf(node, {"MatMul", "Gemm"}) || rewriter.RankOf(node.input(1)) != 2) return false;
  if (node.Int("transA", 0) != 0 || node.Int("transB", 0) != 0 || node.Float("alpha", 1) != 1) return false;
  return node.input(2) == nullptr || (node.Float("beta", 1) == 1 && rewriter.RankOf(node.input(2)).value_or(2) <= 1);
}

bool MultiplyWithoutFlattening(Node& node, Rewriter& rewriter) {
  const Node* product = PrivateProducerOf(node.input(0));
  const Node* flatten = product != nullptr ? ProducerOf(product->input(0)) : nullptr;
  if (flatten == nullptr || !IsAnyOf(*flatten, {"Reshape", "Flatten"}) || !IsPlainProduct(*product, rewriter))
    return false;
  auto dims = rewriter.DimsOf(flatten->input(0));
  const auto matrix = rewriter.DimsOf(product->input(1));
  if (!dims || dims->size() < 2 || !matrix || dims->back() != matrix->front()) return false;
  dims->back() = matrix->back();
  if (dims != rewriter.DimsOf(node.output())) return false;
  const std::vector<Value*> factors = {flatten->input(0), product->input(1)};
  if (Value* bias = product->input(2)) {
    Node& matmul = node.graph().AddNode({.op_type = "MatMul", .inputs = factors, .name = product->name()}, &node);
    rewriter.Rewrite(node, "Add", {matmul.output(), bias});
  } else {
    rewriter.Rewrite(node, "MatMul", factors);
  }
  return true;
}

}  // namespace

Pass GemmPass() {
  return {"gemm",
          {
              {{"Add"}, FuseMatMulAndAdd},
              {{"BatchNormalization", "Add", "Sub", "Mul", "Div"}, FuseAffineAfterProduct},
              {{"Gemm"}, FuseTransposeBeforeGemm},
              {{"Reshape"}, MultiplyWithoutFlattening},
          }};
}

}  // namespace onnxsmith::simplify
