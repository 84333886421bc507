#include "rules/lowerings.h"

#include <algorithm>
#include <cmath>
#include <deque>

#include "operators/views.h"
#include "support/text.h"

namespace onnxsmith::rules {
namespace {

using Ints = std::vector<int64_t>;

constexpr uint64_t kMostOnes = uint64_t{1} << 16;
constexpr std::string_view kBinary = "(x, b) => (y)";
constexpr std::string_view kReduction = "(x, axes) => (y)";

std::vector<ElementType> Floats() { return {kFloat32, kFloat16, kFloat64, kBfloat16}; }
std::vector<ElementType> Signed() { return {kFloat32, kFloat16, kFloat64, kBfloat16, kInt32, kInt64}; }

// Sets @wide to a type of at least 32 bits, for sums.
bool ComputesWide(Match& match) {
  match.Set(IntAttribute("wide", match.TypeOf("x") == kFloat64 ? kFloat64 : kFloat32));
  return IsFloat(match.TypeOf("x"));
}

// Sets @axes to those along which the node mixes elements.
bool MixesKnownAxes(Match& match) {
  const auto dims = match.DimsOf("x");
  if (!dims && match.root().graph().Opset() >= 13) {
    match.Set(IntsAttribute("axes", Ints{match.Int("axis").value_or(-1)}));
    return true;
  }
  const auto axes = dims ? MixedAxesOf(Operands(match.root()), dims->size()) : std::nullopt;
  if (axes) match.Set(IntsAttribute("axes", Ints(axes->begin(), axes->end())));
  return axes.has_value();
}

// Sets @axes to those after the channels.
bool HasSpatialAxes(Match& match) {
  const std::vector<size_t> axes = AllAxes(match.DimsOf("x").value_or(Dims()).size());
  if (axes.size() > 2) match.Set(IntsAttribute("axes", Ints(axes.begin() + 2, axes.end())));
  return axes.size() > 2;
}

// Sets @column to a shape that lines a list of channels up with the input's.
bool HasChannels(Match& match) {
  const size_t rank = match.DimsOf("x").value_or(Dims()).size();
  if (rank < 2) return false;
  Ints column(rank - 1, 1);
  column[0] = -1;
  match.Set(IntsAttribute("column", column));
  return ComputesWide(match);
}

// For ONNX Runtime's operators, whose defaults no schema gives.
bool NormalizesTheLastAxis(Match& match) {
  if (!match.Number("epsilon")) match.Set(FloatAttribute("epsilon", 1e-12F));
  const auto dims = match.DimsOf("x");
  match.Set(IntsAttribute("axes", Ints{dims ? std::ssize(*dims) - 1 : -1}));
  return dims || match.root().graph().Opset() >= 11;
}

bool HasFixedWindow(Match& match) {
  const auto dims = match.DimsOf("x");
  const auto window = dims && dims->size() > 2 ? ConstantsOf(std::span(*dims).subspan(2)) : std::nullopt;
  if (window) match.Set(IntsAttribute("window", *window));
  return window && ElementCount(*window) > 0;
}

std::optional<Reduction> ReductionAt(Match& match) {
  const auto dims = match.DimsOf("x");
  return dims ? ReductionOf(Operands(match.root()), dims->size()) : std::nullopt;
}

// Sets @count to the number of elements that meet. A sum of float16 could overflow where the mean does not.
bool ReducesFixedCount(Match& match) {
  const auto reduction = ReductionAt(match);
  if (!reduction) return false;
  Dim count = 1;
  for (const size_t axis : reduction->axes) count = count * (*match.DimsOf("x"))[axis];
  if (count.constant().value_or(0) <= 0 || !ComputesWide(match)) return false;
  const ElementType wide = ToElementType(*match.Int("wide"));
  match.Set(TensorAttribute("count", Tensor::Scalar(wide, static_cast<double>(*count.constant()))));
  return true;
}

bool ReducesSpatialAxes(Match& match) {
  auto reduction = ReductionAt(match);
  if (!reduction || !reduction->keep || reduction->axes.empty()) return false;
  return std::ranges::min(reduction->axes) == 2 && reduction->axes.size() + 2 == match.DimsOf("x")->size();
}

bool HasScalarBound(Match& match) { return match.ConstantOf("c")->rank() == 0; }

bool ExpandsByFewOnes(Match& match) {
  auto shape = match.Ints("shape");
  const auto dims = match.DimsOf("x");
  if (!shape || !dims) return false;
  for (size_t back = 1; back <= std::min(shape->size(), dims->size()); ++back) {
    if ((*dims)[dims->size() - back] == Dim((*shape)[shape->size() - back])) (*shape)[shape->size() - back] = 1;
  }
  const uint64_t count = ElementCount(*shape);
  if (count == 0 || count > kMostOnes) return false;
  const std::vector<double> ones(static_cast<size_t>(count), 1);
  match.Set(TensorAttribute("ones", Tensor::FromDoubles(match.TypeOf("x"), *shape, ones)));
  return true;
}

bool MovesFixedBlocks(Match& match) {
  const auto dims = match.DimsOf("x");
  const auto sizes = dims && dims->size() == 4 ? ConstantsOf(std::span(*dims).subspan(1)) : std::nullopt;
  const int64_t block = match.Int("blocksize").value_or(0);
  if (!sizes || ElementCount(*sizes) == 0 || block < 1 || block > INT16_MAX || (*sizes)[0] % (block * block) != 0)
    return false;
  const int64_t channels = (*sizes)[0] / (block * block);
  const int64_t height = (*sizes)[1];
  const int64_t width = (*sizes)[2];
  const bool depth_first = match.root().String("mode", "DCR") == "DCR";
  match.Set(IntsAttribute("blocks", depth_first ? Ints{0, block, block, channels, height, width}
                                                : Ints{0, channels, block, block, height, width}));
  match.Set(IntsAttribute("perm", depth_first ? Ints{0, 3, 4, 1, 5, 2} : Ints{0, 1, 4, 2, 5, 3}));
  match.Set(IntsAttribute("image", Ints{0, channels, height * block, width * block}));
  return true;
}

std::vector<Rule> ArithmeticRules() {
  return {
      {.name = "negByMul", .find = "y = Neg(x)", .put = R"(y = Mul(x, "-1"))"},
      {.name = "negBySub", .find = "y = Neg(x)", .put = R"(y = Sub("-0", x))"},
      {.name = "reciprocalByDiv", .find = "y = Reciprocal(x)", .put = R"(y = Div("1", x))"},
      {.name = "reciprocalByPow", .find = "y = Reciprocal(x)", .put = R"(y = Pow(x, "-1"))"},
      {.name = "subByAdd",
       .ports = kBinary,
       .find = "y = Sub(x, b)",
       .put = "n = Neg(b)  y = Add(x, n)",
       .types = Signed()},
      {.name = "addBySub",
       .ports = kBinary,
       .find = "y = Add(x, b)",
       .put = "n = Neg(b)  y = Sub(x, n)",
       .types = Signed()},
      // A reciprocal of float16 overflows too easily.
      {.name = "divByMul",
       .ports = kBinary,
       .find = "y = Div(x, b)",
       .put = "r = Reciprocal(b)  y = Mul(x, r)",
       .types = {kFloat32, kFloat64}},
      {.name = "sqrtByPow", .find = "y = Sqrt(x)", .put = R"(y = Pow(x, "0.5"))"},
      {.name = "powOfConstant",
       .find = R"(y = Pow("@base", x))",
       .put = R"(l = Log("@base")  m = Mul(x, l)  y = Exp(m))",
       .types = {kFloat32, kFloat64},
       .when =
           [](Match& match) {
             return match.Number("base") > 0 && match.Number("base") != 1 && match.TypeOf("y") == match.TypeOf("x");
           },
       .examples = {"(float base = {1.5})"}},
      // A negative base gives NaN on both sides.
      {.name = "fractionalPow",
       .find = R"(y = Pow(x, "@power"))",
       .put = R"(l = Log(x)  p = CastLike("@power", x)  m = Mul(l, p)  y = Exp(m))",
       .types = {kFloat32, kFloat64},
       .when = [](Match& match) { return std::abs(std::fmod(match.Number("power").value_or(0), 1)) > 0; },
       .examples = {"(float power = {0.3})"}},
      {.name = "absByMax", .find = "y = Abs(x)", .put = "n = Neg(x)  y = Max(x, n)", .types = Floats(), .since = 8},
      {.name = "absByRelu",
       .find = "y = Abs(x)",
       .put = "n = Neg(x)  a = Relu(x)  b = Relu(n)  y = Add(a, b)",
       .types = Floats()},
      {.name = "maxByClip",
       .find = R"(y = Max(x, "@c"))",
       .put = R"(y = Clip(x, "@c"))",
       .types = {kFloat32, kFloat16},
       .when = HasScalarBound,
       .examples = {"(float c = {1})"}},
      {.name = "minByClip",
       .find = R"(y = Min(x, "@c"))",
       .put = R"(y = Clip(x, , "@c"))",
       .types = {kFloat32, kFloat16},
       .when = HasScalarBound,
       .examples = {"(float c = {1})"}},
      {.name = "maxByRelu", .find = R"(y = Max(x, "0"))", .put = "y = Relu(x)", .types = Floats()},
      {.name = "maxByMin",
       .ports = kBinary,
       .find = "y = Max(x, b)",
       .put = "u = Neg(x)  v = Neg(b)  m = Min(u, v)  y = Neg(m)",
       .types = Floats()},
      {.name = "minByMax",
       .ports = kBinary,
       .find = "y = Min(x, b)",
       .put = "u = Neg(x)  v = Neg(b)  m = Max(u, v)  y = Neg(m)",
       .types = Floats()},
      {.name = "ceilByFloor", .find = "y = Ceil(x)", .put = "n = Neg(x)  f = Floor(n)  y = Neg(f)"},
      {.name = "floorByCeil", .find = "y = Floor(x)", .put = "n = Neg(x)  c = Ceil(n)  y = Neg(c)"},
      {.name = "tan", .find = "y = Tan(x)", .put = "s = Sin(x)  c = Cos(x)  y = Div(s, c)", .types = {kFloat32}},
      {.name = "greaterByLess", .ports = kBinary, .find = "y = Greater(x, b)", .put = "y = Less(b, x)"},
      {.name = "lessByGreater", .ports = kBinary, .find = "y = Less(x, b)", .put = "y = Greater(b, x)"},
      {.name = "isNaN", .find = "y = IsNaN(x)", .put = "e = Equal(x, x)  y = Not(e)", .types = {kFloat32}, .since = 11},
      {.name = "matMulByGemm",
       .ports = kBinary,
       .find = "y = MatMul(x, b)",
       .put = R"(y = Gemm(x, b, "0"))",
       .types = Floats(),
       .when =
           [](Match& match) {
             return match.DimsOf("x").value_or(Dims()).size() == 2 && match.DimsOf("b").value_or(Dims()).size() == 2;
           },
       .examples = {"(float[2,3] x, float[3,4] b)"}},
  };
}

std::vector<Rule> ActivationRules() {
  return {
      {.name = "reluByMax", .find = "y = Relu(x)", .put = R"(y = Max(x, "0"))", .since = 8},
      {.name = "reluByClip", .find = "y = Relu(x)", .put = R"(y = Clip(x, "0"))", .types = {kFloat32, kFloat16}},
      {.name = "clipOfAttributes",
       .find = "y = Clip<min = @low, max = @high>(x)",
       .put = R"(a = Max(x, "@low")  y = Min(a, "@high"))",
       .types = {kFloat32},
       .since = 8,
       .examples = {"<low = -1.0, high = 2.0> ()"}},
      {.name = "leakyReluByMax",
       .find = "y = LeakyRelu<alpha = @alpha>(x)",
       .put = R"(m = Mul(x, "@alpha")  y = Max(x, m))",
       .when = [](Match& match) { return match.Number("alpha") > 0 && match.Number("alpha") <= 1; },
       .examples = {"<alpha = 0.1> ()"}},
      {.name = "leakyReluByPRelu",
       .find = "y = LeakyRelu<alpha = @alpha>(x)",
       .put = R"(y = PRelu(x, "@alpha"))",
       .types = {kFloat32, kFloat16},
       .examples = {"<alpha = -2.0> ()"}},
      {.name = "pRelu",
       .ports = kBinary,
       .find = "y = PRelu(x, b)",
       .put = "p = Relu(x)  n = Neg(x)  r = Relu(n)  m = Mul(r, b)  y = Sub(p, m)",
       .types = Floats(),
       .examples = {"(float[3,1] b)"}},
      {.name = "elu",
       .find = "y = Elu<alpha = @alpha>(x)",
       .put = R"(p = Relu(x)  n = Min(x, "0")  e = Exp(n)  s = Sub(e, "1")  m = Mul(s, "@alpha")  y = Add(p, m))",
       .since = 8,
       .examples = {"<alpha = 1.5> ()"}},
      {.name = "selu",
       .find = "y = Selu<alpha = @alpha, gamma = @gamma>(x)",
       .put = R"(e = Elu<alpha = @alpha>(x)  y = Mul(e, "@gamma"))"},
      {.name = "hardSigmoid",
       .find = "y = HardSigmoid<alpha = @alpha, beta = @beta>(x)",
       .put = R"(m = Mul(x, "@alpha")  a = Add(m, "@beta")  y = Clip(a, "0", "1"))"},
      {.name = "sigmoidByExp",
       .find = "y = Sigmoid(x)",
       .put = R"(n = Neg(x)  e = Exp(n)  a = Add(e, "1")  y = Reciprocal(a))"},
      {.name = "sigmoidByTanh",
       .find = "y = Sigmoid(x)",
       .put = R"(h = Mul(x, "0.5")  t = Tanh(h)  m = Mul(t, "0.5")  y = Add(m, "0.5"))"},
      {.name = "tanhBySigmoid",
       .find = "y = Tanh(x)",
       .put = R"(d = Mul(x, "2")  s = Sigmoid(d)  m = Mul(s, "2")  y = Sub(m, "1"))"},
      {.name = "softplus",
       .find = "y = Softplus(x)",
       .put = R"(a = Abs(x)  n = Neg(a)  e = Exp(n)  s = Add(e, "1")  l = Log(s)  p = Relu(x)  y = Add(p, l))"},
      {.name = "softsign", .find = "y = Softsign(x)", .put = R"(a = Abs(x)  d = Add(a, "1")  y = Div(x, d))"},
      {.name = "softmax",
       .find = "y = Softmax<axis = @axis>(x)",
       .put =
           R"(m = ReduceMax<axes = @axes>(x)  c = Sub(x, m)  e = Exp(c)  s = ReduceSum<axes = @axes>(e)  y = Div(e, s))",
       .when = MixesKnownAxes,
       .examples = {"()", "<axis = 1> ()"}},
      {.name = "logSoftmax",
       .find = "y = LogSoftmax<axis = @axis>(x)",
       .put = R"(m = ReduceMax<axes = @axes>(x)  c = Sub(x, m)  e = Exp(c)  s = ReduceSum<axes = @axes>(e)
                 l = Log(s)  y = Sub(c, l))",
       .when = MixesKnownAxes,
       .examples = {"()", "<axis = 1> ()"}},
      {.name = "runtimeGelu",
       .find = "y = com.microsoft.Gelu(x)",
       .put = Definition("gelu").put,
       .types = {kFloat32, kFloat16}},
      {.name = "biasGelu",
       .ports = kBinary,
       .find = "y = com.microsoft.BiasGelu(x, b)",
       .put = "a = Add(x, b)  y = com.microsoft.Gelu(a)",
       .types = {kFloat32, kFloat16},
       .since = 9,
       .examples = {"(float[4] b)"}},
      {.name = "fastGelu",
       .find = "y = com.microsoft.FastGelu(x)",
       .put = Definition("geluTanh").put,
       .types = {kFloat32, kFloat16}},
      {.name = "biasedFastGelu",
       .ports = kBinary,
       .find = "y = com.microsoft.FastGelu(x, b)",
       .put = "a = Add(x, b)  y = com.microsoft.FastGelu(a)",
       .types = {kFloat32, kFloat16},
       .examples = {"(float[4] b)"}},
      {.name = "quickGelu",
       .find = "y = com.microsoft.QuickGelu<alpha = @alpha>(x)",
       .put = R"(m = Mul(x, "@alpha")  s = Sigmoid(m)  y = Mul(x, s))",
       .types = {kFloat32, kFloat16},
       .when =
           [](Match& match) {
             if (!match.Number("alpha")) match.Set(FloatAttribute("alpha", 1.702F));
             return true;
           },
       .examples = {"()", "<alpha = 1.0> ()"}},
  };
}

std::vector<Rule> NormalizationRules() {
  return {
      {.name = "batchNormalization",
       .ports = "(x, scale, bias, mean, variance) => (y)",
       .find = "y = BatchNormalization<epsilon = @epsilon, momentum = @momentum>(x, scale, bias, mean, variance)",
       .put = R"(s = Cast<to = @wide>(scale)  b = Cast<to = @wide>(bias)  m = Cast<to = @wide>(mean)
                 v = Cast<to = @wide>(variance)  p = Add(v, "@epsilon")  d = Sqrt(p)  k = Div(s, d)  km = Mul(k, m)
                 c = Sub(b, km)  kx = CastLike(k, x)  cx = CastLike(c, x)  factor = Reshape(kx, "@column")
                 shift = Reshape(cx, "@column")  t = Mul(x, factor)  y = Add(t, shift))",
       .when = HasChannels,
       .examples = {"<epsilon = 0.1> (float[3] scale, float[3] bias, float[3] mean, float[3] variance = {1, 2, 3})"}},
      {.name = "instanceNormalization",
       .ports = "(x, scale, bias) => (y)",
       .find = "y = InstanceNormalization<epsilon = @epsilon>(x, scale, bias)",
       .put = R"(u = Cast<to = @wide>(x)  m = ReduceMean<axes = @axes>(u)  c = Sub(u, m)  s = Mul(c, c)
                 v = ReduceMean<axes = @axes>(s)  p = Add(v, "@epsilon")  d = Sqrt(p)  n = Div(c, d)  t = CastLike(n, x)
                 a = Reshape(scale, "@column")  b = Reshape(bias, "@column")  k = Mul(t, a)  y = Add(k, b))",
       .when = [](Match& match) { return HasSpatialAxes(match) && HasChannels(match); },
       .examples = {"(float[2,3,4,2] x, float[3] scale, float[3] bias)"}},
      {.name = "skipLayerNormalization",
       .ports = "(x, skip, scale, shift, bias) => (y, sum)",
       .find = "y, , , sum = com.microsoft.SkipLayerNormalization<epsilon = @epsilon>(x, skip, scale, shift, bias)",
       .put = R"(a = Add(x, skip)  sum = Add(a, bias)  u = Cast<to = 1>(sum)  m = ReduceMean<axes = @axes>(u)
                 c = Sub(u, m)  s = Mul(c, c)  v = ReduceMean<axes = @axes>(s)  p = Add(v, "@epsilon")  d = Sqrt(p)
                 n = Div(c, d)  t = CastLike(n, x)  k = Mul(t, scale)  y = Add(k, shift))",
       .types = {kFloat32, kFloat16},
       .optional = "shift bias",
       .when = NormalizesTheLastAxis,
       .examples = {"(float[4] scale)", "<epsilon = 0.1> (float[4] scale, float[4] shift, float[4] bias) => (y)"}},
      {.name = "skipRmsNormalization",
       .ports = "(x, skip, scale, bias) => (y, sum)",
       .find = "y, , , sum = com.microsoft.SkipSimplifiedLayerNormalization<epsilon = @epsilon>(x, skip, scale, bias)",
       .put = R"(a = Add(x, skip)  sum = Add(a, bias)  u = Cast<to = 1>(sum)  s = Mul(u, u)
                 v = ReduceMean<axes = @axes>(s)  p = Add(v, "@epsilon")  d = Sqrt(p)  n = Div(u, d)
                 t = CastLike(n, x)  y = Mul(t, scale))",
       .types = {kFloat32, kFloat16},
       .optional = "bias",
       .when = NormalizesTheLastAxis,
       .examples = {"(float[4] scale)", "<epsilon = 0.1> (float[4] scale, float[4] bias) => (y)"}},
      // A vector of zeros stays one.
      {.name = "l2Normalization",
       .find = "y = LpNormalization<axis = @axis>(x)",
       .put = R"(n = ReduceL2<axes = @axes>(x)  d = Max(n, "1e-37")  y = Div(x, d))",
       .types = {kFloat32},
       .since = 8,
       .when = MixesKnownAxes},
      {.name = "l1Normalization",
       .find = "y = LpNormalization<axis = @axis, p = 1>(x)",
       .put = R"(n = ReduceL1<axes = @axes>(x)  d = Max(n, "1e-37")  y = Div(x, d))",
       .types = {kFloat32},
       .since = 8,
       .when = MixesKnownAxes},
  };
}

