#include "edits/common/layouts.h"

#include <algorithm>

#include "support/error.h"

namespace onnxsmith {
namespace {

bool HoldsEachAxisOnce(std::vector<int64_t> perm) {
  std::sort(perm.begin(), perm.end());
  for (size_t axis = 0; axis < perm.size(); ++axis) {
    if (perm[axis] != static_cast<int64_t>(axis)) return false;
  }
  return true;
}

}  // namespace

std::vector<int64_t> LayoutPermutation(std::string_view from, std::string_view to) {
  const std::string source = Lowercase(Trim(from));
  std::vector<int64_t> perm;
  for (const char letter : Lowercase(Trim(to))) {
    perm.push_back(static_cast<int64_t>(std::min(source.find(letter), source.size())));
  }
  if (perm.empty() || perm.size() != source.size() || !HoldsEachAxisOnce(perm)) {
    Refuse(Code::kBadArgument, "The layouts ", Quoted(from), " and ", Quoted(to),
           " must have the same letters, once each, as NCHW and NHWC do.");
  }
  return perm;
}

void RequirePermutation(const std::vector<int64_t>& perm, std::string_view argument) {
  if (perm.empty() || !HoldsEachAxisOnce(perm)) {
    Refuse(Code::kBadArgument, "'", argument, "' must hold each axis once, counted from 0; ", ListText(perm),
           " does not.");
  }
}

std::vector<int64_t> InversePermutation(const std::vector<int64_t>& perm) {
  std::vector<int64_t> inverse(perm.size());
  for (size_t axis = 0; axis < perm.size(); ++axis) inverse[perm[axis]] = static_cast<int64_t>(axis);
  return inverse;
}

}  // namespace onnxsmith
