// Operators in terms of simpler ones. The opset converter spells them out, and the simplifier recognises some.
#include <algorithm>
#include <numeric>

#include "rules/rule.h"
#include "support/error.h"

namespace onnxsmith::rules {
namespace {

constexpr int64_t kMostGroups = int64_t{1} << 20;

// Sets @wide to the type to compute in, which is never one of 16 bits.
bool Widen(Match& match) {
  const ElementType type = match.TypeOf("x");
  match.Set(IntAttribute("wide", type == kFloat64 ? kFloat64 : kFloat32));
  return match.Require(type != kUndefined, "has an input of no single known type");
}

// Sets @axes to @axis and those after it, counted from the back.
bool NormalizesFromAxis(Match& match) {
  // Runtimes narrow no float64 for the sums, whatever the stash type is.
  match.Set(
      IntAttribute("wide", match.TypeOf("x") == kFloat64 || match.Int("stash") == kFloat64 ? kFloat64 : kFloat32));
  int64_t axis = match.Int("axis").value_or(-1);
  const std::optional<Dims> dims = match.DimsOf("x");
  if (!match.Require(axis < 0 || dims, "has an input of unknown rank")) return false;
  if (axis >= 0) axis -= std::ssize(*dims);
  if (!match.Require(axis < 0 && axis >= -64, "has an axis that is out of range")) return false;
  std::vector<int64_t> axes(static_cast<size_t>(-axis));
  std::iota(axes.begin(), axes.end(), axis);
  match.Set(IntsAttribute("axes", axes));
  return true;
}

// Sets @grouped to a shape with a row for each group, and @column to one that lines the channels up with the input's.
bool SplitsIntoGroups(Match& match) {
  const int64_t groups = match.Int("num_groups").value_or(0);
  const std::optional<Dims> dims = match.DimsOf("x");
  if (!match.Require(groups > 0 && groups <= kMostGroups, "has no usable number of groups") ||
      !match.Require(dims && dims->size() >= 2, "has an input of unknown rank")) {
    return false;
  }
  std::vector<int64_t> column(dims->size() - 1, 1);
  column[0] = -1;
  match.Set(IntsAttribute("column", column));
  match.Set(IntsAttribute("grouped", std::vector<int64_t>{0, groups, -1}));
  return true;
}

bool NormalizesGroupsInFloat32(Match& match) {
  if (match.Int("stash_type") == kFloat64 || !SplitsIntoGroups(match)) return false;
  const int64_t groups = *match.Int("num_groups");
  const auto filled = [&](double number) {
    return Tensor::FromDoubles(kFloat32, {groups}, std::vector(static_cast<size_t>(groups), number));
  };
  match.Set(TensorAttribute("ones", filled(1)));
  match.Set(TensorAttribute("zeros", filled(0)));
  return true;
}

bool NormalizesMeanAndVariance(Match& match) {
  match.Set(FloatAttribute("padding", static_cast<float>(match.Number("epsilon").value_or(1e-9))));
  return Widen(match);
}

bool AveragesFloats(Match& match) {
  if (!Widen(match)) return false;
  match.Set(TensorAttribute("one", Tensor::Scalar(ToElementType(*match.Int("wide")), 1).WithShape({1})));
  return match.Require(IsFloat(match.TypeOf("x")), "takes a mean of integers");
}

// The numbers from -1 to 1 at the centres of the cells of one axis are (2i - (n - 1)) / (n - @inset). ONNX does
// not say where a lone corner lies; ONNX Runtime puts it at 1.
std::string GridAxis(int axis, int count) {
  const std::string inner = count - axis == 1 ? "[1]" : count - axis == 2 ? "[1, 2]" : "[1, 2, 3]";
  std::string text =
      Text("at# = Constant<value_int = ", axis + 2, ">()  column# = Constant<value_int = ", count - 1 - axis, ">()", R"(
      n# = Gather(size, at#)  r# = Range(zero, n#, one)  i# = Cast<to = @wide>(r#)  f# = Cast<to = @wide>(n#)
      last# = Sub(f#, "1")  twice# = Mul(i#, "2")  centred# = Sub(twice#, last#)
      steps# = Sub(f#, "@inset")  span# = Max(steps#, "1")  lone# = Sub(span#, steps#)
      moved# = Add(centred#, lone#)  place# = Div(moved#, span#)
      line# = Unsqueeze<axes = )",
           inner, R"(>(place#)  weight# = Gather<axis = -1>(t, column#)
      part# = Mul(weight#, line#)  sum)",
           axis + 1, " = Add(sum#, part#)\n");
  std::ranges::replace(text, '#', static_cast<char>('0' + axis));
  return text;
}

std::string GridOf(int count) {
  std::string text =
      Text("zero = Constant<value_int = 0>()  one = Constant<value_int = 1>()  shift = Constant<value_int = ", count,
           ">()  w = Cast<to = @wide>(x)  t = Unsqueeze<axes = ", count == 2 ? "[1, 2]" : "[1, 2, 3]",
           ">(w)  sum0 = Gather<axis = -1>(t, shift)\n");
  for (int axis = 0; axis < count; ++axis) text += GridAxis(axis, count);
  return Text(text, "y = CastLike(sum", count, ", x)");
}

template <int64_t kAxes>
bool MakesGridOf(Match& match) {
  match.Set(FloatAttribute("inset", match.Int("align_corners") == 0 ? 0 : 1));
  const bool fits = DimAt(match.DimsOf("x"), 1) == Dim(kAxes) || DimAt(match.DimsOf("size"), 0) == Dim(kAxes + 2);
  return match.Require(fits, "has an unknown number of axes") && Widen(match);
}

std::vector<Rule> Activations() {
  return {
      // The products are grouped as PyTorch writes them, which runtimes fuse again.
      {.name = "gelu",
       .find = "y = Gelu(x)",
       .put = R"(d = Div(x, "1.4142135623730951")  e = Erf(d)  a = Add(e, "1")  m = Mul(x, a)  y = Mul(m, "0.5"))"},
      {.name = "geluTanh",
       .find = R"(y = Gelu<approximate = "tanh">(x))",
       .put = R"(h = Mul(x, "0.5")  c = Pow(x, "3")  k = Mul(c, "0.044715")  s = Add(x, k)
                 u = Mul(s, "0.7978845608028654")  t = Tanh(u)  a = Add(t, "1")  y = Mul(h, a))"},
      {.name = "hardSwish",
       .find = "y = HardSwish(x)",
       .put = "s = HardSigmoid<alpha = 0.16666667, beta = 0.5>(x)  y = Mul(x, s)"},
      {.name = "mish", .find = "y = Mish(x)", .put = "s = Softplus(x)  t = Tanh(s)  y = Mul(x, t)"},
      {.name = "silu", .find = "y = Swish(x)", .put = "s = Sigmoid(x)  y = Mul(x, s)"},
      {.name = "swish",
       .find = "y = Swish<alpha = @alpha>(x)",
       .put = R"(a = Mul(x, "@alpha")  s = Sigmoid(a)  y = Mul(x, s))",
       .examples = {"<alpha = 1.7> ()"}},
      // Not by way of Swish, which ONNX Runtime has only in opset 24.
      {.name = "siluGate",
       .ports = "(x, b) => (y)",
       .find = "y = SwiGLU(x, b)",
       .put = "s = Sigmoid(x)  m = Mul(x, s)  y = Mul(m, b)"},
      {.name = "swiGlu",
       .ports = "(x, b) => (y)",
       .find = "y = SwiGLU<alpha = @alpha>(x, b)",
       .put = R"(a = Mul(x, "@alpha")  s = Sigmoid(a)  m = Mul(x, s)  y = Mul(m, b))",
       .examples = {"<alpha = 0.5> ()"}},
      {.name = "geGlu",
       .ports = "(x, b) => (y)",
       .find = "y = GeGLU<approximate = @approximate>(x, b)",
       .put = R"(u = Cast<to = @wide>(x)  v = Cast<to = @wide>(b)  g = Gelu<approximate = @approximate>(u)
                 m = Mul(g, v)  y = CastLike(m, x))",
       .when = Widen,
       .examples = {"()", R"(<approximate = "tanh"> ())"}},
      // Not by way of Elu, which takes the other branch if alpha is negative.
      {.name = "celu",
       .find = "y = Celu<alpha = @alpha>(x)",
       .put = R"(u = Cast<to = @wide>(x)  d = Div(u, "@alpha")  e = Exp(d)  s = Sub(e, "1")  m = Mul(s, "@alpha")
                 n = Min(m, "0")  p = Relu(u)  a = Add(p, n)  y = CastLike(a, x))",
       .when = Widen,
       .examples = {"()", "<alpha = 2.0> ()"}},
      {.name = "thresholdedRelu",
       .find = "y = ThresholdedRelu<alpha = @alpha>(x)",
       .put = R"(g = Greater(x, "@alpha")  y = Where(g, x, "0"))",
       .examples = {"<alpha = 0.25> ()"}},
      {.name = "clip",
       .ports = "(x, low, high) => (y)",
       .find = "y = Clip(x, low, high)",
       .put = "a = Max(x, low)  y = Min(a, high)",
       .since = 11,
       .optional = "low high",
       .examples = {"(float low, float high)", "(float low)", "(float high)"}},
  };
}

