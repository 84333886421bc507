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
  Json repair;          // A recipe step that keeps what the model computes, or null.
  std::string caution;  // What that step changes all the same, such as the list of inputs.
  std::string needs;    // What only the user can supply.
  Json choices;         // Null, or an array of {label, step}: recipe steps that each settle what was meant.
  // For a warning: ONNX's full checker refuses the model.
  bool fails_checker = false;
};

// What a deployment target asks of a model, beyond being valid.
struct TargetLimits {
  bool restricts_operators = false;
  std::vector<std::string> allowed_operators;  // "Conv", or with a domain "com.microsoft:Gelu".
  bool static_shapes = false;
};

// Errors first. Reads no weights.
std::vector<Problem> FindEveryProblem(const Model& model, Shapes& shapes, const TargetLimits& limits = {});
// Keeps 50 of one code, and adds an entry that counts the rest.
std::vector<Problem> Abridged(std::vector<Problem> problems);

inline std::vector<Problem> FindProblems(const Model& model, Shapes& shapes, const TargetLimits& limits = {}) {
  return Abridged(FindEveryProblem(model, shapes, limits));
}

// An array of the `Problem` of ts/results/problems.ts.
Json ProblemsToJson(const std::vector<Problem>& problems);
// For a terminal: each problem with its ways out, and then a line that counts them.
std::string ProblemsToText(const std::vector<Problem>& problems);

}  // namespace onnxsmith
