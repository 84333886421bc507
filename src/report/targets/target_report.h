#pragma once

#include <vector>

#include "analysis/problems.h"
#include "operation/call.h"

namespace onnxsmith {

// Adds the problems that the call's target has with the model, and sets the `TargetFit` of ts/results/problems.ts as
// the result's `target`.
void ReportTargetFit(Call& call, Shapes& shapes, std::vector<Problem>& problems);

}  // namespace onnxsmith