// `put` reduces by an operator that is followed by "#(operand)".
Rule Reducing(std::string_view name, std::string_view op_type, std::string_view put, bool (*when)(Match&) = nullptr) {
  static std::deque<std::string> texts;
  const auto spelled = [](std::string text) -> std::string_view {
    const size_t mark = text.find('#');
    text.insert(text.find(')', mark), ", axes");
    return texts.emplace_back(text.replace(mark, 1, "<keepdims = @keep, noop_with_empty_axes = @noop>"));
  };
  return {.name = name,
          .ports = kReduction,
          .find = spelled(Text("y = ", op_type, "#(x)")),
          .put = spelled(std::string(put)),
          .types = Floats(),
          .optional = "axes",
          .when = when,
          .examples = {"()", "<keep = 0> (int64[2] axes = {0, 2})"}};
}

std::vector<Rule> PoolingRules() {
  return {
      {.name = "globalAverageByMean",
       .find = "y = GlobalAveragePool(x)",
       .put = "y = ReduceMean<axes = @axes>(x)",
       .when = HasSpatialAxes},
      {.name = "globalAverageByPool",
       .find = "y = GlobalAveragePool(x)",
       .put = "y = AveragePool<kernel_shape = @window>(x)",
       .when = HasFixedWindow},
      {.name = "globalMaxByReduction",
       .find = "y = GlobalMaxPool(x)",
       .put = "y = ReduceMax<axes = @axes>(x)",
       .when = HasSpatialAxes},
      {.name = "globalMaxByPool",
       .find = "y = GlobalMaxPool(x)",
       .put = "y = MaxPool<kernel_shape = @window>(x)",
       .when = HasFixedWindow},
      {.name = "meanByGlobalPool",
       .find = "y = ReduceMean<axes = @axes>(x)",
       .put = "y = GlobalAveragePool(x)",
       .types = {kFloat32, kFloat16},
       .when = ReducesSpatialAxes,
       .examples = {"<axes = [3, 2]> (float[2,3,2,4] x)"}},
      Reducing("meanBySum", "ReduceMean",
               R"(u = Cast<to = @wide>(x)  s = ReduceSum#(u)  d = Div(s, "@count")  y = CastLike(d, x))",
               ReducesFixedCount),
      Reducing("sumByMean", "ReduceSum",
               R"(u = Cast<to = @wide>(x)  m = ReduceMean#(u)  s = Mul(m, "@count")  y = CastLike(s, x))",
               ReducesFixedCount),
      Reducing("reduceMin", "ReduceMin", "n = Neg(x)  m = ReduceMax#(n)  y = Neg(m)"),
      Reducing("reduceMax", "ReduceMax", "n = Neg(x)  m = ReduceMin#(n)  y = Neg(m)"),
      Reducing("reduceL1", "ReduceL1", "a = Abs(x)  y = ReduceSum#(a)"),
      Reducing("reduceL2", "ReduceL2",
               "u = Cast<to = @wide>(x)  q = Mul(u, u)  s = ReduceSum#(q)  r = Sqrt(s)  y = CastLike(r, x)",
               ComputesWide),
      Reducing("reduceSumSquare", "ReduceSumSquare", "q = Mul(x, x)  y = ReduceSum#(q)"),
      Reducing("reduceLogSum", "ReduceLogSum", "s = ReduceSum#(x)  y = Log(s)"),
  };
}

