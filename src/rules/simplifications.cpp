#include "rules/simplifications.h"

#include <algorithm>

#include "graph/constants.h"
#include "operators/matching.h"
#include "operators/operands.h"
#include "rules/constants.h"

namespace onnxsmith::rules {
namespace {

constexpr uint64_t kMostNormalizedElements = uint64_t{1} << 16;

// Runtimes lack the fused operators for other types.
std::vector<ElementType> CommonFloats() { return {kFloat32, kFloat16}; }

// Finds what the definition of that name spells out.
Rule Recognising(std::string_view definition, int64_t since) {
  const Rule& rule = Definition(definition);
  return {.name = rule.name, .find = rule.put, .put = rule.find, .types = CommonFloats(), .since = since};
}

Rule Neutral(std::string_view name, std::string_view find, std::string_view example = "()") {
  return {.name = name, .find = find, .put = "y = Identity(x)", .examples = {example}};
}

// Runtimes fuse a normalization that is spelled out, but only with its scale and its shift, be they ones and zeros.
bool EndsNoNormalization(Match& match) {
  const auto is_normalized = [](const Value* value) {
    const Node* quotient = MadeBy(value, "Div");
    return quotient != nullptr && MadeBy(quotient->input(1), "Sqrt") != nullptr;
  };
  const Value* x = match.ValueOf("x");
  const Node* scaling = match.root().Is("Add") ? MadeBy(x, "Mul") : nullptr;
  const bool ends_one = scaling != nullptr ? std::ranges::any_of(scaling->inputs(), is_normalized)
                                           : match.root().Is("Mul") && is_normalized(x);
  return !ends_one || std::ranges::any_of(match.root().inputs(), [](const Value* operand) {
    return ConstantOf(operand) && ConstantOf(operand)->rank() != 1;
  });
}

// The bits of magnitude that a type holds exactly; 0 for the types that are left alone.
int ExactBits(ElementType type) {
  const ElementTraits& traits = TraitsOf(type);
  if (type == kBool) return 1;
  if (IsInteger(type) && traits.bits >= 8) return traits.bits - (traits.kind == ElementClass::kSigned ? 1 : 0);
  if (type == kBfloat16) return 8;
  if (type == kFloat16) return 11;
  if (type == kFloat32) return 24;
  return type == kFloat64 ? 53 : 0;
}

bool FirstCastLosesNothing(Match& match) {
  const ElementType narrow = match.TypeOf("x");
  const ElementType wide = match.TypeOf("t");
  if (ExactBits(narrow) == 0 || ExactBits(wide) < ExactBits(narrow) || ExactBits(match.TypeOf("y")) == 0) return false;
  if (IsFloat(narrow)) return IsFloat(wide) && TraitsOf(wide).bits > TraitsOf(narrow).bits;
  return TraitsOf(narrow).kind != ElementClass::kSigned || TraitsOf(wide).kind != ElementClass::kUnsigned;
}

bool HasNarrowIndices(Match& match) { return match.TypeOf("i") == kInt32; }

bool CoversTheLastAxes(Match& match) {
  const auto dims = match.DimsOf("x");
  const auto axes = dims ? Operands(*match.ValueOf("m")->producer()).Axes(dims->size()) : std::nullopt;
  if (!axes || axes->empty() || std::ranges::min(*axes) != dims->size() - axes->size()) return false;
  const auto shape = ConstantsOf(std::span(*dims).last(axes->size()));
  const uint64_t count = shape ? ElementCount(*shape) : 0;
  if (count == 0 || count > kMostNormalizedElements || match.ConstantOf("epsilon")->rank() > dims->size()) return false;
  match.Set(IntAttribute("axis", -std::ssize(*axes)));
  const std::vector<double> ones(static_cast<size_t>(count), 1);
  match.Set(TensorAttribute("ones", Tensor::FromDoubles(match.TypeOf("x"), *shape, ones)));
  return true;
}

// Gives @c the shape of the normalization's own scale, if it differs only by leading ones.
bool FitsTheScale(Match& match) {
  const Tensor constant = *match.ConstantOf("c");
  const Tensor scale = *match.ConstantOf("scale");
  Shape shape = constant.shape();
  if (scale.type() != constant.type() || !BroadcastsInto(shape, *match.ValueOf("x"), match.shapes())) return false;
  while (shape.size() > scale.rank() && shape[0] == 1) shape.erase(shape.begin());
  if (shape != constant.shape()) match.Set(TensorAttribute("c", constant.WithShape(shape)));
  return shape == scale.shape();
}

bool IsBiasOfMatrices(Match& match) {
  const auto is_matrix = [&](std::string_view name) { return match.DimsOf(name).value_or(Dims()).size() == 2; };
  const Node* weight = match.ValueOf("b")->producer();
  // Runtimes look for a MatMul after a quantized weight.
  return is_matrix("a") && is_matrix("b") && (weight == nullptr || weight->op_type() != "DequantizeLinear") &&
         BroadcastsInto(match.ConstantOf("c")->shape(), *match.ValueOf("p"), match.shapes());
}

// From opset 29 a Gemm's first factor has any rank, and transA swaps its last two axes.
bool SwapsTheLastTwoAxes(Match& match) {
  const auto perm = match.Ints("perm");
  const size_t rank = perm                                ? perm->size()
                      : match.root().graph().Opset() < 29 ? 2
                                                          : match.DimsOf("t").value_or(Dims()).size();
  if (rank < 2) return false;
  std::vector<size_t> swap = AllAxes(rank);
  std::swap(swap[rank - 2], swap.back());
  match.Set(IntAttribute("flipped", match.Int("flag") == 0 ? 1 : 0));
  return perm ? std::ranges::equal(*perm, swap, [](int64_t a, size_t b) { return std::cmp_equal(a, b); }) : rank == 2;
}

std::vector<Rule> Identities() {
  return {
      {.name = "plusZero", .find = R"(y = Add(x, "0"))", .put = "y = Identity(x)", .when = EndsNoNormalization},
      Neutral("minusZero", R"(y = Sub(x, "0"))"),
      {.name = "timesOne", .find = R"(y = Mul(x, "1"))", .put = "y = Identity(x)", .when = EndsNoNormalization},
      Neutral("overOne", R"(y = Div(x, "1"))"),
      Neutral("firstPower", R"(y = Pow(x, "1"))"),
      Neutral("andTrue", R"(y = And(x, "1"))", "(bool[8] x)"),
      Neutral("orFalse", R"(y = Or(x, "0"))", "(bool[8] x)"),
      Neutral("xorFalse", R"(y = Xor(x, "0"))", "(bool[8] x)"),
  };
}

std::vector<Rule> Casts() {
  return {
      {.name = "castOfCast",
       .find = "t = Cast<to = @wide>(x)  y = Cast<to = @to>(t)",
       .put = "y = Cast<to = @to>(x)",
       .shared = "t",
       .when = FirstCastLosesNothing,
       .examples = {"<wide = 11, to = 1> ()", "<wide = 7, to = 10> (int8[8] x)"}},
      {.name = "castLikeKnown",
       .ports = "(x, like) => (y)",
       .find = "y = CastLike<saturate = @saturate, round_mode = @round_mode>(x, like)",
       .put = "y = Cast<to = @to, saturate = @saturate, round_mode = @round_mode>(x)",
       .when =
           [](Match& match) {
             match.Set(IntAttribute("to", match.TypeOf("like")));
             return match.TypeOf("like") != kUndefined;
           },
       .examples = {"(int32[2] like)"}},
      {.name = "gatherByInt32",
       .ports = "(x, i) => (y)",
       .find = "w = Cast<to = 7>(i)  y = Gather<axis = @axis>(x, w)",
       .put = "y = Gather<axis = @axis>(x, i)",
       .shared = "w",
       .when = HasNarrowIndices,
       .examples = {"<axis = 1> (int32[2] i = {2, 0})"}},
      {.name = "gatherElementsByInt32",
       .ports = "(x, i) => (y)",
       .find = "w = Cast<to = 7>(i)  y = GatherElements<axis = @axis>(x, w)",
       .put = "y = GatherElements<axis = @axis>(x, i)",
       .shared = "w",
       .when = HasNarrowIndices,
       .examples = {"(float[4] x, int32[2] i = {-1, 1})"}},
      {.name = "scatterByInt32",
       .ports = "(x, i, u) => (y)",
       .find = "w = Cast<to = 7>(i)  y = ScatterElements<axis = @axis, reduction = @reduction>(x, w, u)",
       .put = "y = ScatterElements<axis = @axis, reduction = @reduction>(x, i, u)",
       .shared = "w",
       .when = HasNarrowIndices,
       .examples = {"(float[4] x, int32[2] i = {-1, 1}, float[2] u)"}},
  };
}

std::vector<Rule> Activations() {
  return {
      Recognising("gelu", 20),
      Recognising("geluTanh", 20),
      {.name = "geluTanhFactored",
       .find = R"(k = Mul(x, "0.044715")  q = Mul(k, x)  s = Add(q, "1")  r = Mul(x, "0.7978845608028654")
                  u = Mul(r, s)  t = Tanh(u)  a = Add(t, "1")  h = Mul(x, "0.5")  y = Mul(h, a))",
       .put = R"(y = Gelu<approximate = "tanh">(x))",
       .types = CommonFloats(),
       .since = 20},
      Recognising("hardSwish", 14),
      {.name = "hardSigmoid",
       .find = R"(a = Add(x, "3")  c = Clip(a, "0", "6")  y = Div(c, "6"))",
       .put = "y = HardSigmoid<alpha = 0.16666667, beta = 0.5>(x)",
       .types = CommonFloats()},
      {.name = "hardSigmoidGate",
       .find = R"(a = Add(x, "3")  c = Clip(a, "0", "6")  m = Mul(x, c)  y = Div(m, "6"))",
       .put = Definition("hardSwish").put,
       .types = CommonFloats()},
  };
}

std::vector<Rule> LayerNorms() {
  return {
      {.name = "normalization",
       .find = R"(m = ReduceMean<axes = @axes>(x)  d = Sub(x, m)  p = Pow(d, "2")  v = ReduceMean<axes = @axes>(p)
                  a = Add(v, "@epsilon")  r = Sqrt(a)  y = Div(d, r))",
       .put = R"(y = LayerNormalization<axis = @axis, epsilon = @epsilon>(x, "@ones"))",
       .types = CommonFloats(),
       .since = 17,
       .shared = "m d p",
       .when = CoversTheLastAxes,
       .examples = {"<axes = [-1], epsilon = 0.01> ()", "<axes = [2, 1], epsilon = 0.5> ()"}},
      // As TensorFlow spells it.
      {.name = "normalizationByMoments",
       .find = R"(m = ReduceMean<axes = @axes>(x)  d = Sub(x, m)  p = Pow(d, "2")  v = ReduceMean<axes = @axes>(p)
                  a = Add(v, "@epsilon")  r = Sqrt(a)  f = Div("@scale", r)  s = Mul(x, f)  t = Mul(m, f)
                  u = Sub("@shift", t)  y = Add(s, u))",
       .put = R"(n = LayerNormalization<axis = @axis, epsilon = @epsilon>(x, "@ones")  s = Mul(n, "@scale")
                 y = Add(s, "@shift"))",
       .types = CommonFloats(),
       .since = 17,
       .when = CoversTheLastAxes,
       .examples = {"<axes = [-1], epsilon = 0.01> (float[4] scale = {2, 1, 0, 1}, float[4] shift = {1, -2, 3, 4})"}},
      {.name = "scaledNormalization",
       .find = R"(n = LayerNormalization<axis = @axis, epsilon = @epsilon>(x, "@scale")  y = Mul(n, "@c"))",
       .put = R"(y = LayerNormalization<axis = @axis, epsilon = @epsilon>(x, "@c"))",
       .since = 17,
       .when = [](Match& match) { return FitsTheScale(match) && UniformNumberOf(*match.ConstantOf("scale")) == 1; },
       .examples = {"(float[4] scale = {1, 1, 1, 1}, float[1,4] c = {1, -2, 3, 4})"}},
      {.name = "shiftedNormalization",
       .find = R"(n = LayerNormalization<axis = @axis, epsilon = @epsilon>(x, "@scale")  y = Add(n, "@c"))",
       .put = R"(y = LayerNormalization<axis = @axis, epsilon = @epsilon>(x, "@scale", "@c"))",
       .since = 17,
       .when = FitsTheScale,
       .examples = {"<epsilon = 0.25> (float[4] scale = {2, 1, 0, 1}, float[4] c = {1, -2, 3, 4})"}},
  };
}

