#include "edits/simplify/reshape_target.h"

namespace onnxsmith::simplify {

std::optional<std::vector<int64_t>> ConstantReshapeTarget(const Dims& from, const Dims& to, bool had_open_size) {
  std::vector<int64_t> target;
  size_t open = 0;
  bool copies_what_may_be_empty = false;
  for (size_t axis = 0; axis < to.size(); ++axis) {
    if (const auto size = to[axis].constant()) {
      if (*size <= 0) return std::nullopt;
      target.push_back(*size);
    } else if (axis < from.size() && from[axis] == to[axis]) {
      target.push_back(0);
      copies_what_may_be_empty = copies_what_may_be_empty || axis > 0 || !to[axis].is_expressible();
    } else {
      target.push_back(-1);
      ++open;
    }
  }
  // Beside a size of zero, -1 has no answer. A batch is taken to have items; a count of boxes or a cache of keys often
  // has none.
  if (open > 1 || (open == 1 && copies_what_may_be_empty && !had_open_size)) return std::nullopt;
  return target;
}

}  // namespace onnxsmith::simplify
