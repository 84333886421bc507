// ONNX Runtime's CPU provider computes a chain of float16 nodes in float32, which hides their rounding and overflow. It
// does leave two Identity nodes in a row in float16, so such a pair after each node gives the results of a GPU.
#pragma once

#include <string_view>
#include <vector>

#include "analysis/shapes.h"

namespace onnxsmith {

// "computed", "stored" if constants alone are float16 and each is cast at once, or "none". Infers nothing.
std::string_view Float16Use(const Model& model);

// The results of nodes, in every scope, that may be float16 and may need rounding.
std::vector<Value*> ValuesToRound(const Model& model, Shapes& shapes);

// Puts the pair between the value and its producer, if it still has one.
void ForceRounding(Value& value);

}  // namespace onnxsmith
