// Before: the user feeds x. After: x is a constant.
// Refused: data that does not fit the input's declared type or shape.
#include <numeric>

#include "analysis/basics.h"
#include "edits/common/given_tensor.h"
#include "edits/common/parameters.h"
#include "edits/common/ports.h"
#include "graph/constants.h"
#include "graph/rewiring.h"
#include "graph/types.h"

namespace onnxsmith {
namespace {

std::optional<Shape> FixedShapeOf(const onnx::TypeProto& type) {
  if (!type.tensor_type().has_shape()) return std::nullopt;
  Shape shape;
  for (const auto& dim : type.tensor_type().shape().dim()) {
    if (!IsFixedSize(dim)) return std::nullopt;
    shape.push_back(dim.dim_value());
  }
  return shape;
}

bool FitsDeclaredShape(const Shape& shape, const onnx::TypeProto& type) {
  if (!type.tensor_type().has_shape()) return true;
  const auto& dims = type.tensor_type().shape().dim();
  return std::equal(shape.begin(), shape.end(), dims.begin(), dims.end(),
                    [](int64_t size, const auto& dim) { return !IsFixedSize(dim) || dim.dim_value() == size; });
}

Tensor FrozenData(const Call& call, const Value& input, const onnx::TypeProto& declared) {
  if (!HasTensorData(call) && input.is_initializer()) return *ConstantOf(&input);
  if (declared.value_case() != onnx::TypeProto::VALUE_NOT_SET && !declared.has_tensor_type()) {
    Refuse(Code::kUnsupported, "It is ", TypeText(declared), ", and only a tensor can be a constant.");
  }
  const ElementType type = call.Has("dtype") ? call.Type("dtype") : ElementTypeOf(declared);
  if (ElementTypeOf(declared) != kUndefined && type != ElementTypeOf(declared)) {
    Refuse(Code::kTypeMismatch, "It is ", TypeText(declared), ", not ", NameOf(type), ".");
  }
  Tensor tensor = GivenTensor(call, type, call.Has("shape") ? GivenShape(call) : FixedShapeOf(declared));
  if (!FitsDeclaredShape(tensor.shape(), declared)) {
    Refuse(Code::kShapeMismatch, "It is ", TypeText(declared), ", and the data has the shape ",
           ListText(tensor.shape()), ".", call.Has("shape") ? "" : " Give 'shape' to say how the data fills it.");
  }
  return tensor;
}

void RunFreezeInput(Call& call) {
  Graph& graph = InterfaceScope(call);
  const size_t index = FindPort(graph, Side::kInput, call.String("name"));
  const Port port = graph.inputs()[index];
  Value& input = *port.value;
  std::optional<Tensor> tensor;
  try {
    tensor = FrozenData(call, input, input.DeclaredType() != nullptr ? *input.DeclaredType() : onnx::TypeProto());
  } catch (const Error& error) {
    Refuse(error.code(), "Cannot freeze ", Quoted(input.name()), ". ", error.what());
  }
  std::vector<size_t> kept(graph.inputs().size());
  std::iota(kept.begin(), kept.end(), 0);
  std::erase(kept, index);
  if (graph.is_function()) {
    RearrangePorts(graph, Side::kInput, kept);
  } else {
    graph.RemoveInput(index);
  }
  DefineAsConstant(input, *tensor);
  UpdateDeclaredTypes(input, TypeOfTensor(*tensor));
  input.MarkStale();
  call.Note("The input ", Quoted(input.name()), " is now a constant (", TypeText(TypeOfTensor(*tensor)), ").");
}

const Registration kFreezeInput({
    .name = "freezeInput",
    .group = "Inputs and outputs",
    .help = "Turns an input into a constant.",
    .parameters = Concatenated({
        {Required("name", Kind::kValue, "The input.")},
        TensorDataParameters(),
        {
            Optional("shape", Kind::kDims, "The constant's shape, where the input's is dynamic."),
            Optional("dtype", Kind::kElementType, "Its element type, where the input declares none."),
            InterfaceScopeParameter(),
        },
    }),
    .run = RunFreezeInput,
    .details = "An input that has an initializer needs no values: that default becomes final. Run simplify afterwards "
               "to fold what now depends on constants alone.",
});

}  // namespace
}  // namespace onnxsmith
