// Steps that several graph edits share.
#pragma once

#include <functional>
#include <string_view>

#include "graph/model.h"

namespace onnxsmith {

// A value of exactly this name, for the caller to define: a new one, or one that a broken model reads and never
// defines. Refuses a name that is empty or taken.
Value& ClaimName(Graph& graph, std::string_view name);

// Refuses, naming a reader, unless nothing reads `value`.
void RequireUnread(const Value& value);

// Refuses unless nodes of `graph` may read `value`.
void RequireVisible(const Value& value, const Graph& graph);

// Puts nodes between `value` and all that reads it. `build` adds them to the value's graph before `position`, reading
// `source`, and returns their result. An output keeps its name, so then `source` is new. Returns what is read now.
Value& Interpose(Value& value, const std::function<Value&(Value& source, Node* position)>& build);

// The node that makes `result`, a fresh value, makes `value` instead.
void HandOver(Value& result, Value& value);

// The input slots of `reader` that hold a result of `producer`. Refuses unless they all hold the same one.
std::vector<size_t> SlotsBetween(const Node& producer, const Node& reader);

// Sees to it that the function that `graph` lies in, and the model, import the domain. Gives whether one did not.
bool ImportDomain(Graph& graph, const std::string& domain, int64_t version);

// The nodes that call `function`.
std::vector<Node*> CallsOf(const Graph& function);

}  // namespace onnxsmith
