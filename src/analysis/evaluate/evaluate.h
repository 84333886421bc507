// Computes nodes of the default domain whose inputs are known, for constant folding.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "graph/node.h"
#include "tensor/tensor.h"

namespace onnxsmith {

// One result for each output. `inputs` has nothing for an empty slot. Large results are derived, so they take no
// memory. Gives nothing for an operator or form that is not covered, for invalid or unreadable operands, and if a
// result would be larger than `max_bytes`.
std::optional<std::vector<Tensor>> Evaluate(const Node& node, std::span<const std::optional<Tensor>> inputs,
                                            uint64_t max_bytes);

// Whether the operator is covered. None of them is random.
bool CanEvaluate(const Node& node);

}  // namespace onnxsmith
