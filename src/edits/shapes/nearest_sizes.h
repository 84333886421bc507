#pragma once

#include <functional>
#include <string>
#include <vector>

#include "edits/shapes/change_inputs.h"

namespace onnxsmith {

// Sentences that name the nearest sizes at which a refused change works; empty if none is found. `apply` makes a change
// and says whether it succeeded. Whatever it changes is taken back.
std::string AdviseOnSizes(Model& model, const std::vector<DimRequest>& requests,
                          const std::function<bool(const std::vector<DimRequest>&)>& apply);

}  // namespace onnxsmith
