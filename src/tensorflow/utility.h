#pragma once

#include <initializer_list>
#include <string_view>

#include "operation/operation.h"

namespace onnxsmith::tensorflow {

struct UtilityArgument {
  std::string_view name;
  Kind kind;
};

// The operation behind one function of ts/tensorflow/, which documents it. `arguments` may each be absent, and `run`
// leaves its answer under "value".
Operation Utility(std::string_view name, void (*run)(Call& call), std::initializer_list<UtilityArgument> arguments,
                  OperationKind kind = OperationKind::kUtility) noexcept;

// Null if it was not given.
Json ArgumentOrNull(const Call& call, std::string_view name);

}  // namespace onnxsmith::tensorflow
