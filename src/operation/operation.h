// How an operation is declared. The TypeScript method and its types, the command, the page's form and the reference
// page are all derived from the declaration. docs/architecture.md walks through one.
#pragma once

#include <string_view>
#include <vector>

#include "operation/call.h"
#include "operation/parameter.h"

namespace onnxsmith {

enum class OperationKind {
  kEdit,      // Changes the model in a transaction, and is recorded in the recipe.
  kQuery,     // Reads the model. It may change it to find its answer: that is rolled back.
  kProducer,  // A query that also makes models, with Call::Produce.
  kUtility,   // Needs no model. It may produce some.
};

struct Operation {
  std::string_view name;  // camelCase.
  OperationKind kind = OperationKind::kEdit;
  std::string_view group;  // Its heading in the help, the palette and the reference: "Nodes", "Constants", ...
  std::string_view help;   // One line.
  std::vector<Parameter> parameters;
  void (*run)(Call& call) = nullptr;
  // The interface, exported by a file in ts/results/, that describes Call::result(). Edits may leave it out.
  std::string_view result;
  // Further sentences for the reference page and the command's own help: what is refused, what is kept.
  std::string_view details;
  // Serves the package or the page alone: no method, command, form or reference entry is derived.
  bool internal = false;
};

// Define one at namespace scope, in the operation's own file.
struct Registration {
  explicit Registration(Operation operation) noexcept;
};

// Sorted by name.
const std::vector<const Operation*>& AllOperations();

// Refuses an unknown name, suggesting the nearest.
const Operation& FindOperation(std::string_view name);

}  // namespace onnxsmith
