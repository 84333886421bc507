// A model's inputs and outputs as the runtime will see them, with what is known of the values that each input takes.
#include "analysis/dim_param.h"
#include "analysis/runtime/carriers.h"
#include "analysis/runtime/float16_rounding.h"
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

Json Applied(std::string_view name, Json operands) {
  if (operands.size() == 1) return std::move(operands[0]);
  return Json::object({{"apply", name}, {"operands", std::move(operands)}});
}

Json FormulaOf(const Dim& size);

Json FormulaOfFactor(const Dim& item) {
  if (const std::optional<int64_t> number = item.constant()) return *number;
  const Dim::Factor factor = item.AsFactor();
  if (factor.operands.empty()) return factor.name;
  return Applied(factor.name, Json::array({FormulaOf(factor.operands[0]), FormulaOf(factor.operands[1])}));
}

Json FormulaOf(const Dim& size) {
  if (const std::optional<int64_t> number = size.constant()) return *number;
  Json terms = Json::array();
  for (const std::vector<Dim>& term : size.Terms()) {
    Json factors = Json::array();
    for (const Dim& item : term) factors.push_back(FormulaOfFactor(item));
    terms.push_back(Applied("product", std::move(factors)));
  }
  return Applied("sum", std::move(terms));
}

Json DescribeRuntimeInput(const Port& port, Shapes& shapes) {
  Json json = DescribeRuntimePort(port, CarriedInputType(port));
  Json formulas = Json::object();
  for (const Json& dim : json["dims"]) {
    if (!dim.is_string()) continue;
    const Dim size = ParseDimParam(dim.get<std::string>());
    if (!size.symbol() && size.is_expressible()) formulas[dim.get<std::string>()] = FormulaOf(size);
  }
  json["formulas"] = std::move(formulas);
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
  call.result()["irVersion"] = call.model().ir_version();
  call.result()["opset"] = graph.Opset();
  call.result()["float16"] = Float16Use(call.model());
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
