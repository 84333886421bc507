// Before: a model of one opset. After: the same results in another, higher or lower.
// Refused: a node that the target opset cannot express.
//
// Nodes change in place, so whatever a step does not touch survives. ONNX's own converter rebuilds the model, and loses
// functions, metadata and sparse data on the way.
#include "edits/model/convert_opset.h"

#include <algorithm>
#include <unordered_set>

#include "edits/common/call_expansion.h"
#include "edits/model/ir_version.h"
#include "edits/model/opset/conversion.h"
#include "graph/schemas.h"
#include "graph/sorting.h"
#include "operation/alias.h"
#include "operation/operation.h"
#include "support/progress.h"

namespace onnxsmith {
namespace {

// ONNX Runtime runs nothing older.
constexpr int64_t kOldestTargetOpset = 7;

// ONNX Runtime has these in the opsets before ONNX did, and its optimizer writes them into old models.
bool IsOlderInRuntimes(const Node& node) { return node.Is("LayerNormalization") || node.Is("ThresholdedRelu"); }

void RefuseOpaque(const opset::Conversion& conversion) {
  const Node& node = conversion.node();
  const Operator* row = OperatorOf(node);
  const bool is_defined = FindSchema(node.op_type(), "", conversion.version()) != nullptr;
  if (row == nullptr && is_defined) conversion.Fail("what this version of the operator does is not known here");
  if (row == nullptr || (!is_defined && row->reviewed > 0 && !IsOlderInRuntimes(node)))
    conversion.Fail(Text("opset ", conversion.version(), " has no such operator"));
}

void TakeStep(opset::Conversion& conversion) {
  const bool upward = conversion.version() < conversion.target();
  const int64_t newer = conversion.version() + (upward ? 1 : 0);
  const Node& node = conversion.node();
  const opset::Step* step = opset::FindStep(node.op_type(), newer);
  conversion.Advance();
  if (const auto apply = step == nullptr ? nullptr : upward ? step->up : step->down) apply(conversion);
  const Operator* row = FindOperator(node.op_type());
  if (node.removed() || row == nullptr || row->operands_since != newer) return;
  (upward ? opset::MoveOperandsToInputs : opset::MoveOperandsToAttributes)(conversion);
}

void ConvertNode(opset::Conversion& conversion) {
  const Node& node = conversion.node();
  const onnx::OpSchema* source = FindSchema(node.op_type(), "", conversion.version());
  while (conversion.version() != conversion.target() && !node.removed()) TakeStep(conversion);
  if (source == nullptr) source = FindSchema(node.op_type(), "", conversion.target());
  // Without a schema on either side, it is one of ONNX Runtime's own.
  if (node.removed() || source == nullptr) return;
  opset::NormalizeNegativeAxes(conversion);
  opset::FitToSchema(conversion, *source);
  opset::WarnOfMissingKernel(conversion);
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

// The inputs of functions that some call leaves out, or passes on from a call that does.
std::unordered_set<const Value*> OmittedInputs(const Model& model) {
  std::unordered_set<const Value*> omitted;
  std::vector<const Value*> pending;
  const auto note = [&](const Node& call, size_t index) {
    const Graph* function = model.FunctionCalledBy(call);
    if (function == nullptr || index >= function->inputs().size()) return;
    if (omitted.insert(function->inputs()[index].value).second) pending.push_back(function->inputs()[index].value);
  };
  for (const Node* call : model.functions().empty() ? std::vector<Node*>() : model.AllNodes()) {
    const Graph* function = model.FunctionCalledBy(*call);
    for (size_t index = 0; function != nullptr && index < function->inputs().size(); ++index) {
      if (call->input(index) == nullptr) note(*call, index);
    }
  }
  while (!pending.empty()) {
    const Value* input = pending.back();
    pending.pop_back();
    for (const Use& use : input->uses()) note(*use.node, use.index);
  }
  return omitted;
}

// What is known of a model, in all its scopes.
struct Knowledge {
  explicit Knowledge(const Model& model) : shapes(model), in_calls(model), omitted(OmittedInputs(model)) {}

  Shapes shapes;
  ShapesInCalls in_calls;
  std::unordered_set<const Value*> omitted;
};

// Whether the node must be looked at: it is a standard operator, and the two opsets may not agree on it.
bool MayChange(const opset::Conversion& conversion) {
  const Node& node = conversion.node();
  if (!IsDefaultDomain(node.domain())) return false;
  const onnx::OpSchema* source = FindSchema(node.op_type(), "", conversion.version());
  const onnx::OpSchema* target = FindSchema(node.op_type(), "", conversion.target());
  if (node.model().FunctionCalledBy(node) != nullptr) {
    conversion.Require(source == target, "it calls a function that has the name of an operator");
    return false;
  }
  RefuseOpaque(conversion);
  return source != target || source == nullptr || conversion.is_added();
}

// Everything is asked of Shapes before any node takes a step: a model in two opsets at once cannot be inferred.
opset::Job PrepareScope(Graph& root, int64_t target, Knowledge& known) {
  opset::Job job{&root, DefaultOpsetOf(root), target};
  if (job.source == 0 || job.source == target) return job;
  if (job.source > LatestOpset()) {
    Refuse(Code::kUnsupported, "The model has opset ", job.source, ", and the newest known here is ", LatestOpset(),
           ".");
  }
  if (root.is_function()) {
    for (const onnx::AttributeProto& fallback : root.function_header().attribute_proto()) {
      if (!fallback.has_g() && fallback.graphs().empty()) continue;
      Refuse(Code::kUnsupported, "Cannot convert ", Describe(root), ": its attribute ", Quoted(fallback.name()),
             " has a graph for its default. Running inlineFunctions first may help.");
    }
  }
  for (const Port& input : root.inputs()) {
    if (known.omitted.contains(input.value)) job.omitted.insert(input.value);
  }
  for (Graph* graph : GraphsWithin(root)) SortNodes(*graph);
  std::vector<opset::Job::Entry> entries;
  for (Node* node : NodesWithin(root)) entries.push_back({node, job.source});
  for (size_t next = 0; next < entries.size(); ++next) {
    const opset::Job::Entry entry = entries[next];
    const opset::Conversion conversion(job, entry);
    if (root.model().NodeWithId(entry.node->id()) == nullptr || !MayChange(conversion)) continue;
    job.Learn(*entry.node, known.in_calls);
    const std::string origin = conversion.Origin();
    if (const auto added = opset::SpellOutIfNeeded(job, entry, known.shapes)) {
      for (Node* node : *added) entries.push_back({node, job.source, origin});
    } else {
      job.pending.push_back(entry);
    }
  }
  return job;
}

// Gives the scope its new opset, and refuses a string attribute whose value that opset lacks.
void SwitchOpset(opset::Job& job) {
  struct Choice {
    const opset::Job::Entry* entry;
    std::string attribute;
    std::vector<std::string_view> values;
  };
  std::vector<Choice> choices;
  for (const opset::Job::Entry& entry : job.pending) {
    if (entry.node->removed()) continue;
    for (const Attribute& attribute : entry.node->attributes()) {
      // A caller may give any value that is legal now.
      if (attribute.is_reference())
        choices.push_back({&entry, attribute.name(), ChoicesOf(*entry.node, attribute.name())});
      else if (attribute.proto.has_s())
        choices.push_back({&entry, attribute.name(), {attribute.proto.s()}});
    }
  }
  SetDefaultOpset(*job.root, job.target);
  for (const Choice& choice : choices) {
    const std::vector<std::string_view> legal = ChoicesOf(*choice.entry->node, choice.attribute);
    for (const std::string_view value : choice.values) {
      if (legal.empty() || std::find(legal.begin(), legal.end(), value) != legal.end()) continue;
      opset::Conversion(job, *choice.entry).Fail(Text("it has no ", choice.attribute, " ", Quoted(value), " there"));
    }
  }
}

void FinishScope(opset::Job& job) {
  // Steps add nodes as they go.
  for (size_t next = 0; next < job.pending.size(); ++next) {
    if (next % 4096 == 4095)
      ReportProgress("Converting", static_cast<double>(next), static_cast<double>(job.pending.size()));
    opset::Conversion conversion(job, job.pending[next]);
    if (!conversion.node().removed()) ConvertNode(conversion);
  }
  if (job.source != job.target || job.root->Opset() == 0) SwitchOpset(job);
}

// Below IR 4 every initializer is among the inputs, and none can be fed.
int64_t LowestIrVersion(const Model& model, int64_t opset) {
  const int64_t for_inputs = model.graph().Initializers().empty() ? 3 : 4;
  return std::max({IrVersionForOpset(opset), RequiredIrVersion(model).version, for_inputs});
}

void RunConvertOpset(Call& call) {
  Model& model = call.model();
  const int64_t opset_before = DefaultOpsetOf(model.graph());
  const int64_t ir_before = model.ir_version();
  const int64_t version = call.Integer("version");
  for (const std::string& warning : ConvertOpset(model, version)) call.Warn(warning);
  if (call.Has("irVersion")) {
    ChangeIrVersion(model, call.Integer("irVersion"));
  } else if (version < opset_before) {
    // A runtime that needs the older opset refuses the newer IR version too.
    const int64_t lowest = LowestIrVersion(model, version);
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
    .parameters = {AlsoNamed("opset",
                             Required("version", Kind::kInteger, "The version of the default domain, from 7.")),
                   Optional("irVersion", Kind::kInteger, "The IR version; by default it follows the opset.")},
    .run = RunConvertOpset,
    .details = "Subgraphs and functions are converted too, and metadata and sparse data are kept. An operator that the "
               "target lacks is spelled out in older ones where that can be done. A node that cannot be converted, or "
               "an IR version that the content cannot have, is refused by name.",
});

}  // namespace

void ConvertScopeOpset(Graph& root, int64_t version) {
  Knowledge known(root.model());
  opset::Job job = PrepareScope(root, version, known);
  FinishScope(job);
}

std::vector<std::string> ConvertOpset(Model& model, int64_t version) {
  const int64_t from = DefaultOpsetOf(model.graph());
  if (version != from && (version < kOldestTargetOpset || version > LatestOpset())) {
    Refuse(Code::kBadArgument, "Opset ", version, " is not between ", kOldestTargetOpset, " and ", LatestOpset(), ".");
  }
  if (version != from && model.header().training_info_size() > 0) {
    Refuse(Code::kUnsupported, "The model has training information, whose graphs cannot be converted.");
  }
  Knowledge known(model);
  std::vector<opset::Job> jobs;
  jobs.push_back(PrepareScope(model.graph(), version, known));
  for (Graph* function : model.functions()) {
    if (function->Opset() != 0) jobs.push_back(PrepareScope(*function, version, known));
  }
  if (version > from && model.ir_version() < IrVersionForOpset(version)) {
    ChangeIrVersion(model, std::max(IrVersionForOpset(version), RequiredIrVersion(model).version));
  }
  std::vector<std::string> warnings;
  for (opset::Job& job : jobs) {
    FinishScope(job);
    warnings.insert(warnings.end(), job.warnings.begin(), job.warnings.end());
  }
  return warnings;
}

}  // namespace onnxsmith