// The variance is that of the centred values. A difference of two means would cancel.
std::vector<Rule> Normalizations() {
  constexpr std::string_view kGroupNormalization =
      "y = GroupNormalization<num_groups = @num_groups, epsilon = @epsilon, stash_type = @stash_type>(x, scale, bias)";
  return {
      // A mean that is itself a result is summed twice, since far from 0 one sum is off in its last digit. The plain
      // form
      // below stays as it is, because runtimes recognise it.
      {.name = "layerNormalizationWithMean",
       .ports = "(x, scale, bias) => (y, mean, inverse)",
       .find = "y, mean, inverse = LayerNormalization<axis = @axis, epsilon = @epsilon, stash_type = @stash>(x, scale, "
               "bias)",
       .put = R"(u = Cast<to = @wide>(x)  rough = ReduceMean<axes = @axes>(u)  rest = Sub(u, rough)
                 error = ReduceMean<axes = @axes>(rest)  m = Add(rough, error)  c = Sub(u, m)  s = Pow(c, "2")
                 v = ReduceMean<axes = @axes>(s)  p = Add(v, "@epsilon")  d = Sqrt(p)  n = Div(c, d)
                 t = CastLike(n, x)  k = Mul(t, scale)  y = Add(k, bias)
                 r = Reciprocal(d)  mean = Cast<to = @stash>(m)  inverse = Cast<to = @stash>(r))",
       .since = 17,
       .optional = "bias",
       .when = [](Match& match) { return match.root().output(1) != nullptr && NormalizesFromAxis(match); },
       .examples = {"<axis = 1, epsilon = 0.1> (float[3,4] scale, float[3,4] bias)"}},
      {.name = "layerNormalization",
       .ports = "(x, scale, bias) => (y, mean, inverse)",
       .find = "y, mean, inverse = LayerNormalization<axis = @axis, epsilon = @epsilon, stash_type = @stash>(x, scale, "
               "bias)",
       .put = R"(u = Cast<to = @wide>(x)  m = ReduceMean<axes = @axes>(u)  c = Sub(u, m)  s = Pow(c, "2")
                 v = ReduceMean<axes = @axes>(s)  p = Add(v, "@epsilon")  d = Sqrt(p)  n = Div(c, d)
                 t = CastLike(n, x)  k = Mul(t, scale)  y = Add(k, bias)
                 r = Reciprocal(d)  mean = Cast<to = @stash>(m)  inverse = Cast<to = @stash>(r))",
       .since = 17,
       .optional = "bias",
       .when = NormalizesFromAxis,
       .examples = {"(float[4] scale) => (y)", "<axis = 1, epsilon = 0.1> (float[3,4] scale, float[3,4] bias)"}},
      {.name = "rmsNormalization",
       .ports = "(x, scale) => (y)",
       .find = "y = RMSNormalization<axis = @axis, epsilon = @epsilon, stash_type = @stash>(x, scale)",
       .put = R"(u = Cast<to = @wide>(x)  s = Pow(u, "2")  v = ReduceMean<axes = @axes>(s)  p = Add(v, "@epsilon")
                 d = Sqrt(p)  n = Div(u, d)  t = CastLike(n, scale)  y = Mul(t, scale))",
       .when = NormalizesFromAxis,
       .examples = {"(float[4] scale)", "<axis = 1, epsilon = 0.1> (float[3,4] scale)"}},
      {.name = "groupNormalization",
       .ports = "(x, scale, bias) => (y)",
       .find = kGroupNormalization,
       .put = R"(u = Cast<to = 1>(x)  g = Reshape(u, "@grouped")
                 n = InstanceNormalization<epsilon = @epsilon>(g, "@ones", "@zeros")  s = Shape(x)  r = Reshape(n, s)
                 t = CastLike(r, x)  a = Reshape(scale, "@column")  b = Reshape(bias, "@column")
                 m = Mul(t, a)  y = Add(m, b))",
       .since = 21,
       .when = NormalizesGroupsInFloat32,
       .examples = {"<num_groups = 2, epsilon = 0.1> (float[2,6,3,2] x, float[6] scale, float[6] bias)"}},
      // Runtimes have no InstanceNormalization for float64.
      {.name = "groupNormalizationInFloat64",
       .ports = "(x, scale, bias) => (y)",
       .find = kGroupNormalization,
       .put = R"(u = Cast<to = 11>(x)  g = Reshape(u, "@grouped")  mean = ReduceMean<axes = [2]>(g)  c = Sub(g, mean)
                 q = Mul(c, c)  v = ReduceMean<axes = [2]>(q)  p = Add(v, "@epsilon")  d = Sqrt(p)  n = Div(c, d)
                 s = Shape(x)  r = Reshape(n, s)  t = CastLike(r, x)  a = Reshape(scale, "@column")
                 b = Reshape(bias, "@column")  m = Mul(t, a)  y = Add(m, b))",
       .since = 21,
       .when = SplitsIntoGroups,
       .examples = {"<num_groups = 3, stash_type = 11> (float[2,6,3] x, float[6] scale, float[6] bias)"}},
      {.name = "meanVarianceNormalization",
       .find = "y = MeanVarianceNormalization<axes = @axes, epsilon = @epsilon>(x)",
       .put = R"(u = Cast<to = @wide>(x)  m = ReduceMean<axes = @axes>(u)  c = Sub(u, m)  s = Mul(c, c)
                 v = ReduceMean<axes = @axes>(s)  d = Sqrt(v)  p = Add(d, "@padding")  n = Div(c, p)  y = CastLike(n, x))",
       .when = NormalizesMeanAndVariance,
       .examples = {"(float[2,3,4,2] x)"}},
  };
}

