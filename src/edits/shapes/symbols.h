// Symbols as a model declares them.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/dim_param.h"
#include "graph/model.h"
#include "tensor/dim.h"

namespace onnxsmith {

using SymbolValues = std::map<std::string, Dim>;

// The dim_params of the graph's inputs, or of every declaration in the model, each once, in file order.
std::vector<std::string> InputSymbols(const Graph& graph);
std::vector<std::string> AllSymbols(Model& model);

// Replaces symbols in every scope, also within expressions.
void SubstituteSymbols(Model& model, const SymbolValues& values);

}  // namespace onnxsmith
