// Arguments that many graph edits share.
#pragma once

#include <initializer_list>
#include <string_view>
#include <vector>

#include "operation/operation.h"

namespace onnxsmith {

Parameter ScopeParameter();
Parameter PruneParameter();
Parameter Positional(Parameter parameter);
Parameter WithType(Parameter parameter, std::string_view typescript_type);
Parameter WithChoices(Parameter parameter, std::vector<std::string_view> choices);
std::vector<Parameter> Concatenated(std::initializer_list<std::vector<Parameter>> lists);

// The graphs within the `scope` argument, or without it all of them.
std::vector<Graph*> SearchedGraphs(const Call& call);
// The node in that argument, or all that its selector matches.
std::vector<Node*> SelectedNodes(const Call& call, std::string_view name);
// Refuses unless exactly one of these arguments was given, and returns its name.
std::string_view OneOf(const Call& call, std::initializer_list<std::string_view> names);

// An item such as "a, b" is two names, unless a value of the model is really called that.
std::vector<std::string> SplitNames(const Model& model, const std::vector<std::string>& items);

// The parts, trimmed; empty ones too.
std::vector<std::string> SplitAt(std::string_view text, char separator);

// The value in that slot, which the user chose. Refuses an empty one.
Value& InputAt(const Node& node, int64_t index);
Value& OutputAt(const Node& node, int64_t index);

// The slot in the argument `name` if it was given, else the node's data input. Refuses if that is unclear.
size_t ChosenInput(const Call& call, std::string_view name, const Node& node);

// For values that just lost a reader: with `prune` removes what only they needed, else reports those left unread.
void PruneOrReport(Call& call, const std::vector<Value*>& values);

// Warns if the node's inputs no longer have types that it takes. A later edit may mend that, so it is no refusal.
void WarnOfTypeConflict(Call& call, const Node& node);

}  // namespace onnxsmith
