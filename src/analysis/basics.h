#pragma once

#include <onnx/onnx_pb.h>

#include <optional>
#include <string>

#include "graph/model.h"

// Small rules of ONNX that analyses and edits both need. Nothing here infers shapes.
namespace onnxsmith {

// Some exporters write -1 for a size that they do not know.
inline bool IsFixedSize(const onnx::TensorShapeProto::Dimension& dim) {
  return dim.has_dim_value() && dim.dim_value() >= 0;
}
// As Reshape's target: -1 takes what is left, and 0 copies that axis unless `allow_zero`. Nothing if it does not fit.
std::optional<Shape> ResolveReshape(const Shape& from, Shape target, bool allow_zero);

// The type that an attribute such as Cast's `to` names; kUndefined if ONNX has none of that number.
ElementType KnownElementType(int64_t number);
// Filled with zeros, false or empty strings. It is held, so keep it small.
Tensor ZeroTensor(ElementType type, const Shape& shape = {});

// "" for either spelling of the default domain.
inline std::string UsualDomain(const std::string& domain) { return IsDefaultDomain(domain) ? "" : domain; }
bool IsSparseConstant(const Value& value);
// Its place among the inputs of its graph, where it must be.
size_t InputIndex(const Value& value);
// For a new stacked output: Scan lists an axis and a direction for each, if for any.
void ExtendScanLists(Node& scan);

// For messages: " in function 'Gelu'"; nothing for the main graph.
std::string InScope(const Graph& graph);

}  // namespace onnxsmith
