#pragma once

#include <map>
#include <string>
#include <vector>

#include "compose/split/parts.h"
#include "compose/split/plan.h"

namespace onnxsmith {

// By the name that the plan gives as a source; "" is the model being split.
using Quarries = std::map<std::string, std::unique_ptr<Quarry>>;

// The chain in running order, then the other parts. Refuses parts that wait for each other, and a child that reaches
// outside its parent.
std::vector<Part> FollowPlan(const std::vector<PlannedPart>& plan, const Quarries& quarries);

}  // namespace onnxsmith
