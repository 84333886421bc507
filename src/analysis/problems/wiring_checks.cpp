// Whether names are unique and defined, and nodes in order.
#include <unordered_map>
#include <unordered_set>

#include "analysis/problems/checks.h"
#include "graph/sorting.h"
#include "tensor/compare.h"

namespace onnxsmith {
namespace {

void CheckNodeNames(const Graph& graph, ProblemList& problems) {
  std::unordered_map<std::string_view, size_t> counts;
  for (const Node* node = graph.first_node(); node != nullptr; node = node->next()) {
    if (node->name().empty() || ++counts[node->name()] != 2) continue;
    problems.Error("DUPLICATE_NODE_NAME", {.node = node, .repair = Step("nameNodes")}, "Several nodes", InScope(graph),
                   " are named ", Quoted(node->name()), ". ONNX Runtime refuses this.");
  }
}

// ONNX lets a subgraph reuse the name of an outer value only if that is defined after the subgraph's node.
bool RedefinesOuterValue(const Value& value) {
  const Graph* parent = value.graph().parent();
  const Value* outer = parent != nullptr && value.producer() != nullptr ? parent->Resolve(value.name()) : nullptr;
  if (outer == nullptr || !outer->is_defined()) return false;
  return outer->producer() == nullptr || outer->producer()->IsBefore(*outer->graph().AncestorOf(*value.producer()));
}

void CheckValueNames(const Graph& graph, ProblemList& problems) {
  std::unordered_set<const Value*> inputs;
  for (const Port& port : graph.inputs()) {
    if (inputs.insert(port.value).second) continue;
    problems.Error("DUPLICATE_VALUE", {.value = port.value}, "Input ", Quoted(port.value->name()), InScope(graph),
                   " is listed twice.");
  }
  std::unordered_map<std::string_view, const Value*> first_of_name;
  for (const Value* value : graph.Values()) {
    const Value* first = first_of_name.emplace(value->name(), value).first->second;
    if (value->name().empty()) {
      problems.Error("UNNAMED_VALUE", {}, "An input or initializer", InScope(graph), " has no name.");
    } else if (first != value) {
      const std::optional<Tensor>& one = first->initializer();
      const std::optional<Tensor>& other = value->initializer();
      const bool look_equal = one && other && ContentFingerprint(*one) == ContentFingerprint(*other);
      problems.Error("DUPLICATE_VALUE", {value->producer(), value, look_equal ? Step("dedupeInitializers") : Json()},
                     "The value ", Quoted(value->name()), InScope(graph), " is defined more than once.");
    } else if (RedefinesOuterValue(*value)) {
      problems.Error("DUPLICATE_VALUE", {value->producer(), value, {}}, Locate(*value->producer()), " defines ",
                     Quoted(value->name()), ", which an enclosing graph already has.");
    }
  }
}

void CheckDefinitions(const Graph& graph, std::unordered_set<const Value*>& reported, ProblemList& problems) {
  for (const Node* node = graph.first_node(); node != nullptr; node = node->next()) {
    for (const Value* input : node->inputs()) {
      if (input == nullptr || input->is_defined() || !reported.insert(input).second) continue;
      problems.Error("UNDEFINED_VALUE", {node, input, {}}, Locate(*node), " reads ", Quoted(input->name()),
                     ", which nothing defines.");
    }
  }
  for (const Port& port : graph.outputs()) {
    const Value& value = *port.value;
    Json repair;
    if (graph.is_main() && graph.outputs().size() > 1) {
      repair = Step("removeOutputs");
      repair["names"] = Json::array({value.name()});
    }
    if (!value.is_defined()) {
      problems.Error("UNDEFINED_VALUE", {nullptr, &value, repair}, "Nothing defines the output ", Quoted(value.name()),
                     InScope(graph), ".");
    } else if (&value.graph() != &graph) {
      problems.Error("UNDEFINED_VALUE", {graph.owner(), &value, {}}, "The output ", Quoted(value.name()),
                     InScope(graph), " is a value of an enclosing graph; an Identity node must pass it on.");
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
        problems.Error("CYCLE", {.node = cycle[0]}, Locate(*cycle[0]),
                       " depends on its own result, through a cycle of ", Counted(cycle.size(), "node"), ".");
      }
      return;
    }
  }
}

void CheckListedInitializers(const Graph& graph, ProblemList& problems) {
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
    problems.Warning("UNLISTED_INITIALIZERS", culprit, "Below IR 4 initializers must be inputs too, and",
                     InScope(graph), " these are not: ", QuotedList(names, 3), ".", kOnlyTheCheckerMinds);
  } else {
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
      problems.Warning("UNNAMED_GRAPH", {.node = graph->owner()}, Describe(*graph), " has no name.",
                       kOnlyTheCheckerMinds);
    }
    CheckNodeNames(*graph, problems);
    CheckValueNames(*graph, problems);
    CheckDefinitions(*graph, reported, problems);
    CheckOrder(*graph, problems);
    CheckListedInitializers(*graph, problems);
  }
}

}  // namespace onnxsmith
