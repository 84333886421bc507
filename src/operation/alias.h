#pragma once

#include <string_view>

#include "operation/parameter.h"

namespace onnxsmith {

// docs/recipes.md lists the names that arguments of one meaning share.
inline Parameter AlsoNamed(std::string_view alias, Parameter parameter) {
  parameter.alias = alias;
  return parameter;
}

}  // namespace onnxsmith
