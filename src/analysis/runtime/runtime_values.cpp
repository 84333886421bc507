// The values that the main graph's nodes compute, in running order: what `verify` can compare between two models.
#include <algorithm>

#include "analysis/runtime/carriers.h"
#include "analysis/runtime/twins.h"
#include "analysis/shapes.h"
#include "graph/sorting.h"
#include "graph/types.h"
#include "operation/operation.h"
#include "operators/traits.h"

namespace onnxsmith {
namespace {

// False for nodes that compute only from constants and from the inputs' shapes.
bool ReadsInputData(const Node& node, const std::vector<bool>& from_data) {
  if (HasTrait(node, trait::kReadsShape)) return false;
  const std::vector<Value*> reads = node.Reads();
  return std::any_of(reads.begin(), reads.end(), [&](const Value* value) { return from_data[value->id()]; });
}

Json NamesOf(const std::vector<Value*>& values) {
  Json names = Json::array();
  for (const Value* value : values) {
    if (value != nullptr && !value->is_initializer()) names.push_back(value->name());
  }
  return names;
}

Json DescribeRuntimeValue(const Value& value, const onnx::TypeProto& type, bool from_data) {
  Json json = Json::object();
  json["name"] = value.name();
  json["opType"] = value.producer()->op_type();
  json["dims"] = RuntimeDims(type);
  json["fromData"] = from_data;
  if (const std::optional<std::string> name = FloatNameOf(value)) json["twinOf"] = *name;
  return json;
}

void RunRuntimeValues(Call& call) {
  const Model& model = call.model();
  Shapes shapes(model);
  std::vector<bool> from_data(model.value_id_limit());
  for (const Value* input : model.graph().FedInputs()) from_data[input->id()] = true;
  Json values = Json::array();
  Json constants = Json::array();
  Json steps = Json::array();
  for (const Value* value : model.graph().Initializers()) constants.push_back(value->name());
  for (const Node* node : TopologicalOrder(model.graph())) {
    if (node->Is("Constant")) {
      if (node->output() != nullptr) constants.push_back(node->output()->name());
      continue;
    }
    steps.push_back(Json::object({{"reads", NamesOf(node->Reads())}, {"makes", NamesOf(node->outputs())}}));
    const bool reads_data = ReadsInputData(*node, from_data);
    for (const Value* value : node->outputs()) {
      if (value == nullptr) continue;
      from_data[value->id()] = reads_data;
      // An unread output, such as Dropout's mask, has no bearing on the results, and may never be filled in.
      if (!value->is_read()) continue;
      const onnx::TypeProto type = shapes.TypeOf(*value);
      const bool may_be_tensor = type.has_tensor_type() || type.value_case() == onnx::TypeProto::VALUE_NOT_SET;
      if (may_be_tensor && !IsComplex(ElementTypeOf(type)))
        values.push_back(DescribeRuntimeValue(*value, type, reads_data));
    }
  }
  call.result()["values"] = std::move(values);
  call.result()["steps"] = std::move(steps);
  call.result()["constants"] = std::move(constants);
}

const Registration kRuntimeValues({
    .name = "runtimeValues",
    .kind = OperationKind::kQuery,
    .group = "Running",
    .help = "Lists the inner values that a run can return.",
    .run = RunRuntimeValues,
    .result = "RuntimeValues",
    .internal = true,
});

}  // namespace
}  // namespace onnxsmith
