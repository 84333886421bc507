// Before, and after:
//   MatMul of matrices, then Add of a constant                          Gemm
//   Gemm, then BatchNormalization or arithmetic for each column         Gemm
//   MatMul with a constant matrix, then a scaling of each column        MatMul
//   Transpose, then Gemm                                                Gemm with transA or transB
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

}  // namespace

Pass GemmPass() {
  return {"gemm",
          {
              {{"Add"}, FuseMatMulAndAdd},
              {{"BatchNormalization", "Add", "Sub", "Mul", "Div"}, FuseAffineAfterProduct},
              {{"Gemm"}, FuseTransposeBeforeGemm},
          }};
}

}  // namespace onnxsmith::simplify
