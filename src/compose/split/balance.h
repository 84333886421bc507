#pragma once

#include <cstddef>
#include <optional>

#include "compose/boundary.h"
#include "compose/split/flow.h"
#include "compose/split/scale.h"

namespace onnxsmith {

struct Balance {
  Stages stages;
  // A clearly more even split, which was passed over because types at its cuts are unknown.
  std::optional<Stages> better_if_typed;
};

// `count` parts of about equal weight, cut where little data crosses. Values of unknown type, sequences and maps cross
// only where there is no other way. The flow must have at least `count` nodes.
Balance BalanceStages(const Flow& flow, size_t count, Measure measure, Boundary& boundary);

// The fewest such parts whose files have at most `max_size` bytes each. Refuses if one node alone needs more.
Stages StagesWithin(const Flow& flow, uint64_t max_size, Boundary& boundary);

}  // namespace onnxsmith
