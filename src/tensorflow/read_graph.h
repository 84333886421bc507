#pragma once

#include "support/byte_source.h"
#include "tensorflow/graph_def.pb.h"

namespace onnxsmith::tensorflow {

// Leaves the content of large tensors in the file; ReadTensor finds it there. Refuses any other kind of file, and says
// what it is where that can be told.
GraphDef ReadGraphDef(const SourcePtr& file);

}  // namespace onnxsmith::tensorflow