std::vector<Rule> Computations() {
  static const std::string plane = GridOf(2);
  static const std::string volume = GridOf(3);
  return {
      // A product that does not cancel near 0. Runtimes take the smallest numbers for 0 in Tanh.
      {.name = "expm1",
       .find = "y = Expm1(x)",
       .put = R"(u = Cast<to = @wide>(x)  h = Mul(u, "0.5")  t = Tanh(h)  e = Exp(u)  a = Add(e, "1")  m = Mul(t, a)
                 size = Abs(u)  tiny = Less(size, "1e-17")  w = Where(tiny, u, m)  y = CastLike(w, x))",
       .when = Widen},
      // The logarithm of the rounded sum, corrected by how much of x the sum holds.
      {.name = "log1p",
       .find = "y = Log1p(x)",
       .put = R"(u = Cast<to = @wide>(x)  s = Add(u, "1")  held = Sub(s, "1")  l = Log(s)  q = Div(u, held)
                 whole = Equal(held, u)  k = Where(whole, "1", q)  m = Mul(l, k)  none = Equal(s, "1")
                 w = Where(none, u, m)  y = CastLike(w, x))",
       .when = Widen},
      {.name = "flooredMod",
       .ports = "(x, b) => (y)",
       .find = "y = Mod(x, b)",
       .put = R"(u = Cast<to = @wide>(x)  v = Cast<to = @wide>(b)  r = Mod<fmod = 1>(u, v)  s = Sign(v)  t = Mul(r, s)
                 opposed = Less(t, "0")  a = Add(r, v)  w = Where(opposed, a, r)  size = Abs(w)  m = Mul(size, s)
                 y = CastLike(m, x))",
       .types = {kFloat32, kFloat16, kBfloat16, kFloat64},
       .since = 28,
       .when = Widen},
      {.name = "greaterOrEqual",
       .ports = "(x, b) => (y)",
       .find = "y = GreaterOrEqual(x, b)",
       .put = "g = Greater(x, b)  e = Equal(x, b)  y = Or(g, e)"},
      {.name = "lessOrEqual",
       .ports = "(x, b) => (y)",
       .find = "y = LessOrEqual(x, b)",
       .put = "l = Less(x, b)  e = Equal(x, b)  y = Or(l, e)"},
      {.name = "halfRange",
       .ports = "(x, limit, delta) => (y)",
       .find = "y = Range<stash_type = @stash>(x, limit, delta)",
       .put = R"(a = Cast<to = @stash>(x)  b = Cast<to = @stash>(limit)  c = Cast<to = @stash>(delta)
                 r = Range(a, b, c)  y = CastLike(r, x))",
       .types = {kFloat16, kBfloat16},
       .since = 27,
       .examples = {"(float x, float limit, float delta)"}},
      {.name = "scatterElementsMean",
       .ports = "(x, at, updates) => (y)",
       .find = R"(y = ScatterElements<axis = @axis, reduction = "mean">(x, at, updates))",
       .put = R"(u = Cast<to = @wide>(x)  v = Cast<to = @wide>(updates)  s = Shape(x)  t = Shape(updates)
                 a = ConstantOfShape<value = @one>(s)  b = ConstantOfShape<value = @one>(t)
                 sum = ScatterElements<axis = @axis, reduction = "add">(u, at, v)
                 count = ScatterElements<axis = @axis, reduction = "add">(a, at, b)  m = Div(sum, count)  y = CastLike(m, x))",
       .since = 29,
       .when = AveragesFloats,
       .examples = {"<axis = 1> (float[2,3] x, int64[2,2] at = {0, 0, -1, 1}, float[2,2] updates)"}},
      {.name = "scatterNdMean",
       .ports = "(x, at, updates) => (y)",
       .find = R"(y = ScatterND<reduction = "mean">(x, at, updates))",
       .put = R"(u = Cast<to = @wide>(x)  v = Cast<to = @wide>(updates)  s = Shape(x)  t = Shape(updates)
                 a = ConstantOfShape<value = @one>(s)  b = ConstantOfShape<value = @one>(t)
                 sum = ScatterND<reduction = "add">(u, at, v)  count = ScatterND<reduction = "add">(a, at, b)
                 m = Div(sum, count)  y = CastLike(m, x))",
       .since = 29,
       .when = AveragesFloats,
       .examples = {"(float[3,2] x, int64[3,1] at = {0, 0, -1}, float[3,2] updates)"}},
      {.name = "planeAffineGrid",
       .ports = "(x, size) => (y)",
       .find = "y = AffineGrid<align_corners = @align_corners>(x, size)",
       .put = plane,
       .when = MakesGridOf<2>,
       .examples = {"(float[1,2,3] x, int64[4] size = {1, 1, 3, 4})",
                    "<align_corners = 1> (float[2,2,3] x, int64[4] size = {2, 3, 2, 5})"}},
      {.name = "volumeAffineGrid",
       .ports = "(x, size) => (y)",
       .find = "y = AffineGrid<align_corners = @align_corners>(x, size)",
       .put = volume,
       .when = MakesGridOf<3>,
       .examples = {"(float[2,3,4] x, int64[5] size = {2, 1, 2, 3, 4})"}},
  };
}

}  // namespace

const std::vector<Rule>& Definitions() {
  static const std::vector<Rule> rules = [] {
    std::vector<Rule> all;
    for (const auto family : {Activations, Normalizations, Computations}) {
      for (Rule& rule : family()) all.push_back(std::move(rule));
    }
    return all;
  }();
  return rules;
}

const Rule& Definition(std::string_view name) {
  const auto found = std::ranges::find(Definitions(), name, &Rule::name);
  if (found == Definitions().end()) Refuse(Code::kInternal, "No definition is named ", Quoted(name), ".");
  return *found;
}

}  // namespace onnxsmith::rules
