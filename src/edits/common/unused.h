#pragma once

#include <cstddef>
#include <string>
#include <unordered_set>

#include "graph/model.h"

namespace onnxsmith {

struct RemovedCounts {
  size_t nodes = 0;
  size_t initializers = 0;
  size_t functions = 0;
};

RemovedCounts RemoveUnused(Model& model);

// Training information reads and updates the main graph's values by name, out of sight of the use lists.
void RefuseTrainingModel(const Model& model);

// The scales and zero points that the graph's quantization annotations name. No node need read them.
std::unordered_set<std::string> AnnotationParameters(const Graph& graph);

}  // namespace onnxsmith
