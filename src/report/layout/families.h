// Operators are coloured by what they do.
#pragma once

#include <span>
#include <string_view>

#include "operators/traits.h"

namespace onnxsmith {

struct FamilyTraits {
  std::string_view name;
  std::string_view color;  // White text is legible on it.
  float importance;        // See layout::Box.
};

// In the order of Family.
std::span<const FamilyTraits> AllFamilies();
inline const FamilyTraits& TraitsOf(Family family) { return AllFamilies()[static_cast<size_t>(family)]; }

// A call of a local function is control flow.
Family FamilyOf(const Node& node);

}  // namespace onnxsmith
