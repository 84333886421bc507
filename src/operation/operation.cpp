#include "operation/operation.h"

#include <algorithm>
#include <deque>
#include <utility>

namespace onnxsmith {
namespace {

struct Registry {
  std::deque<Operation> operations;
  std::vector<const Operation*> by_name;
};

Registry& TheOperations() {
  static Registry registry;
  return registry;
}

}  // namespace

Registration::Registration(Operation operation) noexcept {
  Registry& registry = TheOperations();
  const Operation& added = registry.operations.emplace_back(std::move(operation));
  const auto place = std::find_if(registry.by_name.begin(), registry.by_name.end(),
                                  [&](const Operation* other) { return other->name > added.name; });
  registry.by_name.insert(place, &added);
}

const std::vector<const Operation*>& AllOperations() { return TheOperations().by_name; }

const Operation& FindOperation(std::string_view name) {
  for (const Operation* operation : AllOperations()) {
    if (operation->name == name) return *operation;
  }
  std::vector<std::string> known;
  for (const Operation* operation : AllOperations()) {
    if (!operation->internal) known.emplace_back(operation->name);
  }
  Refuse(Code::kUnknownOperation, "There is no operation ", Quoted(name), ".", Suggestion(name, known));
}

}  // namespace onnxsmith
