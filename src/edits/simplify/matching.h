// Questions that rules ask about the nodes around them. All take null values and answer "no".
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

#include "graph/model.h"

namespace onnxsmith::simplify {

using Ints = std::vector<int64_t>;

// Of the default domain, with its first input and output present and every attribute known.
bool IsPlain(const Node& node);
bool IsAnyOf(const Node& node, std::initializer_list<std::string_view> op_types);

// The plain node whose first output this is, if it is that operator. An empty `op_type` matches any.
Node* ProducerOf(const Value* value, std::string_view op_type = "");
// The same, if the value has one reader, in the same scope: a rule may then change or absorb the producer.
Node* PrivateProducerOf(const Value* value, std::string_view op_type = "");
// Whether any output but the first is read.
bool HasFurtherResults(const Node& node);

// Cheap, and true for sparse and unreadable constants too.
bool IsConstant(const Value* value);
// A constant that is stored densely and can be read.
std::optional<Tensor> DenseConstant(const Value* value);
// The number that fills a non-empty constant.
std::optional<double> UniformNumber(const Value* value);

// A node of two inputs, seen as data and a constant.
struct ConstantOperand {
  Value* data;
  size_t index;  // Of the constant.
  Tensor constant;
};
std::optional<ConstantOperand> SplitOffConstant(const Node& node);

// Counted from the front. Nothing if one is out of range, repeated, or negative while the rank is unknown.
std::optional<Ints> NormalizedAxes(std::optional<Ints> axes, std::optional<size_t> rank);
std::optional<size_t> NormalizedAxis(int64_t axis, std::optional<size_t> rank);
bool AllEqual(const Ints& numbers, int64_t expected);

}  // namespace onnxsmith::simplify
