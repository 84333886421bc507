// The last guard: a model is not saved with errors that it did not come with.
#pragma once

#include <functional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "analysis/problems.h"
#include "editor/recipe.h"
#include "graph/model.h"

namespace onnxsmith {

// The codes of `check`, such as "TYPE_CONFLICT".
using ErrorCodes = std::set<std::string, std::less<>>;

struct AppliedStep {
  const Step* step;
  ChangeSet* changes;
};

// False if all steps only rename, describe, or have their own `force`. Then nothing needs to be looked at.
bool MayAddErrors(std::span<const AppliedStep> steps);

// Whether it has nothing that could count as new. A missing data file is no edit's doing, and never counts here.
bool IsFaultless(const Model& model);

// Of the errors that `model` has now.
ErrorCodes CodesOfErrors(const Model& model);

// The errors that the unforced ones of `steps` added, and all those of an `inherited` code. It undoes the steps to see
// what was there before, so no transaction may be open.
std::vector<Problem> FindNewErrors(Model& model, std::span<const AppliedStep> steps, const ErrorCodes& inherited);

// Throws kNewErrors, with the details `{problems}`.
[[noreturn]] void RefuseNewErrors(const std::vector<Problem>& problems);

}  // namespace onnxsmith
