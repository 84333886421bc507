#pragma once

#include <vector>

#include "rules/rule.h"

namespace onnxsmith::rules {

// Further ways to say one operator by others, for targets that lack it. Unlike Definitions(), they may go round in
// circles. Of those for one operator, the better comes first.
const std::vector<Rule>& Lowerings();

// The same, but with an error beyond rounding: see Rule::error.
const std::vector<Rule>& Approximations();

}  // namespace onnxsmith::rules
