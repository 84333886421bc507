// What an operator's schema, its row or a function's body asks of a node. `check` and the edits apply the same rules.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/model.h"
#include "graph/schemas.h"

namespace onnxsmith {

using FormalParameter = onnx::OpSchema::FormalParameter;
// Gives kUndefined for what it does not know.
using TypeSource = std::function<ElementType(const Value&)>;

// Null for the call of a function, a withdrawn operator, and an opset that is newer than ONNX's last.
const onnx::OpSchema* KnownSchemaOf(const Node& node);

// The parameter that a slot belongs to; null if there is none.
const FormalParameter* FormalAt(const std::vector<FormalParameter>& formals, size_t index);
// Of one of a parameter's types, such as "tensor(float)"; kUndefined if that is no tensor.
ElementType ElementTypeNamed(onnx::DataType type);
bool AllowsType(const FormalParameter& parameter, ElementType type);

// The one element type that this input can have, given the others; kUndefined if that is open.
ElementType TypeNeededAt(const Node& node, size_t index, const TypeSource& type_of);

// Each of these gives a sentence that names the fault, or nothing.

// Inputs have element types that the operator does not take.
std::string TypeConflict(const Node& node, const TypeSource& type_of);
// The row lists the values of the attribute `name`, and `value` is none of them.
std::string ChoiceConflict(const Node& node, std::string_view name, const Attribute& value);
// The call of a function leaves out an input that a node of the body needs.
std::string MissingArgument(const Node& call, const Graph& function);

// ONNX lets a subgraph reuse the name of an outer value only if that is defined after the subgraph's node.
bool RedefinesOuterValue(const Value& value);

// The result of a Constant node that nothing can read, since a later Constant node has a result of the same name.
bool IsSupersededConstant(const Value& value);

// Describe, and then InScope.
std::string Locate(const Node& node);

}  // namespace onnxsmith
