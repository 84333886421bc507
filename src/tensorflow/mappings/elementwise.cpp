// Arithmetic, comparisons, activations and casts. All keep the order in which their inputs are stored.

#include "tensorflow/mapping.h"

namespace onnxsmith::tensorflow {
namespace {

Operand MapSameName(Builder& b, Site& node) {
  return {b.Op(node.def.op(), {node.input(0).value}), node.input(0).order};
}

// The row holds a formula, and after a space another for integers if they need one.
Operand MapFormula(Builder& b, Site& node) {
  const size_t space = node.detail.find(' ');
  const bool for_integers = space != std::string_view::npos && IsInteger(b.TypeOf(node.input(0).value));
  return Formula(b, for_integers ? node.detail.substr(space + 1) : node.detail.substr(0, space), node.inputs);
}

Operand MapIdentity(Builder& /*b*/, Site& node) { return node.input(0); }

Operand MapIdentityN(Builder& /*b*/, Site& node) { return node.Outputs(node.inputs); }

Operand MapAddN(Builder& b, Site& node) {
  Operand sum = node.input(0);
  for (size_t i = 1; i < node.inputs.size(); ++i) sum = Formula(b, "Add(x,y)", {sum, node.inputs[i]});
  return sum;
}

Operand MapBiasAdd(Builder& b, Site& node) {
  Value* bias = node.Plain(1);
  if (Attr(node.def, "data_format").s() == "NCHW" && RankOf(b, node.input(0)) > 2) {
    bias = b.Op("Unsqueeze", {bias, b.List(Sequence(1, RankOf(b, node.input(0)) - 1))});
  }
  return Formula(b, "Add(x,y)", {node.input(0), bias});
}

Operand MapLeakyRelu(Builder& b, Site& node) {
  const Operand& x = node.input(0);
  return {b.Op("LeakyRelu", {x.value}, {{"alpha", FloatAttr(node.def, "alpha", 0.2F)}}), x.order};
}

Operand MapCast(Builder& b, Site& node) {
  const Operand& x = node.input(0);
  const ElementType type = TypeAttr(node.def, "DstT", kUndefined);
  if (BoolAttr(node.def, "Truncate") && IsFloat(type)) {
    Refuse(Code::kUnsupported, "It truncates, and ONNX's Cast rounds.");
  }
  return {b.Cast(x.value, type), x.order};
}

Operand MapSelect(Builder& b, Site& node) {
  Operand condition = node.input(0);
  // The first version matches a vector with the first axis, where broadcasting would match it with the last.
  if (node.def.op() == "Select" && RankOf(b, condition) == 1 && RankOf(b, node.input(1)) > 1) {
    condition = b.Op("Unsqueeze", {condition.value, b.List(Sequence(1, RankOf(b, node.input(1))))});
  }
  // ONNX Runtime has no Where for booleans.
  const bool logical = b.TypeOf(node.input(1).value) == kBool;
  return Formula(b, logical ? "Or(And(x,y),And(Not(x),z))" : "Where(x,y,z)", {condition, node.input(1), node.input(2)});
}

constexpr Mapping kElementwise[] = {
    {"Abs Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Elu Erf Exp Floor IsInf Log Neg Reciprocal Relu Round Selu "
     "Sigmoid Sign Sin Sinh Softplus Softsign Sqrt Tan Tanh",
     MapSameName},
    {"CheckNumerics EnsureShape Identity PlaceholderWithDefault PreventGradient Print Snapshot StopGradient",
     MapIdentity},
    {"IdentityN", MapIdentityN},
    {"AccumulateNV2 AddN", MapAddN},
    {"BiasAdd BiasAddV1", MapBiasAdd},
    {"Cast", MapCast},
    {"LeakyRelu", MapLeakyRelu},
    {"Select SelectV2", MapSelect},

    {"Add AddV2", MapFormula, "Add(x,y)"},
    {"Sub", MapFormula, "Sub(x,y)"},
    {"Mul", MapFormula, "Mul(x,y)"},
    {"Div RealDiv", MapFormula, "Div(x,y)"},
    {"Pow", MapFormula, "Pow(x,y)"},
    {"Maximum", MapFormula, "Max(x,y)"},
    {"Minimum", MapFormula, "Min(x,y)"},
    {"ClipByValue", MapFormula, "Max(Min(x,z),y)"},
    {"Square", MapFormula, "Mul(x,x)"},
    {"SquaredDifference", MapFormula, "Mul(Sub(x,y),Sub(x,y))"},
    // The two remainders of integers differ by y just where Div rounds up, and no step can overflow.
    {"FloorDiv", MapFormula, "Floor(Div(x,y)) Sub(Div(x,y),Div(Sub(Mod(x,y),Sub(x,Mul(Div(x,y),y))),y))"},
    {"FloorMod", MapFormula, "Where(Less(Mul(Sign(Fmod(x,y)),Sign(y)),0),Add(Fmod(x,y),y),Fmod(x,y)) Mod(x,y)"},
    {"TruncateDiv", MapFormula, "Mul(Sign(Div(x,y)),Floor(Abs(Div(x,y)))) Div(x,y)"},
    {"Mod TruncateMod", MapFormula, "Fmod(x,y) Sub(x,Mul(Div(x,y),y))"},
    {"DivNoNan", MapFormula, "Where(Equal(y,0),0,Div(x,y))"},
    {"MulNoNan", MapFormula, "Where(Equal(y,0),0,Mul(x,y))"},
    {"Xdivy", MapFormula, "Where(Equal(x,0),0,Div(x,y))"},
    {"Xlogy", MapFormula, "Where(Equal(x,0),0,Mul(x,Log(y)))"},
    // A zero has the sign of its reciprocal.
    {"Atan2", MapFormula,
     "Add(Atan(Where(Equal(Abs(x),Abs(y)),Mul(Sign(x),Sign(y)),Div(x,y))),Where(Less(Add(y,Reciprocal(y)),0),"
     "Where(Less(Add(x,Reciprocal(x)),0),-3.141592653589793,3.141592653589793),0))"},

    {"Inv", MapFormula, "Reciprocal(x)"},
    {"Rsqrt", MapFormula, "Reciprocal(Sqrt(x))"},
    {"Rint", MapFormula, "Round(x)"},
    {"Erfc", MapFormula, "Sub(1,Erf(x))"},
    // Near zero the plain forms lose every digit of x.
    {"Expm1", MapFormula, "Where(Less(Abs(x),1),Div(Mul(Tanh(Mul(x,0.5)),2),Sub(1,Tanh(Mul(x,0.5)))),Sub(Exp(x),1))"},
    {"Log1p", MapFormula,
     "Where(Less(Abs(x),1),Where(Equal(Add(x,1),1),x,Mul(Log(Add(x,1)),Div(x,Sub(Add(x,1),1)))),Log(Add(x,1)))"},
    {"Relu6", MapFormula, "Clip(x,0,6)"},

    {"Equal", MapFormula, "Equal(x,y)"},
    {"NotEqual", MapFormula, "Not(Equal(x,y))"},
    {"Less", MapFormula, "Less(x,y)"},
    {"LessEqual", MapFormula, "LessOrEqual(x,y)"},
    {"Greater", MapFormula, "Greater(x,y)"},
    {"GreaterEqual", MapFormula, "GreaterOrEqual(x,y)"},
    {"LogicalAnd", MapFormula, "And(x,y)"},
    {"LogicalOr", MapFormula, "Or(x,y)"},
    {"LogicalNot", MapFormula, "Not(x)"},
    {"IsNan", MapFormula, "IsNaN(x)"},
    {"IsFinite", MapFormula, "Not(Or(IsNaN(x),IsInf(x)))"},
};

}  // namespace

std::span<const Mapping> ElementwiseMappings() { return kElementwise; }

}  // namespace onnxsmith::tensorflow
