// Before: y = MatMul(a, b). After: y = Einsum(a, b), with an equation that is given or derived from the ranks.
// Refused: an opset below 12. Left alone: unknown ranks, unless b is a matrix or a vector.
#include <algorithm>

#include "edits/common/node_rules.h"
#include "edits/common/parameters.h"
#include "edits/rewrites/rewrite.h"

namespace onnxsmith {
namespace {

// m, k and n are the axes of the product itself.
constexpr std::string_view kBatchLetters = "abcdefghijlopqrstuvwxyz";

struct EinsumTerms {
  std::string left;
  std::string right;
  std::string result;
};

// A letter does not broadcast, so an axis of size 1 that meets a larger one gets a letter of its own and is summed
// away. Where sizes may differ at run time, the axes that both sides have become an ellipsis, which does.
std::optional<EinsumTerms> BatchTerms(const Dims& left, const Dims& right) {
  const size_t shared = std::min(left.size(), right.size());
  if (left.size() + right.size() > kBatchLetters.size()) return std::nullopt;
  size_t used = std::max(left.size(), right.size()) - shared;
  EinsumTerms leading;
  leading.result = kBatchLetters.substr(0, used);
  (left.size() > right.size() ? leading.left : leading.right) = leading.result;
  EinsumTerms terms = leading;
  for (size_t from_end = shared; from_end > 0; --from_end) {
    const Dim& ours = left[left.size() - from_end];
    const Dim& theirs = right[right.size() - from_end];
    if (ours != theirs && ours != 1 && theirs != 1) {
      return EinsumTerms{leading.left + "...", leading.right + "...", leading.result + "..."};
    }
    const char letter = kBatchLetters[used++];
    terms.result += letter;
    terms.left += ours != theirs && ours == 1 ? kBatchLetters[used++] : letter;
    terms.right += ours != theirs && theirs == 1 ? kBatchLetters[used++] : letter;
  }
  return terms;
}

Dims BatchDimsOf(Dims dims) {
  dims.resize(dims.size() > 2 ? dims.size() - 2 : 0);
  return dims;
}

std::optional<std::string> DerivedEquation(const std::optional<Dims>& left, const std::optional<Dims>& right) {
  if (!right || right->empty() || (left && left->empty())) return std::nullopt;
  const std::string_view columns = right->size() > 1 ? "n" : "";
  if (!left) return right->size() > 2 ? std::nullopt : std::optional(Text("...k,k", columns, "->...", columns));
  const std::string_view rows = left->size() > 1 ? "m" : "";
  const std::optional<EinsumTerms> batch = BatchTerms(BatchDimsOf(*left), BatchDimsOf(*right));
  if (!batch) return std::nullopt;
  return Text(batch->left, rows, "k,", batch->right, "k", columns, "->", batch->result, rows, columns);
}

// The letters of one term, without its ellipsis; nothing if it is malformed.
std::optional<std::string> LettersOf(std::string term) {
  if (const size_t dots = term.find("..."); dots != std::string::npos) term.erase(dots, 3);
  const auto is_letter = [](char letter) {
    return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z');
  };
  return std::all_of(term.begin(), term.end(), is_letter) ? std::optional(term) : std::nullopt;
}

Hindrance EquationObstacle(std::string equation, const Node& node, ShapesInCalls& shapes) {
  const std::string quoted = Quoted(equation);
  std::erase(equation, ' ');
  const size_t arrow = std::min(equation.find("->"), equation.size());
  const size_t comma = equation.find(',');
  if (comma > arrow) return Text("the equation ", quoted, " needs two inputs, as in 'mk,kn->mn'");
  const std::string terms[] = {equation.substr(0, comma), equation.substr(comma + 1, arrow - comma - 1)};
  for (size_t side = 0; side < 2; ++side) {
    const std::optional<std::string> letters = LettersOf(terms[side]);
    if (!letters) return Text("the equation ", quoted, " is malformed");
    const std::optional<Dims> dims = shapes.DimsOf(*node.input(side));
    if (dims && (*letters == terms[side] ? letters->size() != dims->size() : letters->size() > dims->size())) {
      return Text(Quoted(node.input(side)->name()), " has rank ", dims->size(), ", which ", quoted, " does not fit");
    }
  }
  const std::optional<std::string> result = LettersOf(equation.substr(std::min(arrow + 2, equation.size())));
  if (!result || result->find_first_not_of(terms[0] + terms[1]) != std::string::npos) {
    return Text("the result of the equation ", quoted, " is malformed");
  }
  return std::nullopt;
}

Hindrance MatMulAsEinsum(Call& call, Node& node, ShapesInCalls& shapes, std::optional<std::string> equation) {
  const onnx::OpSchema& schema = *RequireSchema(node.graph(), "Einsum", "");
  const ElementType type = shapes.ElementTypeOf(*node.input(1));
  if (type != kUndefined && !AllowsType(schema.inputs()[0], type)) return Text("Einsum does not take ", NameOf(type));
  Value& output = *node.output();
  if (equation) {
    if (Hindrance obstacle = EquationObstacle(*equation, node, shapes)) return obstacle;
    output.MarkStale();
  } else {
    equation = DerivedEquation(shapes.DimsOf(*node.input(0)), shapes.DimsOf(*node.input(1)));
    if (!equation) return "the ranks of its inputs are unknown, so it needs an equation";
  }
  NodeBuilder builder(node);
  Value& result = builder.Add("Einsum", {node.input(0), node.input(1)}, {StringAttribute("equation", *equation)});
  RequireTypesFit(builder, shapes);
  FinishRewrite(call, builder, node, result, *result.producer());
  return std::nullopt;
}

// Commas belong to the equations, so text holds several only between semicolons.
std::vector<std::string> GivenEquations(const Call& call) {
  if (!call.Has("equations")) return {};
  const Json& given = call.Argument("equations");
  std::vector<std::string> equations;
  for (const Json& item : given.is_array() ? given : Json::array({given})) {
    const std::string text = Normalize(Kind::kString, item).get<std::string>();
    for (std::string& equation : SplitAt(text, ';')) equations.push_back(std::move(equation));
  }
  const size_t nodes = call.GetNodes("nodes").size();
  if (nodes == 0 || (equations.size() != 1 && equations.size() != nodes)) {
    Refuse(Code::kBadArgument, "Give 'nodes', and one equation for all of them or one for each.");
  }
  equations.resize(nodes, std::string(equations[0]));
  return equations;
}

void RunMatMulToEinsum(Call& call) {
  const std::vector<std::string> equations = GivenEquations(call);
  std::map<Id, std::string> equation_of;
  size_t next = 0;
  for (const Node* node : equations.empty() ? std::vector<Node*>() : call.GetNodes("nodes")) {
    equation_of[node->id()] = equations[next++];
  }
  ShapesInCalls shapes(call.model());
  RewriteNodes(call, "MatMul", [&](Node& node) {
    const std::string& given = equation_of[node.id()];
    return MatMulAsEinsum(call, node, shapes, given.empty() ? std::nullopt : std::optional(given));
  });
}

const Registration kMatMulToEinsum({
    .name = "matmulToEinsum",
    .group = "Rewrites",
    .help = "Turns each MatMul into an Einsum.",
    .parameters = Concatenated({
        RewrittenNodesParameters(),
        {WithType(Optional("equations", Kind::kJson,
                           "One equation for all the nodes, or one for each between semicolons."),
                  "string | string[]")},
    }),
    .run = RunMatMulToEinsum,
    .result = "NewNodes",
    .details = "A derived equation keeps the results, broadcasting included. A given one is checked against the ranks "
               "and otherwise taken as it is. Einsum needs opset 12.",
});

}  // namespace
}  // namespace onnxsmith
