// Before: x is [1,3,224,224]. After: x is [N,3,320,320], and the graph and its outputs follow.
// Refused as setDim is, and for an output size that contradicts the graph.
#include <algorithm>

#include "analysis/shapes.h"
#include "analysis/shapes/fact.h"
#include "edits/common/ports.h"
#include "edits/shapes/change_inputs.h"
#include "graph/rewiring.h"

namespace onnxsmith {
namespace {

// Gives a value with no shape the rank of `dims`. Only `force` changes a rank that is declared.
onnx::TypeProto WithRoomFor(const Call& call, const std::string& name, onnx::TypeProto type, const Json& dims) {
  const auto rank = static_cast<size_t>(type.tensor_type().shape().dim_size());
  if (type.tensor_type().has_shape() && dims.size() > rank && !call.Boolean("force")) {
    Refuse(Code::kShapeMismatch, Quoted(name), " has ", Counted(rank, "dimension"), ", and ", dims.size(),
           " are given. Only force changes a rank.");
  }
  auto& shape = *type.mutable_tensor_type()->mutable_shape();
  while (static_cast<size_t>(shape.dim_size()) < dims.size()) shape.add_dim();
  return type;
}

void SetInputShapes(Call& call, const Json& shapes) {
  Model& model = call.model();
  std::vector<DimRequest> requests;
  DimRequester requester(model);
  for (const auto& [name, dims] : shapes.items()) {
    const bool had_shape = FedTensorType(model, name).has_shape();
    const Port port = model.graph().inputs()[FindPort(model.graph(), Side::kInput, name)];
    Value& input = *port.value;
    const onnx::TypeProto type = WithRoomFor(call, name, port.info->type(), dims);
    if (!had_shape || type.tensor_type().shape().dim_size() != FedTensorType(model, name).shape().dim_size())
      UpdateDeclaredTypes(input, type);
    for (size_t axis = 0; axis < dims.size(); ++axis) requests.push_back(requester.Make({name, axis}, dims[axis]));
  }
  ChangeInputDims(call, requests);
}

void CheckAgainstGraph(const Value& output, const std::optional<Dims>& inferred, size_t axis, const Dim& dim) {
  if (!inferred) return;
  const bool fits =
      axis < inferred->size() && (!dim.constant() || !(*inferred)[axis].is_expressible() || (*inferred)[axis] == dim);
  if (fits) return;
  Refuse(Code::kShapeMismatch, output.producer() != nullptr ? Describe(*output.producer()) : "The graph", " makes ",
         Quoted(output.name()), ' ', DimsText(*inferred), ", so its axis ", axis, " cannot be ",
         Printable(dim.ToString()), ". Change the inputs, or declare it with `force`.");
}

void SetOutputShapes(Call& call, const Json& shapes) {
  Model& model = call.model();
  RefreshStaleShapes(model);
  Shapes inferred(model, Shapes::Trust::kElementTypes);
  DimRequester requester(model);
  for (const auto& [name, dims] : shapes.items()) {
    const size_t index = FindPort(model.graph(), Side::kOutput, name);
    Value& output = *model.graph().outputs()[index].value;
    onnx::ValueInfoProto info = *model.graph().outputs()[index].info;
    if (!info.has_type()) *info.mutable_type() = inferred.TypeOf(output);
    if (!info.type().has_tensor_type())
      Refuse(Code::kUnsupported, "Output ", Quoted(name), " is not known to be a tensor.");
    const std::optional<Dims> actual = call.Boolean("force") ? std::nullopt : inferred.DimsOf(output);
    if (!info.type().tensor_type().has_shape() && actual) *info.mutable_type() = inferred.TypeOf(output);
    *info.mutable_type() = WithRoomFor(call, name, info.type(), dims);
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      const Dim dim = requester.Make({name, axis}, dims[axis]).dim;
      CheckAgainstGraph(output, actual, axis, dim);
      WriteDim(dim, *info.mutable_type()->mutable_tensor_type()->mutable_shape()->mutable_dim(static_cast<int>(axis)));
    }
    if (output.recorded_info() != nullptr) output.RecordType(info.type());
    model.graph().SetOutput(index, Port(output, std::move(info)));
  }
}

void RunSetShapes(Call& call) {
  if (!call.Has("inputs") && !call.Has("outputs"))
    Refuse(Code::kBadArgument, "setShapes needs inputs, outputs or both.");
  const InterfaceReport report(call.model());
  if (call.Has("inputs")) SetInputShapes(call, call.Argument("inputs"));
  if (call.Has("outputs")) SetOutputShapes(call, call.Argument("outputs"));
  report.Write(call);
}

const Registration kSetShapes({
    .name = "setShapes",
    .group = "Shapes",
    .help = "Gives inputs and outputs new shapes, such as another image size, and makes the graph follow.",
    .parameters = WithTraceParameters(
        {
            Optional("inputs", Kind::kDimsMap, "Dimensions by input name. A short list leaves the later axes alone."),
            Optional("outputs", Kind::kDimsMap,
                     "Dimensions by output name. Outputs that are not listed follow the inputs."),
        },
        "Change only the declarations, and check nothing."),
    .run = RunSetShapes,
    .details =
        "Inputs change as with setDim. A negative dimension becomes the symbol <name>_<axis>. An output may be given "
        "any symbol, but a size that contradicts the graph needs force.",
});

}  // namespace
}  // namespace onnxsmith
