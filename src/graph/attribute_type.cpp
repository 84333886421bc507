#include "graph/attribute_type.h"

#include <array>
#include <utility>

namespace onnxsmith {

using onnx::AttributeProto;

std::optional<AttributeProto::AttributeType> ConsistentTypeOf(const AttributeProto& attribute) {
  const std::array<std::pair<bool, AttributeProto::AttributeType>, 14> contents = {{
      {attribute.has_f(), AttributeProto::FLOAT},
      {attribute.has_i(), AttributeProto::INT},
      {attribute.has_s(), AttributeProto::STRING},
      {attribute.has_t(), AttributeProto::TENSOR},
      {attribute.has_g(), AttributeProto::GRAPH},
      {attribute.has_tp(), AttributeProto::TYPE_PROTO},
      {attribute.has_sparse_tensor(), AttributeProto::SPARSE_TENSOR},
      {attribute.floats_size() > 0, AttributeProto::FLOATS},
      {attribute.ints_size() > 0, AttributeProto::INTS},
      {attribute.strings_size() > 0, AttributeProto::STRINGS},
      {attribute.tensors_size() > 0, AttributeProto::TENSORS},
      {attribute.graphs_size() > 0, AttributeProto::GRAPHS},
      {attribute.type_protos_size() > 0, AttributeProto::TYPE_PROTOS},
      {attribute.sparse_tensors_size() > 0, AttributeProto::SPARSE_TENSORS},
  }};
  AttributeProto::AttributeType type = attribute.type();
  for (const auto& [present, content] : contents) {
    if (!present) continue;
    if (type != AttributeProto::UNDEFINED && type != content) return std::nullopt;
    type = content;
  }
  return type;
}

}  // namespace onnxsmith
