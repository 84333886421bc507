#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace onnxsmith {

// The Transpose that turns one order of lettered axes into another: NCHW to NHWC gives [0,2,3,1]. Case is ignored.
// Refuses unless both have the same letters, once each.
std::vector<int64_t> LayoutPermutation(std::string_view from, std::string_view to);

// Refuses unless `perm` holds each of 0 to its length once. `argument` names it in the message.
void RequirePermutation(const std::vector<int64_t>& perm, std::string_view argument);

std::vector<int64_t> InversePermutation(const std::vector<int64_t>& perm);

}  // namespace onnxsmith
