// The IR version, opset imports, metadata and the list of functions.
#include <algorithm>
#include <set>
#include <tuple>
#include <unordered_map>

#include "analysis/other_opsets.h"
#include "analysis/problems/checks.h"
#include "graph/schemas.h"
#include "graph/types.h"

namespace onnxsmith {
namespace {

using OpsetImports = google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>;

bool ImportsDefaultDomain(const Model& model) {
  const OpsetImports& imports = model.header().opset_import();
  return std::any_of(imports.begin(), imports.end(),
                     [](const auto& opset) { return IsDefaultDomain(opset.domain()) && opset.version() > 0; });
}

// The opset decides what the nodes mean, so it is not guessed. Offers the newest at which all are well-formed, and
// among those first the ones that go with the IR version.
Culprit AskForOpset(const Model& model, const Node* node) {
  constexpr size_t kMostOffers = 4;
  std::vector<int64_t> opsets;
  for (int64_t opset = LatestOpset(); opset > 0; --opset) opsets.push_back(opset);
  std::stable_partition(opsets.begin(), opsets.end(),
                        [&model](int64_t opset) { return IrVersionForOpset(opset) == model.ir_version(); });
  const std::vector<Node*> nodes = model.AllNodes();
  Culprit culprit = {.node = node, .needs = "The opset that the model was exported for, through repairHeader."};
  for (const int64_t opset : opsets) {
    const auto fits = [opset](const Node* one) {
      if (!IsDefaultDomain(one->domain()) || one->graph().Root().is_function()) return true;
      const onnx::OpSchema* schema = FindSchema(one->op_type(), "", opset);
      return schema != nullptr && SchemaObjection(*one, *schema).empty();
    };
    if (culprit.choices.size() == kMostOffers || !std::all_of(nodes.begin(), nodes.end(), fits)) continue;
    culprit.Offer(Text("Read the nodes as opset ", opset), Step("repairHeader", {{"opset", opset}}));
  }
  return culprit;
}

void CheckTypesAgainstIrVersion(const Model& model, ProblemList& problems) {
  const auto is_too_new = [&model](ElementType type) {
    return MinimumIrVersion(type) > std::max<int64_t>(model.ir_version(), 3);
  };
  for (const Graph* graph : model.AllGraphs()) {
    for (const Value* value : graph->Values()) {
      ElementType type = value->initializer() ? value->initializer()->type() : kUndefined;
      if (value->DeclaredType() != nullptr && !is_too_new(type)) type = ElementTypeOf(*value->DeclaredType());
      const Attribute* held = value->producer() != nullptr ? value->producer()->attribute("value") : nullptr;
      if (held != nullptr && !held->tensors.empty() && !is_too_new(type)) type = held->tensors[0].type();
      if (!is_too_new(type)) continue;
      return problems.Formality("IR_VERSION", {.value = value, .repair = Step("repairHeader")}, "The ", NameOf(type),
                                " value ", Quoted(value->name()), " needs IR version ", MinimumIrVersion(type),
                                ", and the model has ", model.ir_version(), ".");
    }
  }
}

void CheckIrVersion(const Model& model, ProblemList& problems) {
  const int64_t version = model.ir_version();
  if (version < 1) {
    problems.Error("IR_VERSION",
                   ImportsDefaultDomain(model) ? Culprit{.repair = Step("repairHeader")} : AskForOpset(model, nullptr),
                   "The model has no IR version.");
  } else if (version > onnx::IR_VERSION) {
    problems.Warning("IR_VERSION", {}, "IR version ", version, " is newer than ", int64_t{onnx::IR_VERSION},
                     ", the last that onnxsmith knows. Older runtimes refuse it.");
  } else if (version < 3) {
    problems.Warning("IR_VERSION", {}, "IR version ", version, " is from before opsets. Runtimes may refuse it.");
  } else if (version < onnx::IR_VERSION) {
    CheckTypesAgainstIrVersion(model, problems);
  }
}

void CheckOpsetVersions(const OpsetImports& imports, ProblemList& problems) {
  std::map<std::string_view, int64_t> versions;
  for (const onnx::OperatorSetIdProto& opset : imports) {
    const std::string_view domain = IsDefaultDomain(opset.domain()) ? std::string_view("ai.onnx") : opset.domain();
    const int64_t first = versions.emplace(domain, opset.version()).first->second;
    const int64_t latest = LatestOpset(domain);
    if (first != opset.version()) {
      problems.Warning("OPSET_VERSION", {.repair = Step("repairHeader")}, "Domain ", Quoted(domain),
                       " is imported as both version ", first, " and ", opset.version(), ".");
    } else if (latest > 0 && opset.version() > latest) {
      problems.Warning("OPSET_VERSION", {}, "Opset ", opset.version(), " of ", Quoted(domain), " is newer than ",
                       latest, ", the last that onnxsmith knows. Its nodes are not checked.");
    }
  }
}

void ReportUnimported(const Node& node, ProblemList& problems) {
  const std::string& domain = node.domain();
  const bool has_version = node.graph().Opset(domain) > 0;
  const bool repairable = node.model().ir_version() >= 3 && (has_version || LatestOpset(domain) == 0);
  if (IsDefaultDomain(domain) && !has_version)
    return problems.Error("OPSET_IMPORT", AskForOpset(node.model(), &node), "The model imports no opset of ONNX's.");
  const Culprit culprit = {.node = &node, .repair = repairable ? Step("repairHeader") : Json()};
  const std::string message =
      has_version && IsDefaultDomain(domain) && (!domain.empty() || !node.graph().Root().is_function())
          ? "The default domain is spelt 'ai.onnx' in place of ''."
          : Text(Locate(node), " is of the domain ", Quoted(domain), ", which is not imported.");
  // ONNX Runtime imports the domains that it implements by itself.
  if (has_version || domain == "com.microsoft" || domain == "ai.onnx.ml") {
    problems.Formality("OPSET_IMPORT", culprit, message);
  } else {
    problems.Error("OPSET_IMPORT", culprit, message);
  }
}

void CheckImportsOf(Graph& root, ProblemList& problems) {
  const OpsetImports& imports =
      root.is_function() ? root.function_header().opset_import() : root.model().header().opset_import();
  std::set<std::string_view> settled;
  for (const onnx::OperatorSetIdProto& opset : imports) {
    if (opset.version() > 0 || LatestOpset(opset.domain()) == 0) settled.insert(opset.domain());
  }
  settled.erase("ai.onnx");
  if (root.model().ir_version() < 3) settled.insert("");
  for (const Graph* graph : GraphsWithin(root)) {
    for (const Node* node = graph->first_node(); node != nullptr; node = node->next()) {
      if (settled.insert(node->domain()).second) ReportUnimported(*node, problems);
    }
  }
}

void CheckFunctionNames(const Model& model, ProblemList& problems) {
  std::set<std::tuple<std::string_view, std::string_view, std::string_view>> seen;
  for (const Graph* function : model.functions()) {
    const onnx::FunctionProto& header = function->function_header();
    if (header.name().empty()) problems.Error("BAD_FUNCTION", {}, "A function has no name.");
    std::set<const Value*> outputs;
    for (const Port& port : function->outputs()) {
      if (outputs.insert(port.value).second) continue;
      problems.Formality("BAD_FUNCTION", {.value = port.value, .repair = Step("repairForm")}, Describe(*function),
                         " lists its output ", Quoted(port.value->name()), " twice.");
    }
    if (!seen.emplace(header.domain(), header.name(), header.overload()).second) {
      problems.Error("BAD_FUNCTION", {}, "There are several definitions of ", Describe(*function), ".");
    }
  }
}

// Peels off the functions that call no other that remains. Those left lead into a cycle.
void CheckRecursion(const Model& model, ProblemList& problems) {
  std::unordered_map<const Graph*, std::vector<const Graph*>> callers;
  std::unordered_map<const Graph*, size_t> open_calls;
  std::vector<const Graph*> finite;
  for (Graph* function : model.functions()) {
    for (const Graph* graph : GraphsWithin(*function)) {
      for (const Node* node = graph->first_node(); node != nullptr; node = node->next()) {
        const Graph* callee = model.FunctionCalledBy(*node);
        if (callee == nullptr) continue;
        callers[callee].push_back(function);
        ++open_calls[function];
      }
    }
    if (open_calls[function] == 0) finite.push_back(function);
  }
  for (size_t index = 0; index < finite.size(); ++index) {
    for (const Graph* caller : callers[finite[index]]) {
      if (--open_calls[caller] == 0) finite.push_back(caller);
    }
  }
  std::vector<std::string> endless;
  for (const Graph* function : model.functions()) {
    if (open_calls[function] > 0) endless.push_back(function->name());
  }
  if (!endless.empty())
    problems.Error("RECURSIVE_FUNCTION", {}, "Calls of ", QuotedList(endless), " recurse without end.");
}

}  // namespace

void CheckHeader(const Model& model, ProblemList& problems) {
  CheckIrVersion(model, problems);
  if (model.ir_version() >= 3 && model.header().opset_import().empty() && model.graph().node_count() == 0) {
    problems.Error("OPSET_IMPORT", AskForOpset(model, nullptr), "The model imports no opset.");
  }
  CheckOpsetVersions(model.header().opset_import(), problems);
  CheckImportsOf(model.graph(), problems);
  for (Graph* function : model.functions()) CheckImportsOf(*function, problems);
  std::map<std::string_view, std::string_view> entries;
  for (const onnx::StringStringEntryProto& entry : model.header().metadata_props()) {
    const auto [first, is_new] = entries.emplace(entry.key(), entry.value());
    if (is_new) continue;
    const Culprit culprit = first->second == entry.value() ? Culprit{.repair = Step("repairForm")}
                                                           : Culprit{.needs = "Its value, through setMetadata."};
    problems.Formality("DUPLICATE_METADATA", culprit, "The metadata has the key ", Quoted(entry.key()), " twice.");
  }
  CheckFunctionNames(model, problems);
  CheckRecursion(model, problems);
}

}  // namespace onnxsmith
