// Before: x is [1,3,8,8], and a Reshape in the graph says [1,192]. After: x is [N,3,8,8], and it says [-1,192].
// Refused where a weight pins the size, or where the change cannot be traced.
#include "analysis/basics.h"
#include "edits/shapes/change_inputs.h"

namespace onnxsmith {
namespace {

// Sizes that are not given count as the same, however they are left out.
std::string DimKey(const onnx::TensorShapeProto::Dimension& dim) {
  return IsFixedSize(dim) ? Text('=', dim.dim_value()) : Text(':', dim.dim_param());
}

std::vector<InputAxis> AxesLikeTheFirst(const Model& model, int64_t axis) {
  std::vector<InputAxis> places;
  std::string first;
  for (const Port& port : model.graph().inputs()) {
    const auto index = AxisWithin(axis, port.info->type().tensor_type().shape().dim_size());
    if (!index || port.value->is_initializer()) continue;
    const std::string key = DimKey(port.info->type().tensor_type().shape().dim(static_cast<int>(*index)));
    if (places.empty()) first = key;
    if (key == first) places.push_back({port.value->name(), *index});
  }
  if (places.empty())
    Refuse(Code::kBadArgument, "No input has an axis ", axis, ". An input without a shape gets one from setShapes.");
  return places;
}

std::vector<InputAxis> ChosenAxes(const Call& call) {
  const int64_t axis = call.Integer("axis");
  std::vector<InputAxis> places;
  for (const std::string& name : call.Strings("inputs")) {
    const onnx::TypeProto::Tensor& type = FedTensorType(call.model(), name);
    const auto index = AxisWithin(axis, type.shape().dim_size());
    if (!index)
      Refuse(Code::kBadArgument, "Input ", Quoted(name), " has no axis ", axis, ": it declares ",
             Counted(type.shape().dim_size(), "dimension"), ".");
    places.push_back({name, *index});
  }
  return places.empty() ? AxesLikeTheFirst(call.model(), axis) : places;
}

void RunSetDim(Call& call) {
  const std::vector<InputAxis> places = ChosenAxes(call);
  const Dim dim = DimRequester(call.model()).Make(places.front(), call.Argument("dim")).dim;
  std::vector<DimRequest> requests;
  requests.reserve(places.size());
  for (const InputAxis& place : places) requests.push_back({place, dim, false, call.Strings("inputs").empty()});
  const InterfaceReport report(call.model());
  ChangeInputDims(call, requests);
  report.Write(call);
}

const Registration kSetDim({
    .name = "setDim",
    .group = "Shapes",
    .help = "Changes one axis of the inputs, such as the batch size, and makes the graph follow.",
    .parameters = WithTraceParameters(
        {
            Optional("axis", Kind::kInteger, "The axis; a negative one counts from the end.", "0"),
            Optional("dim", Kind::kDim, "A size, a symbol, or a negative number for a fresh symbol.", "\"N\""),
            Optional(
                "inputs", Kind::kStrings,
                "The inputs to change. By default the first, and every other with the same dimension on that axis."),
        },
        "Change only the declaration, and check nothing."),
    .run = RunSetDim,
    .details =
        "It traces where the old size went, and rewrites the targets, bounds and constants that held it. Each item "
        "of a new batch gives what it gave alone. Where a number may have come from the old size, it stops with "
        "NEEDS_ANSWER and lists the questions. Where a weight pins the size, or the change cannot be traced, it "
        "refuses and names the node.",
});

}  // namespace
}  // namespace onnxsmith
