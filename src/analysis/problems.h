#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analysis/shapes.h"
#include "graph/model.h"
#include "support/json.h"

namespace onnxsmith {

// A runtime refuses a model with an error, or cannot be trusted with it. A model with warnings still runs.
enum class Severity { kError, kWarning };

struct Problem {
  Severity severity = Severity::kError;
  std::string_view code;  // Programs test for these; docs/inspecting.md lists them.
  std::string message;
  const Node* node = nullptr;
  const Value* value = nullptr;
  Json repair;  // A recipe step, or null.
};

// What a deployment target asks of a model, beyond being valid.
struct TargetLimits {
  bool restricts_operators = false;
  std::vector<std::string> allowed_operators;  // "Conv", or with a domain "com.microsoft:Gelu".
  bool static_shapes = false;
};

// Errors first, and at most 50 of one code. Reads no weights.
std::vector<Problem> FindProblems(const Model& model, Shapes& shapes, const TargetLimits& limits = {});

// An array of the `Problem` of ts/results/problems.ts.
Json ProblemsToJson(const std::vector<Problem>& problems);

}  // namespace onnxsmith
