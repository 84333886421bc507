// A node as a user describes it, for the edits that make nodes.
#pragma once

#include <string>
#include <vector>

#include "edits/common/shapes_in_calls.h"
#include "graph/schemas.h"
#include "operation/operation.h"

namespace onnxsmith {

// opType, inputs, outputs, attributes and so on.
std::vector<Parameter> NodeDescriptionParameters();

// Those of the call's arguments, as one object.
Json GivenNodeDescription(const Call& call);

// A value, plain numbers that are to become a constant, or with neither an empty slot.
struct GivenInput {
  Value* value = nullptr;
  std::string numbers;
};

// Refuses a name that `graph` cannot see. The empty name is an empty slot.
std::vector<GivenInput> DescribedInputs(Call& call, const Json& description, const Graph& graph);

// The schema of the described operator, or null if it is custom. Imports its domain if that is new.
const onnx::OpSchema* PrepareOperator(Call& call, const Json& description, Graph& graph);

// Adds the node, which reads `inputs`, and checks it against its schema.
Node& AddDescribedNode(Call& call, const Json& description, const std::vector<GivenInput>& inputs, Graph& graph,
                       Node* before, ShapesInCalls& shapes);

// Refuses a name that another node of the same graph has.
void GiveNodeName(Node& node, std::string_view name);

}  // namespace onnxsmith
