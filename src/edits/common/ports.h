// Steps that the edits of inputs and outputs share.
#pragma once

#include <string_view>
#include <vector>

#include "graph/port_lists.h"
#include "operation/operation.h"

namespace onnxsmith {

// The place of the port with this name. Refuses a miss, with the nearest name.
size_t FindPort(const Graph& graph, Side side, std::string_view name);

// The graph in the `scope` argument, or the main one. Refuses a subgraph, whose operator dictates its interface.
Graph& InterfaceScope(const Call& call);
Parameter InterfaceScopeParameter();

// Keeps the ports at these places, in this order. The calls of a function follow.
void RearrangePorts(Graph& graph, Side side, const std::vector<size_t>& kept);

void RemoveFromOutputs(Graph& graph, const Value& value);
// Takes the graph's initializers off its inputs, and gives how many there were.
size_t UnlistInitializers(Graph& graph);

// `dtype` and `shape`, and the `known` type with whichever of them was given.
std::vector<Parameter> PortTypeParameters();
onnx::TypeProto WithGivenType(const Call& call, onnx::TypeProto known);

// Returns `type`, or refuses if it lacks the element type or the rank that ONNX demands of a model's ports.
onnx::TypeProto RequirePortType(const Value& value, onnx::TypeProto type);

// These report what they add. An input goes after the others that the user feeds, and an output last.
void AddModelInput(Call& call, Value& value, const onnx::TypeProto& type);
void AddModelOutput(Call& call, Value& value, const onnx::TypeProto& type);

}  // namespace onnxsmith
