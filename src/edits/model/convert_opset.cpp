// Before: a model of one opset. After: the same results in another, higher or lower.
// Refused: a node that the target opset cannot express.
//
// Nodes change in place, so whatever a step does not touch survives. ONNX's own converter rebuilds the model, and loses
// functions, metadata and sparse data on the way.
#include "edits/model/convert_opset.h"

#include <algorithm>
#include <map>

#include "edits/common/call_expansion.h"
#include "edits/model/ir_version.h"
#include "edits/model/opset/conversion.h"
#include "graph/schemas.h"
#include "graph/sorting.h"
#include "operation/operation.h"
#include "support/progress.h"

namespace onnxsmith {
namespace {

// ONNX Runtime runs nothing older.
constexpr int64_t kOldestTargetOpset = 7;

const opset::Step* FindStep(std::string_view op_type, int64_t version) {
  static const auto steps = [] {
    std::map<std::pair<std::string_view, int64_t>, opset::Step> all;
    for (const auto& family : {opset::LegacySteps(), opset::OperandSteps(), opset::MeaningSteps()}) {
      for (const opset::Step& step : family) {
        for (const std::string_view name : step.op_types) all.insert({{name, step.version}, step});
      }
    }
    return all;
  }();
  const auto found = steps.find({op_type, version});
  return found != steps.end() ? &found->second : nullptr;
}

void ConvertNode(opset::Conversion& conversion) {
  Node& node = conversion.node();
  const int64_t first = conversion.version();
  const int64_t target = conversion.target();
  const onnx::OpSchema* source = FindSchema(node.op_type(), "", first);
  // ONNX Runtime runs it in every opset, and its optimizer writes it into old models.
  if (source == nullptr && node.Is("LayerNormalization")) return;
  if (source == nullptr) conversion.Fail(Text("opset ", first, " has no such operator"));
  if (source == FindSchema(node.op_type(), "", target)) return;
  const bool upward = first < target;
  while (conversion.version() != target && !node.removed()) {
    const opset::Step* step = FindStep(node.op_type(), conversion.version() + (upward ? 1 : 0));
    conversion.Advance();
    if (step == nullptr) continue;
    if (const auto apply = upward ? step->up : step->down) apply(conversion);
  }
  if (node.removed()) return;
  opset::NormalizeNegativeAxes(conversion);
  opset::FitToSchema(conversion, *source);
}

bool IsStandardNode(const Node& node) {
  return IsDefaultDomain(node.domain()) && node.model().FunctionCalledBy(node) == nullptr;
}

void SetDefaultOpset(Graph& root, int64_t version) {
  if (root.is_main()) return root.model().SetOpset("", version);
  onnx::FunctionProto header = root.function_header();
  for (auto& import : *header.mutable_opset_import()) {
    if (IsDefaultDomain(import.domain())) import.set_version(version);
  }
  root.SetFunctionHeader(std::move(header));
}

int64_t DefaultOpsetOf(const Graph& root) {
  // Before IR 3 there were no imports.
  return root.Opset() == 0 && root.model().ir_version() < 3 ? 1 : root.Opset();
}

// Everything is asked of Shapes before any node changes: a model in two opsets at once cannot be inferred.
opset::Job PrepareScope(Graph& root, int64_t target, Shapes& shapes) {
  opset::Job job{&root, target};
  const int64_t from = DefaultOpsetOf(root);
  if (from == 0 || from == target) return job;
  if (from > LatestOpset()) {
    Refuse(Code::kUnsupported, "The model has opset ", from, ", and the newest known here is ", LatestOpset(), ".");
  }
  for (Graph* graph : GraphsWithin(root)) SortNodes(*graph);
  if (target < from) opset::ExpandMissingOperators(root, target, shapes);
  for (Node* node : NodesWithin(root)) {
    if (!IsStandardNode(*node)) continue;
    job.pending.emplace_back(node, from);
    if (FindSchema(node->op_type(), "", from) != FindSchema(node->op_type(), "", target)) job.Learn(*node, shapes);
  }
  return job;
}

void FinishScope(opset::Job& job) {
  // Steps add nodes as they go.
  for (size_t next = 0; next < job.pending.size(); ++next) {
    if (next % 4096 == 4095)
      ReportProgress("Converting", static_cast<double>(next), static_cast<double>(job.pending.size()));
    const auto [node, version] = job.pending[next];
    opset::Conversion conversion(job, *node, version);
    if (!node->removed()) ConvertNode(conversion);
  }
  if (job.root->Opset() != job.target) SetDefaultOpset(*job.root, job.target);
}

void RunConvertOpset(Call& call) {
  Model& model = call.model();
  const int64_t opset_before = DefaultOpsetOf(model.graph());
  const int64_t ir_before = model.ir_version();
  const int64_t version = call.Integer("version");
  ConvertOpset(model, version);
  if (call.Has("irVersion")) {
    ChangeIrVersion(model, call.Integer("irVersion"));
  } else if (version < opset_before) {
    // A runtime that needs the older opset refuses the newer IR version too.
    const int64_t lowest = std::max(IrVersionForOpset(version), RequiredIrVersion(model).version);
    if (lowest < model.ir_version()) ChangeIrVersion(model, lowest);
  }
  if (version != opset_before) call.Note("Converted from opset ", opset_before, " to ", version, ".");
  if (model.ir_version() != ir_before)
    call.Note("Changed the IR version from ", ir_before, " to ", model.ir_version(), ".");
}

const Registration kConvertOpset({
    .name = "convertOpset",
    .group = "Model",
    .help = "Converts the model to a higher or lower opset.",
    .parameters = {Required("version", Kind::kInteger, "The version of the default domain, from 7."),
                   Optional("irVersion", Kind::kInteger, "The IR version; by default it follows the opset.")},
    .run = RunConvertOpset,
    .details = "Subgraphs and functions are converted too, and metadata and sparse data are kept. An operator that the "
               "target lacks is spelled out in older ones where ONNX defines how. A node that cannot be converted, or "
               "an IR version that the content cannot have, is refused by name.",
});

}  // namespace

void ConvertScopeOpset(Graph& root, int64_t version) {
  Shapes shapes(root.model());
  opset::Job job = PrepareScope(root, version, shapes);
  FinishScope(job);
}

void ConvertOpset(Model& model, int64_t version) {
  const int64_t from = DefaultOpsetOf(model.graph());
  if (version != from && (version < kOldestTargetOpset || version > LatestOpset())) {
    Refuse(Code::kBadArgument, "Opset ", version, " is not between ", kOldestTargetOpset, " and ", LatestOpset(), ".");
  }
  if (version != from && model.header().training_info_size() > 0) {
    Refuse(Code::kUnsupported, "The model has training information, whose graphs cannot be converted.");
  }
  Shapes shapes(model);
  std::vector<opset::Job> jobs;
  jobs.push_back(PrepareScope(model.graph(), version, shapes));
  for (Graph* function : model.functions()) {
    if (function->Opset() != 0) jobs.push_back(PrepareScope(*function, version, shapes));
  }
  if (version > from && model.ir_version() < IrVersionForOpset(version)) {
    ChangeIrVersion(model, std::max(IrVersionForOpset(version), RequiredIrVersion(model).version));
  }
  for (opset::Job& job : jobs) FinishScope(job);
}

}  // namespace onnxsmith
