// The inputs and outputs of a model that runs one of two others.
#pragma once

#include <onnx/onnx_pb.h>

#include <vector>

#include "compose/merge/ensemble.h"

namespace onnxsmith {

struct BranchPorts {
  std::vector<onnx::ValueInfoProto> inputs;
  std::vector<onnx::ValueInfoProto> outputs;
};

// Those of `first`, then those that only `second` has. Namesakes become one, with a type that admits the values of
// both; an output that one of them lacks admits an empty tensor. Refuses namesakes of different element types or ranks.
BranchPorts UnitePorts(const Member& first, const Member& second);

// What stands in for an output that a branch does not make.
Tensor EmptyTensorFor(const onnx::ValueInfoProto& output);

}  // namespace onnxsmith
