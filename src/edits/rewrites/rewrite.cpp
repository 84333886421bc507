#include "edits/rewrites/rewrite.h"

#include <numeric>

#include "analysis/basics.h"
#include "edits/common/listed_initializers.h"
#include "edits/common/node_rules.h"
#include "edits/common/parameters.h"
#include "edits/common/wiring.h"
#include "graph/constants.h"
#include "graph/rewiring.h"
#include "operators/operands.h"
#include "support/progress.h"
#include "tensor/transforms.h"

namespace onnxsmith {
namespace {

constexpr int kNodesOverWeight = 8;
constexpr size_t kListedObstacles = 5;

std::vector<Node*> NodesToRewrite(const Call& call, std::string_view op_type) {
  if (call.Has("nodes")) return call.GetNodes("nodes");
  std::vector<Node*> nodes;
  for (const Graph* graph : SearchedGraphs(call)) {
    for (Node* node : graph->Nodes()) {
      if (node->Is(op_type)) nodes.push_back(node);
    }
  }
  return nodes;
}

// Adds the constants that it is made of to `sources`.
std::optional<Tensor> WeightWithin(Value* value, int steps, std::vector<Value*>& sources) {
  if (std::optional<Tensor> constant = ConstantOf(value)) {
    sources.push_back(value);
    return constant;
  }
  const Node* node = value != nullptr ? value->producer() : nullptr;
  if (node == nullptr || steps == 0 || node->HasAttributeReference()) return std::nullopt;
  const std::string_view name = OperatorName(*node);
  if (name != "Identity" && name != "Transpose" && name != "Reshape") return std::nullopt;
  std::optional<Tensor> source = WeightWithin(node->input(0), steps - 1, sources);
  if (!source || node->Is("Identity")) return source;
  if (node->Is("Reshape")) {
    sources.push_back(node->input(1));
    std::optional<Shape> shape = Operands(*node).ConstantList("shape");
    if (shape) shape = ResolveReshape(source->shape(), *shape, node->Int("allowzero", 0) != 0);
    return shape ? std::optional(source->WithShape(*shape)) : std::nullopt;
  }
  if (!source->readable()) return std::nullopt;
  std::vector<int64_t> reversed(source->rank());
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  return TransposeTensor(*source, node->Ints("perm").value_or(reversed)).Replacing(*source);
}

// Beside its source, unless a custom operator lies between: ONNX Runtime passes no types into its subgraph.
Graph& HomeForWeight(const Value& source, Graph& reader) {
  for (Graph* graph = &reader; graph != &source.graph() && graph->owner() != nullptr; graph = graph->parent()) {
    if (!IsDefaultDomain(graph->owner()->domain())) return *graph;
  }
  return source.graph();
}

}  // namespace

void RewriteNodes(Call& call, std::string_view op_type, const std::function<Hindrance(Node& node)>& rewrite) {
  ReportNodes(call.result(), {});
  const std::vector<Node*> nodes = NodesToRewrite(call, op_type);
  size_t done = 0;
  size_t left = 0;
  std::vector<Value*> reads;
  for (Node* node : nodes) {
    if (++done % 1024 == 0)
      ReportProgress("Rewriting nodes", static_cast<double>(done), static_cast<double>(nodes.size()));
    if (node->removed()) continue;
    const bool is_whole = node->input(0) != nullptr && node->input(1) != nullptr && node->output() != nullptr &&
                          node->outputs().size() == 1;
    const Hindrance obstacle = !node->Is(op_type)             ? Text("it is no ", op_type)
                               : OperatorOf(*node) == nullptr ? Text("its opset is newer than onnxsmith knows")
                               : !is_whole                    ? Text("it lacks an input or its output")
                                                              : rewrite(*node);
    if (!obstacle) {
      reads.insert(reads.end(), node->inputs().begin(), node->inputs().end());
      continue;
    }
    if (call.Has("nodes")) Refuse(Code::kUnsupported, "Cannot rewrite ", Describe(*node), ": ", *obstacle, ".");
    if (++left <= kListedObstacles) call.Note("Left ", Describe(*node), " alone: ", *obstacle, ".");
  }
  RemoveIfUnread(std::move(reads));
  if (left > kListedObstacles)
    call.Note("Left ", Counted(left - kListedObstacles, Text("more ", op_type, " node")), " alone.");
  if (call.result()["nodes"].empty()) call.Warn("No ", op_type, " node qualifies, so nothing was changed.");
}

std::vector<Parameter> RewrittenNodesParameters() {
  return {
      Optional("nodes", Kind::kNodes, "The nodes to rewrite; by default all that qualify."),
      Optional("scope", Kind::kScope, "Look only within this subgraph or function."),
  };
}

void FinishRewrite(Call& call, NodeBuilder& builder, Node& node, Value& result, Node& main) {
  const size_t others = builder.nodes().size() - 1;
  call.Note("Replaced ", Describe(node), " by ", Describe(main),
            others > 0 ? Text(" and ", Counted(others, "node"), " around it.") : ".");
  HandOver(result, *node.output());
  node.Remove();
  ReportNodes(call.result(), {&main});
}

void RequireTypesFit(const NodeBuilder& builder, ShapesInCalls& shapes) {
  for (const Node* node : builder.nodes()) {
    const std::string conflict = shapes.TypeConflictOf(*node);
    if (!conflict.empty()) Refuse(Code::kTypeMismatch, "The new ", conflict);
  }
}

void WarnOfShapeConflict(Call& call, const Node& node, ShapesInCalls& shapes) {
  const std::string conflict = shapes.ConflictOf(node);
  if (!conflict.empty()) call.Warn("As it stands, ", Describe(node), " cannot run: ", conflict, ".");
}

Hindrance ConvTypeObstacle(const Call& call, const Graph& graph, ElementType type) {
  if (type == kUndefined) return "its element type is unknown";
  if (!AllowsType(RequireSchema(graph, "Conv", "")->inputs()[0], type))
    return Text("Conv does not take ", NameOf(type));
  if (type == kFloat64 && !call.Has("nodes")) return "ONNX Runtime has no float64 Conv; name the node to insist";
  return std::nullopt;
}

std::optional<Tensor> WeightOf(Value* value) {
  std::vector<Value*> sources;
  return WeightWithin(value, kNodesOverWeight, sources);
}

Value& DerivedWeights::Get(Value& source, Graph& reader, std::string_view form,
                           const std::function<Tensor(const Tensor&)>& derive) {
  Graph& home = HomeForWeight(source, reader);
  Value*& made = made_[{source.id(), home.id(), std::string(form)}];
  if (made != nullptr && made->is_defined()) return *made;
  std::vector<Value*> sources;
  const Tensor weight = *WeightWithin(&source, kNodesOverWeight, sources);
  for (Value* constant : sources) {
    if (constant != nullptr && MayBeFed(*constant)) defaults_.push_back(constant);
  }
  try {
    made = &AddConstant(home, source.name() + "_conv", derive(weight).Replacing(weight));
  } catch (const Error& error) {
    Refuse(error.code(), "Cannot convert the weight ", Quoted(source.name()), ". ", error.what());
  }
  in_order_.emplace_back(&source, made);
  return *made;
}

void DerivedWeights::Finish() {
  MakeFinal(*call_, defaults_);
  for (const auto& [source, made] : in_order_) {
    if (made->is_defined() && made->graph().model().ValuesNamed(source->name()).empty()) made->Rename(source->name());
  }
}

}  // namespace onnxsmith
