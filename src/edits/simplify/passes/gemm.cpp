// Before, and after:
//   Gemm, then BatchNormalization or arithmetic for each column         Gemm
//   MatMul with a constant matrix, then a scaling of each column        MatMul
//   Reshape to a matrix, a product, and a Reshape back                  MatMul, and Add for a bias
#include "edits/simplify/affine.h"
#include "edits/simplify/pass.h"

namespace onnxsmith::simplify {
namespace {

bool FuseAffineAfterProduct(Node& node, Rewriter& rewriter) {
  Node* product = PrivateProducerOf(AffineInput(node));
  if (product == nullptr || !IsOneOf(*product, "Gemm MatMul")) return false;
  const auto weight = DenseConstant(product->input(1));
  // From opset 29, a Gemm's data may have any rank too.
  const bool gives_matrix = IsA(*product, "Gemm") && node.graph().Opset() < 29;
  const size_t rank = gives_matrix ? 2 : rewriter.RankOf(product->output()).value_or(0);
  if (!weight || weight->rank() != 2 || rank == 0) return false;
  const bool transposed = product->Int("transB", 0) != 0;
  const int64_t columns = weight->shape()[transposed ? 0 : 1];
  const auto affine = AffineOf(node, rank, rank - 1, columns);
  auto bias = PerChannel(product->input(2), columns);
  const bool becomes_gemm = affine && IsA(*product, "MatMul") && affine->shifts();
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

// Whether the node is data times a matrix, plus at most one number for each column.
bool IsPlainProduct(const Node& node, Rewriter& rewriter) {
  if (!IsOneOf(node, "MatMul Gemm") || rewriter.RankOf(node.input(1)) != 2) return false;
  if (node.Int("transA", 0) != 0 || node.Int("transB", 0) != 0 || node.Float("alpha", 1) != 1) return false;
  return node.input(2) == nullptr || (node.Float("beta", 1) == 1 && rewriter.RankOf(node.input(2)).value_or(2) <= 1);
}

bool MultiplyWithoutFlattening(Node& node, Rewriter& rewriter) {
  const Node* product = PrivateProducerOf(node.input(0));
  const Node* flatten = product != nullptr ? ProducerOf(product->input(0)) : nullptr;
  if (flatten == nullptr || !HasTrait(*flatten, trait::kReshapes) || !IsPlainProduct(*product, rewriter)) return false;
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
              {{"BatchNormalization", "Add", "Sub", "Mul", "Div"}, FuseAffineAfterProduct},
              {{"Reshape"}, MultiplyWithoutFlattening},
          }};
}

}  // namespace onnxsmith::simplify
