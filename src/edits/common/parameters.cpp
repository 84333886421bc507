#include "edits/common/parameters.h"

#include <set>
#include <utility>

#include "edits/common/node_rules.h"
#include "graph/rewiring.h"
#include "operation/selection.h"

namespace onnxsmith {
namespace {

Value& FilledSlot(const Node& node, const std::vector<Value*>& slots, std::string_view noun, int64_t index) {
  if (index < 0 || index >= static_cast<int64_t>(slots.size()) || slots[index] == nullptr) {
    Refuse(Code::kNotFound, Describe(node), " has no ", noun, " ", index, ". They are counted from 0.");
  }
  return *slots[index];
}

}  // namespace

Parameter ScopeParameter() {
  return Optional("scope", Kind::kScope, "The subgraph or function in which names are looked up.");
}

Parameter PruneParameter() {
  return Optional("prune", Kind::kBoolean, "Also remove the nodes and constants that this leaves unused.", "false");
}

Parameter Positional(Parameter parameter) {
  parameter.positional = true;
  return parameter;
}

Parameter WithType(Parameter parameter, std::string_view typescript_type) {
  parameter.type = typescript_type;
  return parameter;
}

Parameter WithChoices(Parameter parameter, std::vector<std::string_view> choices) {
  parameter.choices = std::move(choices);
  return parameter;
}

std::vector<Parameter> Concatenated(std::initializer_list<std::vector<Parameter>> lists) {
  std::vector<Parameter> all;
  for (const std::vector<Parameter>& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

std::vector<Graph*> SearchedGraphs(const Call& call) {
  Graph* scope = call.GivenScope();
  return scope != nullptr ? GraphsWithin(*scope) : call.model().AllGraphs();
}

std::vector<Node*> SelectedNodes(const Call& call, std::string_view name) {
  return FindNodes(call.model(), call.Argument(name), call.GivenScope());
}

std::string_view OneOf(const Call& call, std::initializer_list<std::string_view> names) {
  std::vector<std::string_view> given;
  for (const std::string_view name : names) {
    if (call.Has(name)) given.push_back(name);
  }
  if (given.size() != 1) {
    const std::vector<std::string> all(names.begin(), names.end());
    Refuse(Code::kBadArgument, given.empty() ? "Give one of " : "Give only one of ", QuotedList(all), ".");
  }
  return given[0];
}

std::vector<std::string> SplitNames(const Model& model, const std::vector<std::string>& items) {
  std::vector<std::string> names;
  for (const std::string& item : items) {
    if (item.find(',') == std::string::npos || item.starts_with('[') || !model.ValuesNamed(item, 1).empty()) {
      names.push_back(item);
    } else {
      for (std::string& name : SplitAt(item, ',')) names.push_back(std::move(name));
    }
  }
  return names;
}

std::vector<std::string> SplitAt(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.find(separator, start), text.size());
    parts.emplace_back(Trim(text.substr(start, end - start)));
    start = end + 1;
  }
  return parts;
}

Value& InputAt(const Node& node, int64_t index) { return FilledSlot(node, node.inputs(), "input", index); }

Value& OutputAt(const Node& node, int64_t index) { return FilledSlot(node, node.outputs(), "output", index); }

size_t ChosenInput(const Call& call, std::string_view name, const Node& node) {
  if (call.Has(name)) {
    InputAt(node, call.Integer(name));
    return static_cast<size_t>(call.Integer(name));
  }
  if (const std::optional<size_t> index = DataInputOf(node)) return *index;
  std::vector<std::string> slots;
  for (size_t index = 0; index < node.inputs().size(); ++index) {
    if (node.input(index) != nullptr) slots.push_back(Text(index, " for ", Quoted(node.input(index)->name())));
  }
  if (slots.empty()) Refuse(Code::kNotFound, Describe(node), " has no input to pass on.");
  Refuse(Code::kAmbiguous, "It is ambiguous which input of ", Describe(node), " is its data. Give '", name,
         "': ", Join(slots), ".");
}

void PruneOrReport(Call& call, const std::vector<Value*>& values) {
  std::vector<Value*> unread;
  std::vector<std::string> names;
  std::set<Id> seen;
  for (Value* value : values) {
    if (value == nullptr || value->is_read() || !value->is_defined() || !seen.insert(value->id()).second) continue;
    if (value->producer() == nullptr && !value->is_initializer()) continue;
    unread.push_back(value);
    names.push_back(value->name());
  }
  if (unread.empty()) return;
  if (!call.Boolean("prune"))
    return call.Note("Nothing reads ", QuotedList(names), " now; removeUnused would tidy up.");
  const size_t removed = RemoveIfUnread(std::move(unread));
  call.Note("Removed what only ", QuotedList(names), " needed: ", Counted(removed, "node"), " and any constants.");
}

void WarnOfTypeConflict(Call& call, const Node& node) {
  if (const std::string conflict = TypeConflict(node); !conflict.empty()) call.Warn(conflict);
}

}  // namespace onnxsmith
