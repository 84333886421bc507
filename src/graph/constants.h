// A constant is an initializer or the output of a Constant node; edits should not care which.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "graph/model.h"

namespace onnxsmith {

// Reads no weights. Sparse constants come as derived dense tensors. An initializer that the main graph also lists as an
// input counts, since exporters list weights there. Null gives nothing.
std::optional<Tensor> ConstantOf(const Value* value);

// The elements of a readable integer constant of at most 65,536 elements.
std::optional<std::vector<int64_t>> ConstantInts(const Value* value);

// A new constant that nodes of `graph` can read: an initializer (and an input, below IR 4), or in a function a
// Constant node. The name is made unique.
Value& AddConstant(Graph& graph, std::string_view stem, Tensor tensor);

// Makes `value` a constant in that same way, taking it from its producer if it has one.
void DefineAsConstant(Value& value, Tensor tensor);

// Changes the data that every reader sees, and the value's declared types with it. Marks nothing stale.
void ReplaceConstant(Value& value, const Tensor& tensor);

// Changes the data that this one input sees: in place if nothing else reads the constant, else in a copy.
void SetConstantInput(Node& node, size_t index, const Tensor& tensor);

// Removes an initializer with its entry among the inputs, or a Constant node.
void RemoveConstant(Value& value);

}  // namespace onnxsmith
