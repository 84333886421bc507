// QuantizeLinear and DequantizeLinear may have a scale for each entry, or each block, of one axis of their data.
#pragma once

#include <optional>
#include <vector>

#include "operation/call.h"

namespace onnxsmith {

// Whether it is one of those two, with any number of scales.
bool AppliesScales(const Node& node);

// For such a node whose data was transposed by `perm`, and then perhaps went from the shape `from` to `to`: the scales
// stay with their elements. Refuses where they cannot.
void FollowScaledAxis(Call& call, Node& node, const std::vector<int64_t>& perm, const Shape& from = {},
                      const Shape& to = {});

}  // namespace onnxsmith
