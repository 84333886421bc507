// Arithmetic, comparison and logic. Floats are computed as doubles and rounded once; integers wrap.
#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/basics.h"
#include "analysis/evaluate/kernel.h"
#include "tensor/element_codec.h"
#include "tensor/transforms.h"

namespace onnxsmith::evaluation {
namespace {

// A null function means that the operator does not take that kind of number. Unary ones ignore `y`.
struct Formula {
  double (*on_floats)(double x, double y) = nullptr;
  int64_t (*on_ints)(int64_t x, int64_t y) = nullptr;
  bool gives_bool = false;
};

int64_t WrappedSum(int64_t x, int64_t y) {
  return static_cast<int64_t>(static_cast<uint64_t>(x) + static_cast<uint64_t>(y));
}
int64_t WrappedProduct(int64_t x, int64_t y) {
  return static_cast<int64_t>(static_cast<uint64_t>(x) * static_cast<uint64_t>(y));
}
int64_t Negated(int64_t x) { return WrappedProduct(x, -1); }

int64_t Quotient(int64_t x, int64_t y) {
  Require(y != 0);
  return y == -1 ? Negated(x) : x / y;
}

int64_t Remainder(int64_t x, int64_t y) { return WrappedSum(x, Negated(WrappedProduct(Quotient(x, y), y))); }

int64_t Modulo(int64_t x, int64_t y) {
  const int64_t rest = Remainder(x, y);
  return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}

int64_t IntegerPower(int64_t x, int64_t y) {
  const double power = std::pow(static_cast<double>(x), static_cast<double>(y));
  Require(y >= 0 && std::abs(power) < 0x1p53);
  return std::llround(power);
}

double Truth(bool holds) { return holds ? 1 : 0; }
int64_t Flag(bool holds) { return holds ? 1 : 0; }

const std::map<std::string_view, Formula>& UnaryFormulas() {
  using I = int64_t;
  static const std::map<std::string_view, Formula> formulas = {
      {"Abs", {[](double x, double) { return std::abs(x); }, [](I x, I) { return x < 0 ? Negated(x) : x; }}},
      {"Atan", {[](double x, double) { return std::atan(x); }}},
      {"BitwiseNot", {nullptr, [](I x, I) { return ~x; }}},
      {"Ceil", {[](double x, double) { return std::ceil(x); }}},
      {"Cos", {[](double x, double) { return std::cos(x); }}},
      {"Erf", {[](double x, double) { return std::erf(x); }}},
      {"Exp", {[](double x, double) { return std::exp(x); }}},
      {"Expm1", {[](double x, double) { return std::expm1(x); }}},
      {"Floor", {[](double x, double) { return std::floor(x); }}},
      {"IsNaN", {[](double x, double) { return Truth(std::isnan(x)); }, nullptr, true}},
      {"Log", {[](double x, double) { return std::log(x); }}},
      {"Log1p", {[](double x, double) { return std::log1p(x); }}},
      {"Neg", {[](double x, double) { return -x; }, [](I x, I) { return Negated(x); }}},
      {"Not", {nullptr, [](I x, I) { return Flag(x == 0); }}},
      {"Reciprocal", {[](double x, double) { return 1 / x; }}},
      {"Relu", {[](double x, double) { return x < 0 ? 0 : x; }, [](I x, I) { return std::max<I>(x, 0); }}},
      {"Round", {[](double x, double) { return std::nearbyint(x); }}},
      {"Sigmoid", {[](double x, double) { return 1 / (1 + std::exp(-x)); }}},
      {"Sign",
       {[](double x, double) { return std::isnan(x) ? x : Truth(x > 0) - Truth(x < 0); },
        [](I x, I) { return Flag(x > 0) - Flag(x < 0); }}},
      {"Sin", {[](double x, double) { return std::sin(x); }}},
      {"Softplus", {[](double x, double) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }}},
      {"Sqrt", {[](double x, double) { return std::sqrt(x); }}},
      {"Tan", {[](double x, double) { return std::tan(x); }}},
      {"Tanh", {[](double x, double) { return std::tanh(x); }}},
  };
  return formulas;
}

const std::map<std::string_view, Formula>& BinaryFormulas() {
  using I = int64_t;
  static const std::map<std::string_view, Formula> formulas = {
      {"Add", {[](double x, double y) { return x + y; }, WrappedSum}},
      {"And", {nullptr, [](I x, I y) { return Flag(x != 0 && y != 0); }}},
      {"BitwiseAnd", {nullptr, [](I x, I y) { return x & y; }}},
      {"BitwiseOr", {nullptr, [](I x, I y) { return x | y; }}},
      {"BitwiseXor", {nullptr, [](I x, I y) { return x ^ y; }}},
      {"Div", {[](double x, double y) { return x / y; }, Quotient}},
      {"Equal", {[](double x, double y) { return Truth(x == y); }, [](I x, I y) { return Flag(x == y); }, true}},
      {"Greater", {[](double x, double y) { return Truth(x > y); }, [](I x, I y) { return Flag(x > y); }, true}},
      {"GreaterOrEqual",
       {[](double x, double y) { return Truth(x >= y); }, [](I x, I y) { return Flag(x >= y); }, true}},
      {"Less", {[](double x, double y) { return Truth(x < y); }, [](I x, I y) { return Flag(x < y); }, true}},
      {"LessOrEqual", {[](double x, double y) { return Truth(x <= y); }, [](I x, I y) { return Flag(x <= y); }, true}},
      {"Max",
       {[](double x, double y) { return x < y || std::isnan(y) ? y : x; }, [](I x, I y) { return std::max(x, y); }}},
      {"Min",
       {[](double x, double y) { return y < x || std::isnan(y) ? y : x; }, [](I x, I y) { return std::min(x, y); }}},
      {"Mul", {[](double x, double y) { return x * y; }, WrappedProduct}},
      {"Or", {nullptr, [](I x, I y) { return Flag(x != 0 || y != 0); }}},
      {"Pow", {[](double x, double y) { return std::pow(x, y); }, IntegerPower}},
      {"Sub", {[](double x, double y) { return x - y; }, [](I x, I y) { return WrappedSum(x, Negated(y)); }}},
      {"Xor", {nullptr, [](I x, I y) { return Flag((x != 0) != (y != 0)); }}},
  };
  return formulas;
}

std::vector<int64_t> SignedInts(const Tensor& tensor) {
  std::vector<int64_t> numbers = tensor.Ints();
  // Past the sign bit, a uint64 would order and divide wrongly.
  Require(tensor.type() != kUint64 || std::all_of(numbers.begin(), numbers.end(), [](int64_t n) { return n >= 0; }));
  return numbers;
}

Tensor ApplyFormula(const Operands& in, const Formula& formula, const Tensor& left, const Tensor& right) {
  const Shape shape = BroadcastShape(left.shape(), right.shape());
  const ElementType type = formula.gives_bool ? kBool : left.type();
  Require(IsComputable(left.type()) && IsComputable(right.type()));
  in.Admit(type, shape);
  const Tensor xs = Broadcast(in, left, shape);
  const bool one_y = right.element_count() == 1;
  const Tensor ys = one_y ? right : Broadcast(in, right, shape);
  if (IsFloat(left.type())) {
    Require(formula.on_floats != nullptr);
    return Produce(type, shape, [=](uint64_t first, size_t count) {
      std::vector<double> x = xs.Doubles(first, count);
      const std::vector<double> y = one_y ? ys.Doubles() : ys.Doubles(first, count);
      for (size_t i = 0; i < count; ++i) x[i] = formula.on_floats(x[i], y[one_y ? 0 : i]);
      return EncodeDoubles(type, x);
    });
  }
  // Never derived, since a division by zero must decline now.
  Require(formula.on_ints != nullptr && !IsFloat(right.type()) && xs.element_count() <= kHeldElements);
  std::vector<int64_t> x = SignedInts(xs);
  const std::vector<int64_t> y = SignedInts(ys);
  for (size_t i = 0; i < x.size(); ++i) x[i] = formula.on_ints(x[i], y[one_y ? 0 : i]);
  return Tensor::FromInts(type, shape, x);
}

Results Unary(const Operands& in) {
  return {ApplyFormula(in, UnaryFormulas().at(in.node().op_type()), in[0], ZeroTensor(in[0].type()))};
}

Tensor ApplyInTurn(const Operands& in, const Formula& formula) {
  // Before opset 7, `axis` aligns the second operand in another way. Each further operand nests the result deeper.
  Require(in.node().attribute("axis") == nullptr && in.size() <= 64);
  Tensor result = in[0];
  for (size_t index = 1; index < in.size(); ++index) {
    Require(in[index].type() == in[0].type() || in.node().Is("Pow"));
    result = ApplyFormula(in, formula, result, in[index]);
  }
  return result;
}

Results Binary(const Operands& in) {
  Require(in.size() == 2 || in.node().Is("Min") || in.node().Is("Max"));
  return {ApplyInTurn(in, BinaryFormulas().at(in.node().op_type()))};
}

Results Sum(const Operands& in) { return {ApplyInTurn(in, BinaryFormulas().at("Add"))}; }

Results Mod(const Operands& in) {
  Require(in.size() == 2);
  if (in.node().Int("fmod", 0) == 0) return {ApplyInTurn(in, {nullptr, Modulo})};
  return {ApplyInTurn(in, {[](double x, double y) { return std::fmod(x, y); }, Remainder})};
}

Results Clip(const Operands& in) {
  Tensor result = in[0];
  Require(IsComputable(result.type()));
  for (const size_t index : {size_t{1}, size_t{2}}) {
    const char* attribute = index == 1 ? "min" : "max";
    if (!in.Has(index) && in.node().attribute(attribute) == nullptr) continue;
    const Tensor bound = in.Has(index) ? in[index] : Tensor::Scalar(result.type(), in.node().Float(attribute, 0));
    Require(bound.element_count() == 1 && bound.type() == result.type());
    result = ApplyFormula(in, BinaryFormulas().at(index == 1 ? "Max" : "Min"), result, bound.WithShape({}));
  }
  return {result};
}

// A scale or zero point, spread over the shape of the data.
Tensor SpreadQuantizationParameter(const Operands& in, const Tensor& parameter) {
  if (parameter.element_count() == 1) return parameter.WithShape({});
  const Shape& shape = in[0].shape();
  const size_t axis = in.AxisOf(in[0]);
  const int64_t block = std::max<int64_t>(in.node().Int("block_size", 0), 0);
  Shape expected = block == 0 ? Shape{shape[axis]} : shape;
  if (block > 0) expected[axis] = (shape[axis] - 1) / block + 1;
  Require(parameter.shape() == expected);
  const int64_t inner = SizeOfAxes(shape, axis + 1, shape.size());
  return Pick(in, {parameter}, shape, [=, length = shape[axis]](int64_t index) {
    const int64_t along = index / inner % length;
    return block == 0 ? along : (index / inner / length * expected[axis] + along / block) * inner + index % inner;
  });
}

Results DequantizeLinear(const Operands& in) {
  const ElementType type = in[1].type();
  const int64_t asked = in.node().Int("output_dtype", 0);
  Require(IsFloat(type) && IsComputable(type) && (asked == 0 || asked == type));
  Require(IsFloat(in[0].type()) || IsInteger(in[0].type()));
  // A 16-bit float would round wider levels, or overflow, before they are scaled.
  Require(TraitsOf(in[0].type()).bits <= 8 || TraitsOf(type).bits >= 32);
  const Tensor zero = in.Has(2) ? in[2] : ZeroTensor(in[0].type());
  Require(zero.type() == in[0].type());
  const Tensor centred = ApplyFormula(in, BinaryFormulas().at("Sub"), CastTensor(in[0], type),
                                      SpreadQuantizationParameter(in, CastTensor(zero, type)));
  return {ApplyFormula(in, BinaryFormulas().at("Mul"), centred, SpreadQuantizationParameter(in, in[1]))};
}

}  // namespace

KernelList ElementwiseKernels() {
  KernelList kernels = {{"Clip", Clip}, {"DequantizeLinear", DequantizeLinear}, {"Mod", Mod}, {"Sum", Sum}};
  for (const auto& entry : UnaryFormulas()) kernels.emplace_back(entry.first, Unary);
  for (const auto& entry : BinaryFormulas()) kernels.emplace_back(entry.first, Binary);
  return kernels;
}

}  // namespace onnxsmith::evaluation
