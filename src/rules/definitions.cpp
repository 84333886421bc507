// Operators in terms of simpler ones. The opset converter spells them out, and the simplifier recognises some.
#include <algorithm>

#include "rules/rule.h"
#include "support/error.h"

namespace onnxsmith::rules {

const std::vector<Rule>& Definitions() {
  static const std::vector<Rule> rules = {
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
  };
  return rules;
}

const Rule& Definition(std::string_view name) {
  const auto found = std::ranges::find(Definitions(), name, &Rule::name);
  if (found == Definitions().end()) Refuse(Code::kInternal, "No definition is named ", Quoted(name), ".");
  return *found;
}

}  // namespace onnxsmith::rules
