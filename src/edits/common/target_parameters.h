#pragma once

#include <optional>
#include <vector>

#include "analysis/targets/target.h"
#include "operation/operation.h"

namespace onnxsmith {

// `target`, `allowOps` and `allow`.
std::vector<Parameter> TargetParameters();

bool NamesTarget(const Call& call);
// Nothing if none of them is given.
std::optional<Target> TargetOf(const Call& call);

}  // namespace onnxsmith
