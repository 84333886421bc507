// Symbols as a model declares them.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/model.h"
#include "tensor/dim.h"

namespace onnxsmith {

using SymbolValues = std::map<std::string, Dim>;

// Reads a dim_param such as "past+seq" or "floor(H/2)" as an expression. Any other text is one symbol.
Dim ParseDimParam(std::string_view text);

// The dim_params of the graph's inputs, or of every declaration in the model, each once, in file order.
std::vector<std::string> InputSymbols(const Graph& graph);
std::vector<std::string> AllSymbols(Model& model);

// Replaces symbols in every scope, also within expressions.
void SubstituteSymbols(Model& model, const SymbolValues& values);

}  // namespace onnxsmith
