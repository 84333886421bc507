// A model's inputs and outputs as the runtime will see them, with what is known of the values that each input takes.
#include "analysis/runtime/carriers.h"
#include "analysis/runtime/input_hints.h"
#include "graph/types.h"
#include "operation/operation.h"

namespace onnxsmith {
namespace {

Json DescribeRuntimePort(const Port& port, const onnx::TypeProto& type) {
  Json json = Json::object();
  json["name"] = port.value->name();
  json["type"] = TypeText(port.info->type());
  json["dtype"] = type.has_tensor_type() ? Json(NameOf(ElementTypeOf(type))) : Json();
  json["dims"] = RuntimeDims(type);
  json["keys"] = KeysOf(*port.value);
  return json;
}

Json DescribeRuntimeInput(const Port& port, Shapes& shapes) {
  Json json = DescribeRuntimePort(port, CarriedInputType(port));
  const InputHints hints = HintsFor(*port.value, shapes);
  if (hints.index_limit) json["indexLimit"] = *hints.index_limit;
  json["comparedWith"] = hints.compared_with;
  return json;
}

void RunRuntimeInterface(Call& call) {
  const Graph& graph = call.model().graph();
  Shapes shapes(call.model());
  Json inputs = Json::array();
  Json overridable = Json::array();
  Json outputs = Json::array();
  for (const Port& port : graph.inputs()) {
    if (!port.value->is_initializer()) {
      inputs.push_back(DescribeRuntimeInput(port, shapes));
    } else if (call.model().ir_version() >= 4) {
      overridable.push_back(DescribeRuntimePort(port, port.info->type()));
    }
  }
  for (const Port& port : graph.outputs()) outputs.push_back(DescribeRuntimePort(port, port.info->type()));
  call.result()["inputs"] = std::move(inputs);
  call.result()["overridable"] = std::move(overridable);
  call.result()["outputs"] = std::move(outputs);
}

const Registration kRuntimeInterface({
    .name = "runtimeInterface",
    .kind = OperationKind::kQuery,
    .group = "Running",
    .help = "Describes the inputs and outputs for running the model.",
    .run = RunRuntimeInterface,
    .result = "RuntimeInterface",
    .internal = true,
});

}  // namespace
}  // namespace onnxsmith
