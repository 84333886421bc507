// Whether names are unique and defined, and nodes in order.
#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "analysis/problems/checks.h"
#include "graph/sorting.h"
#include "graph/types.h"
#include "tensor/compare.h"

namespace onnxsmith {
namespace {

void CheckNodeNames(const Graph& graph, ProblemList& problems) {
  std::unordered_map<std::string_view, size_t> counts;
  for (const Node* node = graph.first_node(); node != nullptr; node = node->next()) {
    // ONNX Runtime makes an initializer of a Constant before it looks at names.
    if (node->name().empty() || node->Is("Constant") || ++counts[node->name()] != 2) continue;
    problems.Error("DUPLICATE_NODE_NAME", {.node = node, .repair = Step("nameNodes")}, "Several nodes", InScope(graph),
                   " are named ", Quoted(node->name()), ". ONNX Runtime refuses this.");
  }
}

void CheckValueNames(const Graph& graph, ProblemList& problems) {
  std::unordered_map<const Value*, const Port*> inputs;
  for (const Port& port : graph.inputs()) {
    const auto [first, is_new] = inputs.emplace(port.value, &port);
    if (is_new) continue;
    Culprit culprit = {.value = port.value};
    // Other graphs take their inputs by position.
    if (graph.is_main() && TypeText(first->second->info->type()) == TypeText(port.info->type())) {
      culprit.repair = Step("repairForm");
    } else if (graph.is_main()) {
      culprit.needs = "The type that it has.";
      culprit.Offer("Keep the first entry", Step("repairForm", {{"keepFirstInput", true}}));
    }
    problems.Error("DUPLICATE_VALUE", culprit, "Input ", Quoted(port.value->name()), InScope(graph),
                   " is listed twice.");
  }
  std::unordered_map<std::string_view, const Value*> first_of_name;
  for (const Value* value : graph.Values()) {
    const Value* first = first_of_name.emplace(value->name(), value).first->second;
    if (value->name().empty()) {
      problems.Error("UNNAMED_VALUE", {}, "An input or initializer", InScope(graph), " has no name.");
    } else if (first != value && IsSupersededConstant(*first)) {
      problems.Formality("DUPLICATE_VALUE", {value->producer(), value, Step("repairForm")}, "Several Constant nodes",
                         InScope(graph), " make ", Quoted(value->name()), ", and the last counts.");
    } else if (first != value) {
      const std::optional<Tensor>& one = first->initializer();
      const std::optional<Tensor>& other = value->initializer();
      const bool look_equal = one && other && ContentFingerprint(*one) == ContentFingerprint(*other);
      Culprit culprit = {value->producer(), value, look_equal ? Step("dedupeInitializers") : Json()};
      if (!look_equal) culprit.needs = "Which definition its readers mean. Remove or rename the other.";
      problems.Error("DUPLICATE_VALUE", culprit, "The value ", Quoted(value->name()), InScope(graph),
                     " is defined more than once.");
    } else if (RedefinesOuterValue(*value)) {
      problems.Error("DUPLICATE_VALUE", {value->producer(), value, Step("repairForm")}, Locate(*value->producer()),
                     " defines ", Quoted(value->name()), ", which an enclosing graph already has.");
    }
  }
}

// Values that a name which nothing defines may have meant: one with a like name, and results that nothing reads.
class Candidates {
 public:
  explicit Candidates(const Graph& graph) : graph_(&graph) {}

  // Only what is made before `reader`, if there is one.
  std::vector<const Value*> For(const Value& undefined, const Node* reader) {
    constexpr size_t kMostCandidates = 4;
    std::vector<const Value*> found;
    if (++searches_ > kMostSearches) return found;
    for (const Value* value : graph_->Values()) {
      const Node* producer = value->producer();
      if (reader != nullptr && producer != nullptr && !producer->IsBefore(*reader)) continue;
      if (reader == nullptr && (producer == nullptr || value->is_output())) continue;
      const bool is_alike = Lowercase(Trim(value->name())) == Lowercase(Trim(undefined.name()));
      if (is_alike || !value->is_read()) found.insert(is_alike ? found.begin() : found.end(), value);
    }
    found.resize(std::min(found.size(), kMostCandidates));
    return found;
  }

  // Whether the last answer came from a search.
  bool searched() const { return searches_ <= kMostSearches; }

 private:
  static constexpr size_t kMostSearches = 10;

