// What an operator's schema says of a node. Nothing here infers shapes, so the cost does not follow the model's size.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "analysis/signature.h"
#include "graph/model.h"
#include "graph/schemas.h"

namespace onnxsmith {

// Refuses an operator that ONNX does not have at the graph's opset. Null for a custom domain.
const onnx::OpSchema* RequireSchema(const Graph& graph, std::string_view op_type, std::string_view domain);

// Refuses wrong counts of inputs and outputs, missing or illegal attributes and a TypeConflict.
void CheckAgainstSchema(const Node& node);

// Refuses an input slot that the node's operator does not have.
void CheckInputSlot(const Node& node, int64_t index);

// Whether the schema lets that input be left out. True if there is no schema.
bool IsOptionalInput(const Node& node, size_t index);

// As in signature.h, on the types that NearbyElementType gives.
std::string TypeConflict(const Node& node);

// Whether that input is an operand that must be a list even where it holds one number, as axes must.
bool IsListOperand(const Node& node, size_t index);
// Whether that input must have the element type of the first.
bool SharesTypeOfData(const Node& node, size_t index);

// From a constant, an input or a Cast a few dozen nodes away at most; else kUndefined.
ElementType NearbyElementType(const Value& value);

// The slot of the input that flows through the node, as opposed to weights and settings; nothing if that is unclear.
std::optional<size_t> DataInputOf(const Node& node);

// Raises the IR version if it is older than the type.
void AdmitElementType(Model& model, ElementType type);

}  // namespace onnxsmith
