// The converter as an operation. ts/tensorflow/convert.ts and the from-tensorflow command wrap it.
#include <utility>

#include "graph/types.h"
#include "operation/operation.h"
#include "tensorflow/convert.h"

namespace onnxsmith::tensorflow {
namespace {

void ReportPorts(Call& call, std::string_view key, std::string_view label, const std::vector<Port>& ports) {
  Json& names = call.result()[std::string(key)] = Json::array();
  for (const Port& port : ports) names.push_back(port.value->name());
  for (const Port& port : ports) {
    call.result()["summary"].push_back(Text(label, Quoted(port.value->name()), ": ", TypeText(port.info->type())));
  }
}

void RunFromTensorFlow(Call& call) {
  ConversionOptions options;
  options.inputs = call.Strings("inputs");
  options.outputs = call.Strings("outputs");
  if (call.Has("shapes")) options.shapes = call.Argument("shapes");
  if (call.Has("types")) options.types = call.Argument("types");
  options.opset = call.Integer("opset");
  options.simplify = call.Boolean("simplify");
  options.assume_ranks = call.Boolean("assumeRanks");
  Conversion conversion = ConvertFrozenGraph(call.GetFile("file"), options);
  for (const std::string& warning : conversion.warnings) call.Warn(warning);
  const Graph& graph = conversion.model->graph();
  call.result()["summary"].push_back(
      Text("Converted to ", Counted(graph.node_count(), "node"), " of opset ", graph.Opset(), "."));
  ReportPorts(call, "inputs", "Input ", graph.inputs());
  ReportPorts(call, "outputs", "Output ", graph.outputs());
  call.Produce("model.onnx", std::move(conversion.model));
}

const Registration kFromTensorFlow({
    .name = "fromTensorFlow",
    .kind = OperationKind::kUtility,
    .help = "Convert a frozen TensorFlow graph.",
    .parameters =
        {
            Required("file", Kind::kFile, "The frozen GraphDef."),
            Optional("inputs", Kind::kStrings, "Tensors to feed; the graph is cut at each."),
            Optional("outputs", Kind::kStrings, "Tensors to compute."),
            Optional("shapes", Kind::kDimsMap, "Shapes of inputs."),
            Optional("types", Kind::kStringMap, "Element types of inputs."),
            Optional("opset", Kind::kInteger, "The opset of the result.", "0"),
            Optional("simplify", Kind::kBoolean, "Simplify the result.", "true"),
            Optional("assumeRanks", Kind::kBoolean, "Give an input without a rank the one that its readers suggest.",
                     "true"),
        },
    .run = RunFromTensorFlow,
    .internal = true,
});

}  // namespace
}  // namespace onnxsmith::tensorflow
