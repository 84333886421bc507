// Putting either graph of a rule in place of a match.
#pragma once

#include <string>
#include <vector>

#include "rules/rule.h"

namespace onnxsmith::rules {

// Why the graph cannot be written there, continuing a sentence that begins with the root; empty if it can.
std::string ObstacleTo(const Match& match, const Pattern& pattern);

std::vector<Node*> Put(const Match& match, const Pattern& pattern);

}  // namespace onnxsmith::rules
