// Quick tests that turn most places away before the search begins. They look only at operator names and never say no to
// a match.
#pragma once

#include "rules/pattern.h"

namespace onnxsmith::rules {

bool MayStandFor(const Sides& sides, size_t term, const Value* value);

bool MayEndIn(const Sides& sides, const Node& root);

}  // namespace onnxsmith::rules
