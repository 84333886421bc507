#pragma once

#include <onnx/onnx_pb.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tensor/sparse_tensor.h"
#include "tensor/tensor.h"

namespace onnxsmith {

class Graph;

// Tensors and graphs are lifted out of the message, which keeps an empty placeholder for each. The singular field (`t`,
// `sparse_tensor`, `g`) comes first in its list.
struct Attribute {
  onnx::AttributeProto proto;
  std::vector<Tensor> tensors;
  std::vector<SparseTensor> sparse_tensors;
  std::vector<Graph*> graphs;

  const std::string& name() const { return proto.name(); }
  // Inside a function: the value comes from the caller, so it is not known here.
  bool is_reference() const { return !proto.ref_attr_name().empty(); }
};

Attribute IntAttribute(std::string_view name, int64_t value);
Attribute IntsAttribute(std::string_view name, std::span<const int64_t> values);
Attribute FloatAttribute(std::string_view name, float value);
Attribute FloatsAttribute(std::string_view name, std::span<const float> values);
Attribute StringAttribute(std::string_view name, std::string_view value);
Attribute TensorAttribute(std::string_view name, Tensor value);

}  // namespace onnxsmith
