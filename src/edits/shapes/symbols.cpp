#include "edits/shapes/symbols.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <set>

#include "analysis/shapes/declarations.h"

namespace onnxsmith {
namespace {

// Sums, products, quotients that round down, floor(), min() and max(), as SymPy and our own Dim print them.
class DimParser {
 public:
  explicit DimParser(std::string_view text) : rest_(text) {}

  std::optional<Dim> Parse() {
    const Dim sum = Sum();
    return valid_ && rest_.find_first_not_of(' ') == std::string_view::npos && sum.is_expressible() ? std::optional(sum)
                                                                                                    : std::nullopt;
  }

 private:
  bool Take(std::string_view token) {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    if (!valid_ || !rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  Dim Closed(Dim inner) {
    valid_ = Take(")");
    return inner;
  }

  Dim Sum() {
    Dim sum = Take("-") ? Dim(0) - Term() : Term();
    while (true) {
      const bool adds = Take("+");
      if (!adds && !Take("-")) return sum;
      sum = adds ? sum + Term() : sum - Term();
    }
  }

  Dim Term() {
    Dim product = Operand();
    while (true) {
      const bool multiplies = Take("*");
      if (!multiplies && !Take("//") && !Take("/")) return product;
      // In floor(H/2 + 1/2) the fractions add up before they are rounded, which whole numbers cannot follow.
      product = multiplies ? product * Operand() : FloorDivide(product, Operand());
      if (!multiplies && in_floor_ && !rest_.starts_with(')')) valid_ = false;
    }
  }

  Dim Operand() {
    if (Take("floor(")) {
      const bool outer = std::exchange(in_floor_, true);
      const Dim inner = Term();
      in_floor_ = outer;
      return Closed(inner);
    }
    if (Take("(")) return Closed(Sum());
    const bool least = Take("min(") || Take("Min(");
    if (least || Take("max(") || Take("Max(")) {
      const Dim first = Sum();
      valid_ = Take(",");
      const Dim second = Sum();
      return Closed(least ? Min(first, second) : Max(first, second));
    }
    const auto in_word = [](char letter) {
      return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == '.';
    };
    const std::string_view word(rest_.begin(), std::find_if_not(rest_.begin(), rest_.end(), in_word));
    rest_.remove_prefix(word.size());
    valid_ = valid_ && !word.empty();
    int64_t number = 0;
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
    return error == std::errc() && end == word.data() + word.size() ? Dim(number) : Dim::Symbol(word);
  }

  std::string_view rest_;
  bool valid_ = true;
  bool in_floor_ = false;
};

void ForEachDeclaredDim(onnx::TypeProto& type, const std::function<void(onnx::TensorShapeProto::Dimension&)>& visit) {
  onnx::TypeProto* inner = &type;
  while (inner->has_sequence_type() || inner->has_optional_type() || inner->has_map_type()) {
    if (inner->has_map_type()) {
      if (!inner->map_type().has_value_type()) return;
      inner = inner->mutable_map_type()->mutable_value_type();
    } else {
      if (!inner->sequence_type().has_elem_type() && !inner->optional_type().has_elem_type()) return;
      inner = inner->has_sequence_type() ? inner->mutable_sequence_type()->mutable_elem_type()
                                         : inner->mutable_optional_type()->mutable_elem_type();
    }
  }
  if (!inner->tensor_type().has_shape() && !inner->sparse_tensor_type().has_shape()) return;
  auto* shape = inner->has_tensor_type() ? inner->mutable_tensor_type()->mutable_shape()
                                         : inner->mutable_sparse_tensor_type()->mutable_shape();
  for (auto& dim : *shape->mutable_dim()) visit(dim);
}

struct SymbolList {
  std::vector<std::string> names;
  std::set<std::string> known;

  void AddFrom(onnx::TypeProto type) {
    ForEachDeclaredDim(type, [this](const auto& dim) {
      if (!dim.dim_param().empty() && known.insert(dim.dim_param()).second) names.push_back(dim.dim_param());
    });
  }
};

}  // namespace

Dim ParseDimParam(std::string_view text) {
  // This also bounds the parser's depth.
  constexpr size_t kLongestExpression = 400;
  const auto parsed = text.size() <= kLongestExpression ? DimParser(text).Parse() : std::nullopt;
  return parsed && !parsed->constant() ? *parsed : Dim::Symbol(text);
}

std::vector<std::string> InputSymbols(const Graph& graph) {
  SymbolList list;
  for (const Port& port : graph.inputs()) list.AddFrom(port.info->type());
  return list.names;
}

std::vector<std::string> AllSymbols(Model& model) {
  SymbolList list;
  for (Graph* graph : model.AllGraphs()) {
    ChangeDeclarations(*graph, [&list](Value&, Declaration, onnx::TypeProto& type) { list.AddFrom(type); });
  }
  return list.names;
}

void SubstituteSymbols(Model& model, const SymbolValues& values) {
  const auto value_of = [&values](const std::string& name) {
    const auto found = values.find(name);
    return found == values.end() ? std::nullopt : std::optional(found->second);
  };
  const auto substitute = [&](onnx::TensorShapeProto::Dimension& dim) {
    if (dim.dim_param().empty()) return;
    if (const auto whole = value_of(dim.dim_param())) return WriteDim(*whole, dim);
    const Dim expression = ParseDimParam(dim.dim_param());
    if (const Dim replaced = expression.Substitute(value_of); replaced != expression) WriteDim(replaced, dim);
  };
  for (Graph* graph : model.AllGraphs()) {
    ChangeDeclarations(*graph,
                       [&](Value&, Declaration, onnx::TypeProto& type) { ForEachDeclaredDim(type, substitute); });
  }
}

}  // namespace onnxsmith
