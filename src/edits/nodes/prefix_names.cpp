// After: names of the chosen kinds start with the prefix, in every scope. Unnamed nodes stay unnamed.
// Refused: a new name that a value of a kind left out already has.
#include <algorithm>
#include <set>

#include "edits/common/parameters.h"

namespace onnxsmith {
namespace {

using NameKinds = std::set<std::string, std::less<>>;

// A custom operator may find the inputs and outputs of its subgraph by name, as BeamSearch does.
bool IsBoundByName(const Value& value) {
  const Node* owner = value.graph().owner();
  return owner != nullptr && !IsDefaultDomain(owner->domain()) && (value.is_input() || value.is_output());
}

bool IsOfKind(const Value& value, const std::set<Id>& model_outputs, const NameKinds& kinds) {
  if (IsBoundByName(value)) return false;
  const bool is_model_output = model_outputs.contains(value.id());
  if (is_model_output && kinds.contains("outputs")) return true;
  if (value.is_initializer()) return kinds.contains("initializers");
  if (value.is_input() && value.graph().is_main()) return kinds.contains("inputs");
  return !is_model_output && kinds.contains("values");
}

// It hides an outer value, or is a Constant that a later one of its name supersedes. The new name must be its own.
bool RepeatsAName(const Value& value) {
  const Graph* parent = value.graph().parent();
  if (parent != nullptr && parent->Resolve(value.name()) != nullptr) return true;
  return value.graph().Resolve(value.name()) != &value;
}

size_t PrefixValues(Model& model, const std::string& prefix, const NameKinds& kinds) {
  std::set<Id> model_outputs;
  for (const Port& port : model.graph().outputs()) model_outputs.insert(port.value->id());
  std::vector<Value*> values;
  std::set<Id> repeating;
  for (const Graph* graph : model.AllGraphs()) {
    for (Value* value : graph->Values()) {
      if (!IsOfKind(*value, model_outputs, kinds)) continue;
      values.push_back(value);
      if (RepeatsAName(*value)) repeating.insert(value->id());
    }
  }
  // Longest first: "p/a" moves on to "p/p/a" before "a" needs its place.
  const auto turn = [&repeating](const Value* value) {
    return std::pair(-std::ssize(value->name()), repeating.contains(value->id()));
  };
  std::stable_sort(values.begin(), values.end(),
                   [&turn](const Value* left, const Value* right) { return turn(left) < turn(right); });
  for (Value* value : values) {
    const std::string name = prefix + value->name();
    value->Rename(repeating.contains(value->id()) ? model.FreshValueName(name) : name);
  }
  return values.size();
}

size_t PrefixNodes(const Model& model, const std::string& prefix) {
  size_t count = 0;
  for (Node* node : model.AllNodes()) {
    if (node->name().empty()) continue;
    node->SetName(prefix + node->name());
    ++count;
  }
  return count;
}

void RunPrefixNames(Call& call) {
  const std::string prefix = call.String("prefix");
  if (prefix.empty()) return;
  const std::vector<std::string> chosen = call.Strings("kinds");
  const NameKinds kinds(chosen.begin(), chosen.end());
  const size_t values = PrefixValues(call.model(), prefix, kinds);
  const size_t nodes = kinds.contains("nodes") ? PrefixNodes(call.model(), prefix) : 0;
  call.Note("Put ", Quoted(prefix), " before the names of ", Counted(values, "value"), " and ", Counted(nodes, "node"),
            ".");
}

const Registration kPrefixNames({
    .name = "prefixNames",
    .group = "Nodes",
    .help = "Puts a prefix before the names of inputs, outputs, inner values, initializers and nodes.",
    .parameters =
        {
            Required("prefix", Kind::kString, "The text to put first."),
            WithChoices(Optional("kinds", Kind::kChoices, "Which names; values are the inner ones.",
                                 R"(["inputs", "outputs", "values", "initializers", "nodes"])"),
                        {"inputs", "outputs", "values", "initializers", "nodes"}),
        },
    .run = RunPrefixNames,
    .details = "Inputs and outputs are the model's own; those of subgraphs and functions count as inner values. The "
               "inputs and outputs of a custom operator's subgraph keep their names, since it may look them up.",
});

}  // namespace
}  // namespace onnxsmith
