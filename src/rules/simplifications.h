#pragma once

#include <string_view>
#include <vector>

#include "rules/rule.h"

namespace onnxsmith::rules {

// Rules that make a model smaller, and the pass of `simplify` that they belong to. Earlier rules are tried first.
struct RuleSet {
  std::string_view pass;
  std::vector<Rule> rules;
};

const std::vector<RuleSet>& Simplifications();

}  // namespace onnxsmith::rules
