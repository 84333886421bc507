#pragma once

#include <onnx/onnx_pb.h>

#include <string>

#include "compose/boundary.h"
#include "compose/region.h"
#include "graph/proto_export.h"

namespace onnxsmith {

// A region of `model` as a model of its own, with the functions that it reaches and the model's metadata. Training
// information is left behind, since it describes the whole graph. Refuses a boundary whose type is unknown.
onnx::ModelProto ExportRegion(Model& model, const Region& region, Boundary& boundary, const std::string& graph_name,
                              const TensorWriter& write);

// Below IR 10 a function's value_info lies in the main graph, under names of the form "domain::function/value".
bool DescribesFunctionValue(const onnx::ValueInfoProto& info);

}  // namespace onnxsmith
