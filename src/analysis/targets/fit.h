// How much of a model a target runs.
#pragma once

#include <cstddef>
#include <vector>

#include "analysis/problems.h"
#include "analysis/targets/target.h"

namespace onnxsmith {

struct TargetFit {
  struct Cause {
    Objection objection;
    // In any scope. Empty if the cause is the model's opset, IR version or interface.
    std::vector<const Node*> nodes;
  };

  std::vector<Cause> causes;
  // The fewest pieces of the main graph that the target can each run in one go, with the other nodes between them.
  size_t partitions = 0;
};

// Looks into subgraphs, and into each call of a function that the target lacks as a whole.
TargetFit FitOf(const Model& model, Shapes& shapes, const Target& target);

// An error for each cause.
std::vector<Problem> ProblemsOf(const TargetFit& fit);

}  // namespace onnxsmith
