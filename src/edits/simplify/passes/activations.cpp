// Before: an activation spelled out, with its factors in any order. After: the operator, where the opset has it.
//   0.5 x (1 + erf(x / sqrt 2))                              Gelu, from opset 20
//   0.5 x (1 + tanh(sqrt(2 / pi) (x + 0.044715 x^3)))        Gelu with approximate = "tanh"
//   clip(x + 3, 0, 6) / 6                                    HardSigmoid
//   x times that                                             HardSwish, from opset 14
#include <algorithm>
#include <cmath>
#include <numbers>

#include "edits/simplify/pass.h"

namespace onnxsmith::simplify {
namespace {

constexpr size_t kMostFactors = 8;

struct Product {
  double coefficient = 1;
  std::vector<Value*> factors;
};

class ActivationMatcher {
 public:
  ActivationMatcher(Rewriter& rewriter, ElementType type)
      : rewriter_(&rewriter), tolerance_(type == kFloat16 ? 1e-3 : 2e-5) {}

  bool Near(std::optional<double> number, double expected) const {
    return number && std::abs(*number - expected) <= tolerance_ * std::abs(expected);
  }

  // What `node` multiplies, looking through the products that only it reads.
  Product ProductAt(const Node& node) const {
    Product product;
    size_t budget = kMostFactors;
    if (!Expand(node, product, budget)) product.factors = {node.output()};
    return product;
  }

  // For Add(number, y), gives y.
  Value* AddedTo(const Value* value, double number) const {
    const Node* add = PrivateProducerOf(value, "Add");
    const auto operand = add != nullptr ? SplitOffConstant(*add) : std::nullopt;
    return operand && Near(ScalarOf(*add, *operand), number) ? operand->data : nullptr;
  }

  bool IsErfGate(const Value* gate, Value* x) const {
    const Node* erf = PrivateProducerOf(AddedTo(gate, 1), "Erf");
    return erf != nullptr && IsProduct(erf->input(0), 1 / std::numbers::sqrt2, {x});
  }

  bool IsTanhGate(const Value* gate, Value* x) const {
    const Node* tanh = PrivateProducerOf(AddedTo(gate, 1), "Tanh");
    const Node* scaled = tanh != nullptr ? PrivateProducerOf(tanh->input(0)) : nullptr;
    if (scaled == nullptr) return false;
    const Product inner = ProductAt(*scaled);
    if (inner.factors.size() != 1 || !Near(inner.coefficient, std::sqrt(2 / std::numbers::pi))) return false;
    const Node* sum = PrivateProducerOf(inner.factors[0], "Add");
    if (sum == nullptr || (sum->input(0) != x && sum->input(1) != x)) return false;
    return IsProduct(sum->input(sum->input(0) == x ? 1 : 0), 0.044715, {x, x, x});
  }

  // For Clip(x + 3, 0, 6), gives x.
  Value* ClippedRamp(const Value* gate) const {
    const Node* clip = PrivateProducerOf(gate, "Clip");
    if (clip == nullptr) return nullptr;
    const auto bound = [&](size_t index, std::string_view name) -> std::optional<double> {
      return clip->input(index) != nullptr ? UniformNumber(clip->input(index)) : clip->Float(name, -1);
    };
    return bound(1, "min") == 0 && bound(2, "max") == 6 ? AddedTo(clip->input(0), 3) : nullptr;
  }

  bool IsHardSigmoidGate(const Value* gate, const Value* x) const {
    const Node* node = PrivateProducerOf(gate, "HardSigmoid");
    return node != nullptr && node->input(0) == x && Near(node->Float("alpha", 0.2F), 1.0 / 6) &&
           node->Float("beta", 0.5F) == 0.5F;
  }

 private:
  std::optional<double> ScalarOf(const Node& node, const ConstantOperand& operand) const {
    if (operand.constant.element_count() != 1 || !rewriter_->BroadcastsInto(operand.constant.shape(), operand.data)) {
      return std::nullopt;
    }
    return UniformNumber(node.input(operand.index));
  }