std::vector<Rule> LayoutRules() {
  return {
      {.name = "expand",
       .find = R"(y = Expand(x, "@shape"))",
       .put = R"(y = Mul(x, "@ones"))",
       .types = Signed(),
       .when = ExpandsByFewOnes,
       .examples = {"(float[3,1] x, int64[3] shape = {2, 3, 4})"}},
      {.name = "flattenByShape",
       .find = "y = Flatten<axis = @axis>(x)",
       .put = R"(s = Shape(x)  head = Slice<starts = [0], ends = @cut>(s)  rows = ReduceProd(head)
                 rest = Constant<value_ints = [-1]>()  t = Concat<axis = 0>(rows, rest)  y = Reshape(x, t))",
       .when =
           [](Match& match) {
             match.Set(IntsAttribute("cut", Ints{match.Int("axis").value_or(1)}));
             return match.Int("axis") != 0;
           },
       .examples = {"<axis = 2> ()"}},
      {.name = "depthToSpace",
       .find = "y = DepthToSpace<blocksize = @blocksize, mode = @mode>(x)",
       .put = R"(b = Reshape(x, "@blocks")  t = Transpose<perm = @perm>(b)  y = Reshape(t, "@image"))",
       .when = MovesFixedBlocks,
       .examples = {"<blocksize = 2> (float[N,8,2,3] x)", R"(<blocksize = 2, mode = "CRD"> (float[2,8,2,3] x))"}},
  };
}

}  // namespace

const std::vector<Rule>& Lowerings() {
  static const std::vector<Rule> rules = [] {
    std::vector<Rule> all;
    for (const auto family : {ArithmeticRules, ActivationRules, NormalizationRules, PoolingRules, LayoutRules}) {
      for (Rule& rule : family()) all.push_back(std::move(rule));
    }
    return all;
  }();
  return rules;
}

const std::vector<Rule>& Approximations() {
  static const std::vector<Rule> rules = {
      // What turns Gelu into its form with Tanh.
      {.name = "erfByTanh",
       .find = "y = Erf(x)",
       .put = R"(s = Mul(x, x)  k = Mul(s, "0.10091094891335171")  a = Add(k, "1.1283791670955126")  m = Mul(x, a)
                 y = Tanh(m))",
       .types = {kFloat32, kFloat16},
       .error = 4e-4,
       .examples = {"(float[4000] x)"}},
  };
  return rules;
}

}  // namespace onnxsmith::rules
