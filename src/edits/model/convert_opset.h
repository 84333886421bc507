#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "graph/model.h"

namespace onnxsmith {

// Converts the main graph and every function to this version of the default domain, in place, and raises the IR version
// if the opset needs it. Refuses, naming the node, what cannot be expressed there. Gives warnings.
std::vector<std::string> ConvertOpset(Model& model, int64_t version);

// The same for the main graph or one function, with its subgraphs. Leaves the IR version alone.
void ConvertScopeOpset(Graph& root, int64_t version);

}  // namespace onnxsmith
