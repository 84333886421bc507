// The query `outline`: the structure of a model as readable JSON, without its weights.
#include "edits/nodes/node_json.h"
#include "graph/types.h"
#include "operation/operation.h"
#include "report/model_info.h"

namespace onnxsmith {
namespace {

void OutlineGraph(const Graph& graph, Json& outline);

Json OutlineValue(const Value& value, const onnx::TypeProto& type) {
  return Json::object({{"name", value.name()}, {"type", TypeText(type)}});
}

Json OutlineNode(const Node& node) {
  // Tree ensembles and linear models keep their weights in lists.
  constexpr size_t kLongestList = 1024;
  Json outline = NodeToJson(node);
  for (const Attribute& attribute : node.attributes()) {
    Json& value = outline["attributes"][attribute.name()];
    if (value.is_array() && value.size() > kLongestList) value = Json::object({{"length", value.size()}});
    if (attribute.graphs.empty()) continue;
    Json bodies = Json::array();
    for (const Graph* body : attribute.graphs) OutlineGraph(*body, bodies.emplace_back());
    value = std::move(attribute.proto.has_g() ? bodies[0] : bodies);
  }
  return outline;
}

void OutlineGraph(const Graph& graph, Json& outline) {
  outline["name"] = graph.name();
  for (const char* list : {"inputs", "outputs", "initializers", "nodes"}) outline[list] = Json::array();
  for (const Port& port : graph.inputs()) {
    if (!port.value->is_initializer()) outline["inputs"].push_back(OutlineValue(*port.value, port.info->type()));
  }
  for (const Port& port : graph.outputs()) outline["outputs"].push_back(OutlineValue(*port.value, port.info->type()));
  for (const Value* value : graph.Initializers()) {
    const std::optional<Tensor>& dense = value->initializer();
    const SparseTensor* sparse = value->sparse_initializer().get();
    outline["initializers"].push_back(
        OutlineValue(*value, dense ? TypeOfTensor(*dense) : TensorType(sparse->values.type(), sparse->shape())));
  }
  for (const Node* node = graph.first_node(); node != nullptr; node = node->next())
    outline["nodes"].push_back(OutlineNode(*node));
}

void RunOutline(Call& call) {
  const Model& model = call.model();
  Json& outline = call.result();
  // Growing an object copies all that it holds.
  outline.get_ref<Json::object_t&>().reserve(8);
  outline["irVersion"] = model.ir_version();
  outline["opsets"] = OpsetsToJson(model);
  OutlineGraph(call.ScopeOrMain(), outline);
  Json& functions = outline["functions"] = Json::array();
  for (const Graph* function : model.functions()) {
    OutlineGraph(*function, functions.emplace_back(Json::object({{"domain", function->function_header().domain()}})));
  }
}

const Registration kOutline({
    .name = "outline",
    .kind = OperationKind::kQuery,
    .group = "Formats",
    .help = "Gives the model's structure as readable JSON, without its weights.",
    .parameters = {Optional("scope", Kind::kScope, "A subgraph or function to give in place of the main graph.")},
    .run = RunOutline,
    .result = "Outline",
    .details = "Nodes are in file order, with their subgraphs nested in their attributes. It cannot be read back: "
               "convert writes JSON that can.",
});

}  // namespace
}  // namespace onnxsmith