  const Graph* graph_;
  size_t searches_ = 0;
};

Json RenameStep(const Graph& graph, const Value& from, const Value& to) {
  return InScopeOf(graph, Step("renameValue", {{"from", from.name()}, {"to", to.name()}}));
}

Culprit AdviceOnUndefinedOutput(const Graph& graph, const Value& output, Candidates& candidates) {
  Culprit culprit = {.value = &output};
  for (const Value* meant : candidates.For(output, nullptr))
    culprit.Offer(Text("Give it the value ", Quoted(meant->name())), RenameStep(graph, *meant, output));
  const auto is_defined = [](const Port& port) { return port.value->is_defined(); };
  const bool may_go = graph.is_main() && std::any_of(graph.outputs().begin(), graph.outputs().end(), is_defined);
  const Json removal = Step("removeOutputs", {{"names", Json::array({output.name()})}});
  if (may_go && culprit.choices.is_null() && candidates.searched()) {
    culprit.repair = removal;
    culprit.caution = Text("The model loses its output ", Quoted(output.name()), ", for which nothing is computed.");
    return culprit;
  }
  if (may_go) culprit.Offer("Remove the output", removal);
  culprit.needs = Text("The value that ", Quoted(output.name()), " should carry, through connectOutput.");
  return culprit;
}

void CheckDefinitions(const Graph& graph, std::unordered_set<const Value*>& reported, ProblemList& problems) {
  Candidates candidates(graph);
  for (const Node* node = graph.first_node(); node != nullptr; node = node->next()) {
    for (const Value* input : node->inputs()) {
      if (input == nullptr || input->is_defined() || !reported.insert(input).second) continue;
      Culprit culprit = {.node = node, .value = input};
      culprit.needs = Text("The value that ", Quoted(input->name()),
                           " stands for, through renameValue; or a new one, through addInput or addConstant.");
      for (const Value* meant : candidates.For(*input, node))
        culprit.Offer(Text("Read ", Quoted(meant->name()), " in its place"), RenameStep(graph, *input, *meant));
      problems.Error("UNDEFINED_VALUE", culprit, Locate(*node), " reads ", Quoted(input->name()),
                     ", which nothing defines.");
    }
  }
  for (const Port& port : graph.outputs()) {
    const Value& value = *port.value;
    if (!value.is_defined()) {
      problems.Error("UNDEFINED_VALUE", AdviceOnUndefinedOutput(graph, value, candidates),
                     "Nothing defines the output ", Quoted(value.name()), InScope(graph), ".");
    } else if (&value.graph() != &graph) {
      problems.Error("UNDEFINED_VALUE", {graph.owner(), &value, Step("repairForm")}, "The output ",
                     Quoted(value.name()), InScope(graph),
                     " is a value of an enclosing graph; an Identity node must pass it on.");
    }
  }
}

void CheckOrder(const Graph& graph, ProblemList& problems) {
  for (const Node* node = graph.first_node(); node != nullptr; node = node->next()) {
    for (const Value* value : node->Reads()) {
      if (&value->graph() != &graph || value->producer() == nullptr || value->producer()->IsBefore(*node)) continue;
      const std::vector<Node*> cycle = FindCycle(graph);
      if (cycle.empty()) {
        problems.Error("UNSORTED_NODES", {node, value, Step("sortNodes")}, "The nodes", InScope(graph),
                       " are not sorted: ", Describe(*node), " reads ", Quoted(value->name()), " before it is made.");
      } else {
        problems.Error("CYCLE", {.node = cycle[0], .needs = "Another input for one of those nodes, through connect."},
                       Locate(*cycle[0]), " depends on its own result, through a cycle of ",
                       Counted(cycle.size(), "node"), ".");
      }
      return;
    }
  }
}

void CheckListedInitializers(const Graph& graph, ProblemList& problems) {
  if (graph.model().ir_version() < 1) return;
  const bool must_be_listed = graph.model().ir_version() < 4;
  if (!must_be_listed && !graph.is_main()) return;
  std::vector<std::string> names;
  for (const Value* value : graph.Initializers()) {
    if (value->is_input() != must_be_listed) names.push_back(value->name());
  }
  if (names.empty()) return;
  const bool none_is_listed = must_be_listed && graph.FedInputs().size() == graph.inputs().size();
  Culprit culprit = {.repair = Step(none_is_listed ? "repairHeader" : "removeInitializersFromInputs")};
  if (must_be_listed) {
    problems.Formality("UNLISTED_INITIALIZERS", culprit, "Below IR 4 initializers must be inputs too, and",
                       InScope(graph), " these are not: ", QuotedList(names, 3), ".");
  } else {
    culprit.caution = "Callers can no longer feed other values for them.";
    problems.Warning(
        "INITIALIZERS_AS_INPUTS", culprit,
        "Initializers are listed as inputs, so runtimes cannot treat them as constant: ", QuotedList(names, 3), ".");
  }
}

}  // namespace

void CheckWiring(const Model& model, ProblemList& problems) {
  std::unordered_set<const Value*> reported;
  for (const Graph* graph : model.AllGraphs()) {
    if (graph->name().empty() && !graph->is_function()) {
      problems.Formality("UNNAMED_GRAPH", {.node = graph->owner(), .repair = Step("repairForm")}, Describe(*graph),
                         " has no name.");
    }
    CheckNodeNames(*graph, problems);
    CheckValueNames(*graph, problems);
    CheckDefinitions(*graph, reported, problems);
    CheckOrder(*graph, problems);
    CheckListedInitializers(*graph, problems);
  }
}

}  // namespace onnxsmith
