// From IR 4 on, an initializer that is also an input of the model is only a default: the user may feed another value.
#pragma once

#include <vector>

#include "operation/call.h"

namespace onnxsmith {

bool MayBeFed(const Value& value);

// For constants whose data an edit builds into the model, and which it may have removed since. Those that may be fed
// leave the inputs, with a warning, so that feeding one fails and is not ignored. Linear in the inputs: call it once.
void MakeFinal(Call& call, const std::vector<Value*>& constants);

// Raises IR 3 to 4. A subgraph's initializers leave its inputs, where they would now count as fed.
void AllowUnlistedInitializers(Model& model);

}  // namespace onnxsmith
