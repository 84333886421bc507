#pragma once

#include <string>

#include "compose/given_types.h"
#include "compose/region.h"

namespace onnxsmith {

// Makes `region` the whole model. Earlier pointers into the model must not be used again.
void KeepOnly(Model& model, const Region& region, const std::string& graph_name, GivenTypes types = {});

}  // namespace onnxsmith
