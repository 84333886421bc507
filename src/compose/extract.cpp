// Before: any model. After: only what computes the outputs from the inputs, which may lie in a branch or a loop body.
// Refused: a needed input that is not listed, a boundary of unknown type or rank, a value inside a function.
#include "compose/extract.h"

#include <algorithm>
#include <unordered_set>

#include "compose/boundary.h"
#include "compose/constant_nodes.h"
#include "compose/region_export.h"
#include "graph/sorting.h"
#include "graph/tensor_masks.h"
#include "operation/operation.h"

namespace onnxsmith {
namespace {

using NodeSet = std::unordered_set<const Node*>;

Graph& CommonScope(std::span<Node* const> nodes, std::string_view argument) {
  if (nodes.empty()) Refuse(Code::kBadArgument, "'", argument, "' lists no node.");
  Graph& graph = nodes.front()->graph();
  for (const Node* node : nodes) {
    if (&node->graph() == &graph) continue;
    Refuse(Code::kBadArgument, "The nodes of '", argument, "' must lie in one graph, but ", Describe(*nodes.front()),
           " is in ", Describe(graph), " and ", Describe(*node), " in ", Describe(node->graph()), ".");
  }
  return graph;
}

bool IsConstantOrLiteral(const Value& value, const ConstantNodes& constants) {
  return constants.IsConstant(value) || (value.producer() != nullptr && value.producer()->Is("Constant"));
}

// What `cuts` read, and the graph's outputs that do not depend on them.
std::vector<Value*> OutputsBefore(const std::vector<Node*>& cuts, const ConstantNodes& constants) {
  const Graph& graph = CommonScope(cuts, "before");
  NodeSet dropped(cuts.begin(), cuts.end());
  const auto is_dropped = [&](const Value* value) { return dropped.contains(value->producer()); };
  for (const Node* node : TopologicalOrder(graph)) {
    const std::vector<Value*> reads = node->Reads();
    if (std::any_of(reads.begin(), reads.end(), is_dropped)) dropped.insert(node);
  }
  std::vector<Value*> outputs = graph.is_main() ? DistinctOutputs(graph) : std::vector<Value*>();
  std::unordered_set<const Value*> seen(outputs.begin(), outputs.end());
  for (const Node* cut : cuts) {
    for (Value* read : cut->Reads()) {
      if (read->producer() == nullptr || IsConstantOrLiteral(*read, constants)) continue;
      if (seen.insert(read).second) outputs.push_back(read);
    }
  }
  std::erase_if(outputs, is_dropped);
  if (outputs.empty()) Refuse(Code::kBadArgument, "Nothing is computed before ", Describe(*cuts.front()), ".");
  return outputs;
}

// The chosen nodes with their constants. Outputs are the results that are read elsewhere, or not at all.
Region RegionOfNodes(const std::vector<Node*>& nodes, const RegionTracer& tracer, const ConstantNodes& constants) {
  Graph& graph = CommonScope(nodes, "nodes");
  const NodeSet chosen(nodes.begin(), nodes.end());
  const auto is_outside = [&](const Use& use) { return !chosen.contains(graph.AncestorOf(*use.node)); };
  const auto is_read = [](const Value* value) { return value != nullptr && value->is_read(); };
  std::vector<Value*> outputs;
  for (const Node* node : nodes) {
    const bool dead = std::none_of(node->outputs().begin(), node->outputs().end(), is_read);
    for (Value* output : node->outputs()) {
      if (output == nullptr) continue;
      const bool leaves = output->is_output() || std::any_of(output->uses().begin(), output->uses().end(), is_outside);
      if (dead || (leaves && (output->is_output() || !constants.Contains(*node)))) outputs.push_back(output);
    }
  }
  if (outputs.empty()) Refuse(Code::kBadArgument, "The chosen nodes compute only constants.");
  tracer.Sort(outputs);
  return tracer.Trace(std::move(outputs), [&](const Value& value) {
    return !chosen.contains(value.producer()) && !IsConstantOrLiteral(value, constants);
  });
}

std::vector<Value*> RequestedOutputs(const Call& call) {
  std::vector<Value*> outputs = call.GetValues("outputs");
  if (call.Has("before")) {
    const std::unordered_set<const Value*> listed(outputs.begin(), outputs.end());
    for (Value* value : OutputsBefore(call.GetNodes("before"), ConstantNodes(call.model()))) {
      if (!listed.contains(value)) outputs.push_back(value);
    }
  } else if (!call.Has("outputs") && call.Has("inputs")) {
    outputs = DistinctOutputs(call.ScopeOrMain());
  }
  if (outputs.empty()) Refuse(Code::kBadArgument, "Say what to keep: give 'outputs', 'before', 'inputs' or 'nodes'.");
  return outputs;
}

Region RequestedRegion(const Call& call) {
  const RegionTracer tracer(call.model());
  if (call.Has("nodes")) {
    if (call.Has("inputs") || call.Has("outputs") || call.Has("before")) {
      Refuse(Code::kBadArgument, "'nodes' decides the inputs and outputs: leave out 'inputs', 'outputs' and 'before'.");
    }
    return RegionOfNodes(call.GetNodes("nodes"), tracer, ConstantNodes(call.model()));
  }
  std::vector<Value*> outputs = RequestedOutputs(call);
  if (call.Has("inputs")) return tracer.Between(call.GetValues("inputs"), std::move(outputs));
  return tracer.Trace(std::move(outputs), [](const Value&) { return false; });
}

// Scopes that were apart become one, so a name that they both use must give way.
void SeparateHoistedNames(Model& model, const Region& region) {
  const NodeSet kept(region.nodes.begin(), region.nodes.end());
  const auto kept_owner = [&](const Graph& scope) -> const Node* {
    for (const Graph* graph = &scope; graph->owner() != nullptr; graph = graph->parent()) {
      if (kept.contains(graph->owner())) return graph->owner();
    }
    return nullptr;
  };
  std::vector<Value*> values = region.inputs;
  values.insert(values.end(), region.outputs.begin(), region.outputs.end());
  const std::unordered_set<const Value*> ports(values.begin(), values.end());
  values.insert(values.end(), region.initializers.begin(), region.initializers.end());
  for (const Node* node : region.nodes) values.insert(values.end(), node->outputs().begin(), node->outputs().end());
  std::erase(values, nullptr);
  const std::unordered_set<const Value*> defined(values.begin(), values.end());

  for (Value* value : values) {
    if (value->graph().is_main()) continue;
    if (const Node* owner = kept_owner(value->graph())) {
      Refuse(Code::kUnsupported, Quoted(value->name()), " lies inside ", Describe(*owner),
             ", which the outputs need as a whole. Extract the two apart.");
    }
    for (Value* other : model.ValuesNamed(value->name())) {
      if (other == value || (!defined.contains(other) && kept_owner(other->graph()) == nullptr)) continue;
      Value& loser = ports.contains(value) ? *other : *value;
      loser.Rename(model.FreshValueName(loser.name()));
      if (&loser == value) break;
    }
  }
}

void WarnOfLosses(Call& call, const Region& region) {
  std::unordered_set<const Value*> read(region.outputs.begin(), region.outputs.end());
  for (const Node* node : region.nodes) {
    for (const Value* value : node->Reads()) read.insert(value);
  }
  for (const Value* input : region.inputs) {
    if (!read.contains(input)) call.Warn("No output depends on the input ", Quoted(input->name()), ".");
  }
  if (call.model().header().training_info_size() > 0) call.Warn("The training information was dropped.");
}

GivenTypes TypesForExtract(const Call& call) {
  Model* const model = &call.model();
  return ReadGivenTypes(call, {&model, 1});
}

void RunExtract(Call& call) {
  Model& model = call.model();
  RefreshStaleShapes(model);
  const Region region = RequestedRegion(call);
  GivenTypes types = TypesForExtract(call);
  WarnOfLosses(call, region);
  SeparateHoistedNames(model, region);
  call.Note("Kept ", Counted(region.nodes.size(), "node"), ", which compute ",
            QuotedList(NamesOfValues(region.outputs)), " from ",
            region.inputs.empty() ? "constants" : QuotedList(NamesOfValues(region.inputs)), ".");
  KeepOnly(model, region, Text("Extracted from {", model.graph().name(), "}"), std::move(types));
}

void RunPreviewExtract(Call& call) {
  Boundary boundary(call.model(), TypesForExtract(call));
  call.result()["untyped"] = NamesOfValues(boundary.Untyped(RequestedRegion(call)));
}

std::vector<Parameter> ExtractParameters() {
  return {
      Optional("outputs", Kind::kValues, "The new outputs. If only inputs are given, the model's own stay."),
      Optional("inputs", Kind::kValues, "The new inputs. By default, those of the model that are needed."),
      Optional("before", Kind::kNodes, "Cut off these nodes and all that follows; what they read becomes the outputs."),
      Optional("nodes", Kind::kNodes, "Keep exactly these nodes, with their constants."),
      TypesParameter(),
      Optional("scope", Kind::kScope, "The subgraph in which to look names up."),
  };
}

const Registration kExtract({
    .name = "extract",
    .group = "Composing",
    .help = "Keeps only the part of the model between some inputs and outputs.",
    .parameters = ExtractParameters(),
    .run = RunExtract,
    .details =
        "Values may lie inside a branch or a loop body. What subgraphs read is followed, and exactly the functions "
        "that are reached are kept, with metadata, sparse data and quantization annotations. A needed input that "
        "is not listed is named, and a boundary whose type or rank is unknown is refused.",
});

const Registration kPreviewExtract({
    .name = "previewExtract",
    .kind = OperationKind::kQuery,
    .help = "Lists the values whose types an extraction lacks.",
    .parameters = ExtractParameters(),
    .run = RunPreviewExtract,
    .internal = true,
});

}  // namespace

void KeepOnly(Model& model, const Region& region, const std::string& graph_name, GivenTypes types) {
  TensorMasks masks(TensorMasks::Mode::kAll);
  onnx::ModelProto proto;
  {
    Boundary boundary(model, std::move(types));
    proto = ExportRegion(model, region, boundary, graph_name, masks.Writer());
  }
  ReplaceModel(model, std::move(proto), masks.Reader());
}

}  // namespace onnxsmith
