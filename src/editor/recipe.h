#pragma once

#include <span>
#include <vector>

#include "operation/operation.h"

namespace onnxsmith {

struct Step {
  const Operation* operation;
  Json arguments;  // In normal form.
};

// Checks every step's operation and arguments, before any is run.
std::vector<Step> ReadRecipe(const Json& recipe);

Json StepsToJson(std::span<const Step> steps);
Json RecipeToJson(std::span<const Step> steps);

// The files and models that the steps name: `[{name, sha256?, isModel}]`.
Json AttachmentsOf(std::span<const Step> steps);

// Rethrows `error`, saying which step of a longer recipe it came from.
[[noreturn]] void RefuseAtStep(const Error& error, size_t index, size_t count);

}  // namespace onnxsmith
