#include "tensorflow/utility.h"

namespace onnxsmith::tensorflow {

Operation Utility(std::string_view name, void (*run)(Call& call), std::initializer_list<UtilityArgument> arguments,
                  OperationKind kind) noexcept {
  Operation operation;
  operation.name = name;
  operation.kind = kind;
  operation.run = run;
  operation.internal = true;
  for (const UtilityArgument& argument : arguments)
    operation.parameters.push_back(Optional(argument.name, argument.kind, ""));
  return operation;
}

Json ArgumentOrNull(const Call& call, std::string_view name) { return call.Has(name) ? call.Argument(name) : Json(); }

}  // namespace onnxsmith::tensorflow
