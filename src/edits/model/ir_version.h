#pragma once

#include <cstdint>
#include <string>

#include "graph/model.h"

namespace onnxsmith {

struct IrRequirement {
  int64_t version = 3;
  std::string reason;  // "function 'Block'"
};

// The lowest IR version that can express the model's content.
IrRequirement RequiredIrVersion(const Model& model);

// Refuses a version that the content cannot have. From IR 4 on, an initializer among the inputs could be fed, so on the
// way there initializers leave that list.
void ChangeIrVersion(Model& model, int64_t version);

}  // namespace onnxsmith
