// Carries out a float16 plan.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "edits/precision/float16_plan.h"

namespace onnxsmith {

// Every scope keeps the types of its inputs and outputs, through Casts. Gives the bytes of weights saved.
uint64_t HalveNodes(const Float16Plan& plan);

// Makes the main graph's float32 inputs and outputs float16, but for the plan's wide ones. Gives the names of those.
std::vector<std::string> HalvePorts(Model& model, const Float16Plan& plan);

}  // namespace onnxsmith
