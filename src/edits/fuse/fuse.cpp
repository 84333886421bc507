// Before: a transformer as its exporter spelled it out. After: attention, rotary embeddings, normalizations and Gelu as
// single operators. The model is simplified on the way. Refused: a model with nothing to fuse.
#include <algorithm>

#include "edits/common/listed_initializers.h"
#include "edits/common/unused.h"
#include "edits/fuse/fusion.h"
#include "edits/model/convert_opset.h"
#include "edits/model/inline_functions.h"
#include "edits/simplify/simplify.h"
#include "graph/sorting.h"
#include "operation/operation.h"

namespace onnxsmith {
namespace {

// The first with Attention, and the first with Gelu.
constexpr int64_t kStandardOpset = 23;
constexpr int64_t kRuntimeOpset = 20;

size_t CountOf(const Model& model, std::string_view op_type) {
  return static_cast<size_t>(
      std::ranges::count_if(model.AllNodes(), [op_type](const Node* node) { return node->Is(op_type); }));
}

size_t OperatorCount(const Model& model) { return model.AllNodes().size() - CountOf(model, "Constant"); }

// The subgraphs of other domains have interfaces that their operators dictate.
void FuseIn(const Graph& graph, Fusion& fusion, void (*fuse)(Fusion&, Node&)) {
  for (Node* node : graph.Nodes()) {
    if (node->removed() || node->output() == nullptr) continue;
    for (const Graph* subgraph : node->Subgraphs()) {
      if (IsDefaultDomain(node->domain())) FuseIn(*subgraph, fusion, fuse);
    }
    fuse(fusion, *node);
  }
}

// Two equal blocks may have become one since.
Json RowsOf(std::vector<UnfusedBlock>& unfused) {
  std::erase_if(unfused, [](const UnfusedBlock& block) { return block.softmax->removed(); });
  Json rows = Json::array();
  for (const auto& [softmax, reason] : unfused)
    rows.push_back(
        Json::object({{"name", softmax->name()}, {"output", softmax->output()->name()}, {"reason", reason}}));
  return rows;
}

std::string WhyItStays(const UnfusedBlock& block) {
  return Text("The attention at ", Describe(*block.softmax), " stays, as ", block.reason, ".");
}

void ReportUnfused(Call& call, std::vector<UnfusedBlock>& unfused) {
  call.result()["unfused"] = RowsOf(unfused);
  constexpr size_t kMostNamed = 3;
  for (size_t i = 0; i < std::min(unfused.size(), kMostNamed); ++i) call.Warn(WhyItStays(unfused[i]));
  if (unfused.size() > kMostNamed) call.Note(Counted(unfused.size(), "attention block"), " stay unfused.");
}

void RunPasses(Model& model, FuseOptions options, FuseReport& report,
               std::initializer_list<void (*)(Fusion&, Node&)> passes) {
  for (const auto pass : passes) {
    for (Graph* graph : model.AllGraphs()) SortNodes(*graph);
    Fusion fusion(model, options, report);
    FuseIn(model.graph(), fusion, pass);
  }
}

void RunFuse(Call& call) {
  Model& model = call.model();
  RefuseTrainingModel(model);
  const FuseOptions options = {call.String("operators") == "ort", call.Boolean("chunkedBatches")};
  const size_t before = OperatorCount(model);
  const FrozenInputs frozen(model);
  std::map<std::string, size_t> by_simplifier = {{"Gelu", 0}, {"LayerNormalization", 0}};
  if (!model.functions().empty())
    call.Note("Inlined ", Counted(InlineFunctions(model), "call"), " of local functions.");
  for (auto& [op_type, count] : by_simplifier) count = CountOf(model, op_type);
  if (const int64_t needed = options.for_runtime ? kRuntimeOpset : kStandardOpset; model.graph().Opset() < needed) {
    call.Note("Raised the opset from ", model.graph().Opset(), " to ", needed, ".");
    for (const std::string& warning : ConvertOpset(model, needed)) call.Warn(warning);
  }
  Simplify(model);
  FuseReport report;
  for (const auto& [op_type, count] : by_simplifier) {
    if (CountOf(model, op_type) > count) report.counts[op_type] = CountOf(model, op_type) - count;
  }
  RunPasses(model, options, report, {FuseNormalization, FuseSwish, FuseRotary, SpellOutEinsums, FuseAttention});
  // This leaves only the nodes that are needed, so that what is read once is seen to be.
  Simplify(model);
  RunPasses(model, options, report, {JoinProjections, FuseSkipConnection});
  if (report.counts.empty()) {
    const Json details = Json::object({{"unfused", RowsOf(report.unfused)}});
    throw Error(Code::kUnsupported,
                report.unfused.empty()
                    ? "There is nothing to fuse: no attention, rotary embedding, normalization or Gelu is spelled out."
                    : "There is nothing to fuse. " + WhyItStays(report.unfused[0]),
                details.dump());
  }
  Simplify(model);
  std::vector<std::string> made;
  for (const auto& [op_type, count] : report.counts) {
    call.result()["fused"][op_type] = count;
    made.push_back(Text(count, ' ', op_type));
  }
  call.result()["operators"] = Json::object({{"before", before}, {"after", OperatorCount(model)}});
  call.Note("Fused ", Join(made), ". The model went from ", Counted(before, "operator"), " to ", OperatorCount(model),
            ".");
  for (const auto& [text, node] : report.warnings) call.Warn(node, text);
  frozen.Report(call);
  ReportUnfused(call, report.unfused);
}

const Registration kFuse({
    .name = "fuse",
    .group = "Model",
    .help = "Turns a transformer's attention, rotary embeddings, normalizations and Gelu into single operators.",
    .parameters =
        {{.name = "operators",
          .kind = Kind::kChoice,
          .help = "ONNX's own, which need opset 23, or ONNX Runtime's.",
          .fallback = "\"onnx\"",
          .choices = {"onnx", "ort"}},
         Optional(
             "chunkedBatches", Kind::kBoolean,
             "Avoid GroupQueryAttention, which refuses a batch of several that adds several tokens to a filled cache.",
             "false")},
    .run = RunFuse,
    .result = "FuseResult",
    .details =
        "It also inlines local functions, raises the opset and simplifies. A block that cannot be shown to give the "
        "same results stays, and a warning says why.",
});

}  // namespace
}  // namespace onnxsmith
