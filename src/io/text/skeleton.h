// A model as a message without its large payloads, which the text writers stream from where they lie.
#pragma once

#include <onnx/onnx_pb.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/model.h"

namespace onnxsmith {

struct Skeleton {
  onnx::ModelProto proto;
  // A tensor whose data is left out has its index in here as a mark, which is the last of its unknown fields.
  std::vector<Tensor> marked;
  // Why external data could not be brought in. Those tensors keep their references.
  std::vector<std::string> missing_data;
};

// External data will be written in place.
Skeleton ExportSkeleton(const Model& model);

std::string PayloadMark(size_t index);

// Removes the mark from the end of `fields`, if there is one with an index below `limit`.
std::optional<size_t> TakePayloadMark(std::string_view& fields, size_t limit);

}  // namespace onnxsmith
