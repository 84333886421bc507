// Carries out a float16 plan.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "edits/precision/float16_plan.h"

namespace onnxsmith {

struct Halving {
  uint64_t saved_bytes = 0;
  // Large weights that were listed as inputs too, and can no longer be fed.
  std::vector<std::string> unlisted;
};

// Every scope keeps the types of its inputs and outputs, through Casts.
Halving HalveNodes(const Float16Plan& plan);

// Makes the main graph's float32 inputs and outputs float16, but for the plan's wide ones. Gives the names of those.
std::vector<std::string> HalvePorts(Model& model, const Float16Plan& plan);

}  // namespace onnxsmith
