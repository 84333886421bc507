// Reads and checks a split plan. docs/composing.md gives the format.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "support/json.h"

namespace onnxsmith {

struct PlannedPart {
  std::string name;
  std::string file;    // A plain file name, unlike every other in the plan.
  std::string source;  // The model to cut it from; empty for the one being split.
  std::optional<size_t> parent;
  std::optional<std::vector<std::string>> inputs;
  std::vector<std::string> outputs;
};

// `plan` is the object or its text. A child has its parent's source.
std::vector<PlannedPart> ReadPlan(const Json& plan);

}  // namespace onnxsmith
