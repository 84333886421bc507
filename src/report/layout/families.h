// Operators are coloured by what they do.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "graph/node.h"

namespace onnxsmith {

enum class Family : uint8_t {
  kLayer,
  kActivation,
  kNormalization,
  kPooling,
  kArithmetic,
  kLayout,
  kIndexing,
  kQuantization,
  kControl,
  kOther,
};

struct FamilyTraits {
  std::string_view name;
  std::string_view color;  // White text is legible on it.
  float importance;        // See layout::Box.
  std::string_view operators;
};

// In the order of Family.
std::span<const FamilyTraits> AllFamilies();
inline const FamilyTraits& TraitsOf(Family family) { return AllFamilies()[static_cast<size_t>(family)]; }

Family FamilyOf(std::string_view op_type);
// As above, but a call of a local function is control flow.
Family FamilyOf(const Node& node);

}  // namespace onnxsmith
