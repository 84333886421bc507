// Nodes that break their schema because they were written for another opset, as happens when a model's opset number is
// changed by hand.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "graph/model.h"
#include "graph/schemas.h"

namespace onnxsmith {

// Why the node's slots and attributes break the schema; empty if they do not.
std::string SchemaObjection(const Node& node, const onnx::OpSchema& schema);

// ONNX Runtime implements it in the default domain, at opsets where ONNX has no such operator.
bool IsRuntimeExtension(const Node& node);

// An operand of the node's row that is an attribute where its opset has an input, or the reverse.
struct MisplacedOperand {
  std::string name;
  size_t index;
  bool is_attribute;
};
// Leaves out one that is given both ways.
std::vector<MisplacedOperand> MisplacedOperands(const Node& node);

// The nearest opset of the default domain in which a node that breaks its own is well-formed; else 0.
int64_t OpsetWrittenFor(const Node& node);

// The attribute of that name in the nearest other version of the operator; null if none has it.
const onnx::OpSchema::Attribute* AttributeInOtherOpset(const Node& node, const std::string& name);

}  // namespace onnxsmith
