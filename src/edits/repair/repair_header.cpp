// Before: the default domain is spelt "ai.onnx", a domain is imported twice or not at all, or an IR 3 model lists
// none of its initializers as inputs. ONNX Runtime overlooks most of this, and ONNX's checker does not.
// After: each domain that nodes use is imported once, at the version that was in force; a custom one at version 1.
// Such an IR 3 model is IR 4, and an IR version that is absent or too old for a type is raised.
// Refused: a domain of ONNX's own with no import anywhere and no `opset`, since its version decides what the nodes
// mean.
#include <algorithm>
#include <map>
#include <set>

#include "analysis/basics.h"
#include "edits/model/ir_version.h"
#include "graph/schemas.h"
#include "operation/operation.h"

namespace onnxsmith {
namespace {

using ImportList = google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>;

// Gives the first node of each domain.
std::map<std::string, const Node*> RespellDomains(Call& call, Graph& root) {
  std::map<std::string, const Node*> used;
  size_t respelt = 0;
  for (const Graph* graph : GraphsWithin(root)) {
    for (Node* node = graph->first_node(); node != nullptr; node = node->next()) {
      used.emplace(UsualDomain(node->domain()), node);
      if (node->domain() != "ai.onnx" || call.model().FunctionCalledBy(*node) != nullptr) continue;
      onnx::NodeProto header = node->header();
      header.set_domain("");
      node->SetHeader(std::move(header));
      ++respelt;
    }
  }
  if (respelt > 0)
    call.Note("Respelt the domain 'ai.onnx' as '' on ", Counted(respelt, "node"), " of ", Describe(root), ".");
  return used;
}

ImportList RepairedImports(Call& call, Graph& root, const ImportList& imports) {
  std::map<std::string, const Node*> unimported = RespellDomains(call, root);
  std::set<std::string> kept;
  ImportList repaired;
  for (onnx::OperatorSetIdProto import : imports) {
    const std::string domain = UsualDomain(import.domain());
    if (!kept.insert(domain).second) {
      call.Note("Removed a second import of ", Quoted(domain), " from ", Describe(root), ".");
      continue;
    }
    if (domain != import.domain()) {
      call.Note("Respelt the import 'ai.onnx' as '' in ", Describe(root), ".");
      import.set_domain(domain);
    }
    import.set_version(root.Opset(domain));
    unimported.erase(domain);
    repaired.Add(std::move(import));
  }
  for (const auto& [domain, node] : unimported) {
    const int64_t version = root.Opset(domain);
    if (version == 0 && LatestOpset(domain) > 0) {
      Refuse(Code::kBadModel, "The domain of ", Describe(*node), " is not imported, and its version cannot be guessed.",
             domain.empty() ? " Give it as 'opset'." : "");
    }
    onnx::OperatorSetIdProto& import = *repaired.Add();
    import.set_domain(domain);
    import.set_version(version == 0 ? 1 : version);
    call.Note("Imported ", Quoted(domain), " at version ", import.version(), " in ", Describe(root), ".");
  }
  return repaired;
}

// Where some are listed, IR 4 would give those entries another meaning: removeInitializersFromInputs is for that.
bool ListsNoneOfItsInitializers(const Model& model) {
  bool has_any = false;
  for (const Graph* graph : model.AllGraphs()) {
    for (const Value* value : graph->Initializers()) {
      if (value->is_input()) return false;
      has_any = true;
    }
  }
  return has_any;
}

void ImportGivenOpset(Call& call) {
  Model& model = call.model();
  const int64_t version = call.Integer("opset");
  if (version < 1 || version > LatestOpset())
    Refuse(Code::kBadArgument, "'opset' must lie between 1 and ", LatestOpset(), ".");
  for (const onnx::OperatorSetIdProto& import : model.header().opset_import()) {
    if (!IsDefaultDomain(import.domain()) || import.version() < 1) continue;
    if (import.version() == version) return;
    Refuse(Code::kBadArgument, "The model has opset ", import.version(), " already. convertOpset changes it.");
  }
  model.SetOpset("", version);
  call.Note("Imported opset ", version, ".");
}

void SettleIrVersion(Call& call) {
  Model& model = call.model();
  const int64_t old = model.ir_version();
  if (old > 0 && old < 3) Refuse(Code::kUnsupported, "IR version ", old, " has no opset imports.");
  const int64_t required = RequiredIrVersion(model).version;
  // Initializers that are no inputs need 4, and have a repair of their own.
  if (old > 0 && required <= std::max<int64_t>(old, 4)) return;
  if (old < 1) model.SetIrVersion(4);
  const int64_t version = std::max(old < 1 ? IrVersionForOpset(model.graph().Opset()) : old, required);
  ChangeIrVersion(model, version);
  call.Note("Set the IR version to ", version, ".");
}

void RunRepairHeader(Call& call) {
  Model& model = call.model();
  if (call.Has("opset")) ImportGivenOpset(call);
  SettleIrVersion(call);
  onnx::ModelProto header = model.header();
  *header.mutable_opset_import() = RepairedImports(call, model.graph(), header.opset_import());
  if (model.ir_version() == 3 && ListsNoneOfItsInitializers(model)) {
    header.set_ir_version(4);
    call.Note("Raised the IR version from 3 to 4, the first whose initializers need not be inputs.");
  }
  if (!call.changes().empty()) model.SetHeader(std::move(header));
  for (Graph* function : model.functions()) {
    const size_t changes = call.changes().size();
    onnx::FunctionProto own = function->function_header();
    *own.mutable_opset_import() = RepairedImports(call, *function, own.opset_import());
    if (call.changes().size() > changes) function->SetFunctionHeader(std::move(own));
  }
}

const Registration kRepairHeader({
    .name = "repairHeader",
    .group = "Model",
    .help = "Makes the opset imports and the IR version fit the graph, as ONNX's checker demands.",
    .parameters = {Optional("opset", Kind::kInteger, "The opset that a model without one was exported for.")},
    .run = RunRepairHeader,
    .details = "No node changes its meaning. A custom domain that was not imported gets version 1.",
});

}  // namespace
}  // namespace onnxsmith