  bool IsProduct(const Value* value, double coefficient, const std::vector<Value*>& factors) const {
    const Node* node = PrivateProducerOf(value);
    if (node == nullptr) return false;
    const Product product = ProductAt(*node);
    return product.factors == factors && Near(product.coefficient, coefficient);
  }

  void AddFactor(Value* value, Product& product, size_t& budget) const {
    const Node* node = PrivateProducerOf(value);
    if (node == nullptr || !Expand(*node, product, budget)) product.factors.push_back(value);
  }

  bool Expand(const Node& node, Product& product, size_t& budget) const {
    if (budget == 0 || node.input(1) == nullptr || !IsAnyOf(node, {"Mul", "Div", "Pow"})) return false;
    --budget;
    const auto operand = SplitOffConstant(node);
    const auto scalar = operand ? ScalarOf(node, *operand) : std::nullopt;
    if (!operand || !scalar) {
      if (!node.Is("Mul")) return false;
      AddFactor(node.input(0), product, budget);
      AddFactor(node.input(1), product, budget);
    } else if (node.Is("Pow")) {
      if (operand->index != 1 || *scalar != 3) return false;
      product.factors.insert(product.factors.end(), 3, operand->data);
    } else {
      if (node.Is("Div") && operand->index != 1) return false;
      product.coefficient *= node.Is("Div") ? 1 / *scalar : *scalar;
      AddFactor(operand->data, product, budget);
    }
    return true;
  }

  Rewriter* rewriter_;
  double tolerance_;
};

std::vector<Attribute> HardSigmoidAttributes() {
  return {FloatAttribute("alpha", 1.0F / 6), FloatAttribute("beta", 0.5F)};
}

bool FuseGatedInput(Node& node, double coefficient, Value* x, const Value* gate, const ActivationMatcher& match,
                    Rewriter& rewriter) {
  const int64_t opset = node.graph().Opset();
  const bool may_be_gelu = opset >= 20 && match.Near(coefficient, 0.5);
  const bool is_ramp = match.Near(coefficient, 1.0 / 6) && match.ClippedRamp(gate) == x;
  if (may_be_gelu && match.IsErfGate(gate, x)) {
    rewriter.Rewrite(node, "Gelu", {x});
  } else if (may_be_gelu && match.IsTanhGate(gate, x)) {
    rewriter.Rewrite(node, "Gelu", {x}, {StringAttribute("approximate", "tanh")});
  } else if (opset >= 14 && (is_ramp || (coefficient == 1 && match.IsHardSigmoidGate(gate, x)))) {
    rewriter.Rewrite(node, "HardSwish", {x});
  } else if (is_ramp) {
    Node& sigmoid = node.graph().AddNode({"HardSigmoid", {x}, HardSigmoidAttributes()}, &node);
    rewriter.Rewrite(node, "Mul", {x, sigmoid.output()});
  } else {
    return false;
  }
  return true;
}

bool FuseActivation(Node& node, Rewriter& rewriter) {
  const ElementType type = rewriter.TypeOf(node.output());
  // Runtimes lack these operators for other types.
  if (type != kFloat32 && type != kFloat16) return false;
  const ActivationMatcher match(rewriter, type);
  const auto [coefficient, factors] = match.ProductAt(node);
  if (factors.size() == 2) {
    return FuseGatedInput(node, coefficient, factors[0], factors[1], match, rewriter) ||
           FuseGatedInput(node, coefficient, factors[1], factors[0], match, rewriter);
  }
  Value* x = factors.size() == 1 && match.Near(coefficient, 1.0 / 6) ? match.ClippedRamp(factors[0]) : nullptr;
  if (x != nullptr) rewriter.Rewrite(node, "HardSigmoid", {x}, HardSigmoidAttributes());
  return x != nullptr;
}

}  // namespace

Pass ActivationsPass() { return {"activations", {{{"Mul", "Div"}, FuseActivation}}}; }

}  // namespace onnxsmith::simplify
