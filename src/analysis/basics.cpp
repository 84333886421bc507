#include "analysis/basics.h"

#include <algorithm>

#include "support/text.h"

namespace onnxsmith {

std::optional<Shape> ResolveReshape(const Shape& from, Shape target, bool allow_zero) {
  std::optional<size_t> free_axis;
  for (size_t axis = 0; axis < target.size(); ++axis) {
    if (target[axis] == 0 && !allow_zero) {
      if (axis >= from.size()) return std::nullopt;
      target[axis] = from[axis];
    } else if (target[axis] < 0) {
      if (target[axis] != -1 || free_axis) return std::nullopt;
      free_axis = axis;
      target[axis] = 1;
    }
  }
  if (free_axis) {
    if (ElementCount(target) == 0) return std::nullopt;
    target[*free_axis] = static_cast<int64_t>(ElementCount(from) / ElementCount(target));
  }
  return ElementCount(target) == ElementCount(from) ? std::optional(target) : std::nullopt;
}

ElementType KnownElementType(int64_t number) {
  return number > 0 && number <= onnx::TensorProto::DataType_MAX ? TraitsOf(ToElementType(number)).type : kUndefined;
}

Tensor ZeroTensor(ElementType type, const Shape& shape) {
  const auto count = static_cast<size_t>(ElementCount(shape));
  if (type == kString) return Tensor::FromStrings(shape, std::vector<std::string>(count));
  return Tensor::FromBytes(type, shape, std::string(static_cast<size_t>(PackedSize(type, count)), '\0'));
}

bool IsSparseConstant(const Value& value) {
  return value.sparse_initializer() ||
         (value.producer() != nullptr && value.producer()->attribute("sparse_value") != nullptr);
}

size_t InputIndex(const Value& value) {
  const std::vector<Port>& inputs = value.graph().inputs();
  const auto found = std::find_if(inputs.begin(), inputs.end(), [&](const Port& port) { return port.value == &value; });
  return static_cast<size_t>(found - inputs.begin());
}

void ExtendScanLists(Node& scan) {
  for (const char* name : {"scan_output_axes", "scan_output_directions"}) {
    if (std::optional<std::vector<int64_t>> list = scan.Ints(name)) {
      list->push_back(0);
      scan.SetAttribute(IntsAttribute(name, *list));
    }
  }
}

std::string InScope(const Graph& graph) { return graph.is_main() ? "" : Text(" in ", Describe(graph)); }

}  // namespace onnxsmith
