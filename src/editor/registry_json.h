#pragma once

#include "support/json.h"

namespace onnxsmith {

// Every operation's declaration. The build derives types, methods, commands, forms and docs from this.
Json DescribeOperations();

}  // namespace onnxsmith
