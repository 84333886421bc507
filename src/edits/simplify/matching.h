// Questions that rules ask about the nodes around them. All take null values and answer "no".
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

#include "graph/model.h"
#include "operators/matching.h"

namespace onnxsmith::simplify {

using Ints = std::vector<int64_t>;

// Not opaque and of the default domain, with its first input and output present and every attribute known.
bool IsPlain(const Node& node);
// An opaque node is none of them.
bool IsA(const Node& node, std::string_view name);

// Whether each input is broadcast against all the others.
bool BroadcastsFreely(const Node& node);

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

// Whether the value may reach a Floor, a comparison or the like as it is, so that its last bit can decide a result.
bool IsRoundedLater(const Value& value);

bool AllEqual(const Ints& numbers, int64_t expected);

}  // namespace onnxsmith::simplify
