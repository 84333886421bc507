#pragma once

#include <filesystem>
#include <span>

#include "editor/recipe.h"

namespace onnxsmith {

// Opens the files and models that the steps name, in `folder`. Refuses one whose hash is not the one that a step gives.
Surroundings OpenAttachments(std::span<const Step> steps, const std::filesystem::path& folder);

}  // namespace onnxsmith