std::vector<Rule> Gemms() {
  return {
      {.name = "biasedProduct",
       .ports = "(a, b) => (y)",
       .find = R"(p = MatMul(a, b)  y = Add(p, "@c"))",
       .put = R"(y = Gemm(a, b, "@c"))",
       .types = {kFloat32, kFloat16, kFloat64, kBfloat16},
       .when = IsBiasOfMatrices,
       .examples = {"(float[2,3] a, float[3,2] b, float[2] c = {1, 2})"}},
      {.name = "transposedLeftFactor",
       .ports = "(a, b, c) => (y)",
       .find = R"(t = Transpose<perm = @perm>(a)
                  y = Gemm<alpha = @alpha, beta = @beta, transA = @flag, transB = @other>(t, b, c))",
       .put = "y = Gemm<alpha = @alpha, beta = @beta, transA = @flipped, transB = @other>(a, b, c)",
       .optional = "c",
       .shared = "t",
       .when = SwapsTheLastTwoAxes,
       .examples = {"<alpha = 2.0> (float[3,2] a, float[3,4] b, float[4] c)"}},
      {.name = "transposedRightFactor",
       .ports = "(a, b, c) => (y)",
       .find = R"(t = Transpose<perm = @perm>(b)
                  y = Gemm<alpha = @alpha, beta = @beta, transA = @other, transB = @flag>(a, t, c))",
       .put = "y = Gemm<alpha = @alpha, beta = @beta, transA = @other, transB = @flipped>(a, b, c)",
       .optional = "c",
       .shared = "t",
       .when = SwapsTheLastTwoAxes,
       .examples = {"<perm = [1, 0], flag = 1> (float[2,3] a, float[3,4] b, float[4] c)"}},
  };
}

}  // namespace

const std::vector<RuleSet>& Simplifications() {
  static const std::vector<RuleSet> sets = {
      {"identities", Identities()},
      {"casts", Casts()},
      {"activations", Activations()},
      {"layerNorm", LayerNorms()},
      {"gemm", Gemms()},
      {"arithmetic",
       {{.name = "negatedWhere",
         .ports = "(a, b, c) => (y)",
         .find = "n = Not(c)  y = Where(n, a, b)",
         .put = "y = Where(c, b, a)",
         .shared = "n",
         .examples = {"(bool[3,4] c)"}}}},
  };
  return sets;
}

}  // namespace onnxsmith::rules
