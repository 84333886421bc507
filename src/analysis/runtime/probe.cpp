#include "analysis/runtime/probe.h"

#include <algorithm>
#include <array>
#include <limits>
#include <ranges>

#include "analysis/runtime/lift_value.h"
#include "graph/sorting.h"
#include "operators/traits.h"
#include "support/error.h"

namespace onnxsmith {
namespace {

constexpr int64_t kLeastOpset = 7;
constexpr double kInfinity = std::numeric_limits<double>::infinity();
// Functions that call each other multiply the rows.
constexpr size_t kMostRows = size_t{1} << 21;
constexpr int kDeepestScope = 100;

// What one scope's numbers are joined from: a value to measure, or the numbers of a subgraph or a call.
struct Piece {
  Value* value;
  const Measurement* measurement = nullptr;
  // Only for a subgraph, whose numbers come once for each time that it ran.
  size_t repeated_length = 0;
};

// The greatest of each number over however many times a subgraph ran.
Value& FoldRuns(ProbeBuilder& builder, Value& runs, size_t length) {
  const auto columns = static_cast<int64_t>(length);
  Value& never = builder.Constant(Tensor::FromDoubles(kFloat32, {columns}, std::vector(length, -kInfinity)));
  Value& all = builder.Concat({&builder.Flat(runs), &never});
  Value& shape = builder.Constant(Tensor::Int64List(std::array<int64_t, 2>{-1, columns}));
  std::vector<Value*> inputs = {&builder.Add("Reshape", {&all, &shape})};
  std::vector<Attribute> attributes = {IntAttribute("keepdims", 0)};
  constexpr std::array<int64_t, 1> kAxes = {0};
  if (runs.graph().Opset() >= FindOperator("ReduceMax")->operands_since) {
    inputs.push_back(&builder.Constant(Tensor::Int64List(kAxes)));
  } else {
    attributes.push_back(IntsAttribute("axes", kAxes));
  }
  return builder.Add("ReduceMax", std::move(inputs), std::move(attributes));
}

Value& Reduce(ProbeBuilder& builder, const Piece& piece) {
  if (piece.repeated_length > 0) return FoldRuns(builder, *piece.value, piece.repeated_length);
  if (piece.measurement == nullptr) return *piece.value;
  const auto [statistic, type] = *piece.measurement;
  Value& floats = type == kFloat32 ? *piece.value : builder.Add("Cast", {piece.value}, {IntAttribute("to", kFloat32)});
  return builder.Concat(statistic->build(builder, floats));
}

// ONNX Runtime works back from the outputs, and of a node's inputs takes the one that is made last in the file first.
// So with the first value's nodes last, each value is reduced as soon as it is made, and then freed.
Value& ReduceAndJoin(Graph& graph, const std::vector<Piece>& pieces) {
  ProbeBuilder builder(graph);
  std::vector<Value*> parts;
  for (const Piece& piece : std::views::reverse(pieces)) parts.push_back(&Reduce(builder, piece));
  std::ranges::reverse(parts);
  return builder.Concat(std::move(parts));
}

class Prober {
 public:
  explicit Prober(const std::unordered_map<const Value*, Measurement>& wanted) : wanted_(&wanted) {}

  Probe ProbeScope(Graph& graph, int depth) {
    Scope scope;
    if (graph.Opset() < kLeastOpset || depth > kDeepestScope) return scope.probe;
    for (Value* input : graph.FedInputs()) Measure(scope, *input);
    for (Node* node : TopologicalOrder(graph)) {
      const std::vector<Value*> outputs = node->outputs();
      Enter(scope, *node, depth + 1);
      for (Value* output : outputs) {
        if (output != nullptr) Measure(scope, *output);
      }
    }
    if (!scope.pieces.empty()) scope.probe.numbers = &ReduceAndJoin(graph, scope.pieces);
    return std::move(scope.probe);
  }

 private:
  struct Scope {
    Probe probe;
    std::vector<Piece> pieces;
    std::unordered_map<const Value*, size_t> offsets;
  };

  void Measure(Scope& scope, Value& value) const {
    const auto wanted = wanted_->find(&value);
    if (wanted == wanted_->end()) return;
    // The same elements in another order need no nodes of their own.
    const Node* maker = value.producer();
    const bool reorders = maker != nullptr && (HasTrait(*maker, trait::kReshapes) || maker->Is("Transpose"));
    const auto source = reorders ? scope.offsets.find(maker->input(0)) : scope.offsets.end();
    size_t offset = scope.probe.length;
    if (source != scope.offsets.end() && wanted_->at(source->first) == wanted->second) {
      offset = source->second;
    } else {
      scope.pieces.push_back({.value = &value, .measurement = &wanted->second});
      scope.probe.length += wanted->second.statistic->width;
    }
    scope.offsets.emplace(&value, offset);
    scope.probe.rows.push_back({&value, offset});
  }

  static void Adopt(Scope& scope, const Probe& inner, Piece piece) {
    if (scope.probe.rows.size() + inner.rows.size() > kMostRows) {
      Refuse(Code::kLimit, "The model is too large to measure: it computes more than ", kMostRows, " values.");
    }
    for (const ProbeRow& row : inner.rows) scope.probe.rows.push_back({row.value, scope.probe.length + row.offset});
    scope.probe.length += inner.length;
    scope.pieces.push_back(piece);
  }

  void Enter(Scope& scope, Node& node, int depth) {
    if (Graph* function = node.model().FunctionCalledBy(node)) {
      const Probe& inner = ProbeFunction(*function, depth);
      if (inner.numbers == nullptr) return;
      Value& numbers = node.graph().NewValue("probe");
      node.SetOutput(function->outputs().size() - 1, &numbers);
      Adopt(scope, inner, {.value = &numbers});
    } else if (HasTrait(node, trait::kRunsBodies)) {
      for (Graph* subgraph : node.Subgraphs()) {
        const Probe inner = ProbeScope(*subgraph, depth);
        if (inner.numbers == nullptr) continue;
        Adopt(scope, inner, {.value = &LiftOneScope(*inner.numbers, kFloat32), .repeated_length = inner.length});
      }
    }
  }

  const Probe& ProbeFunction(Graph& function, int depth) {
    // A function that calls itself finds its own entry still empty.
    const auto [entry, is_new] = functions_.try_emplace(&function);
    Probe& probe = entry->second;
    if (!is_new) return probe;
    probe = ProbeScope(function, depth);
    if (probe.numbers != nullptr) function.InsertOutput(function.outputs().size(), Port(*probe.numbers));
    return probe;
  }

  const std::unordered_map<const Value*, Measurement>* wanted_;
  std::unordered_map<const Graph*, Probe> functions_;
};

}  // namespace

Probe AddProbe(Model& model, const std::unordered_map<const Value*, Measurement>& wanted) {
  if (model.graph().Opset() == 0) model.SetOpset("", kLeastOpset);
  return Prober(wanted).ProbeScope(model.graph(), 0);
}

}  // namespace onnxsmith
