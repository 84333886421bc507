#include "edits/nodes/node_json.h"

#include "graph/types.h"
#include "operation/selection.h"
#include "tensor/value_text.h"

namespace onnxsmith {
namespace {

constexpr uint64_t kListedElements = 64;

Json TensorSummary(const Tensor& tensor) {
  Json json = Json::object({{"dtype", NameOf(tensor.type())}, {"shape", tensor.shape()}});
  if (tensor.element_count() <= kListedElements && tensor.readable()) json["values"] = TensorToJson(tensor);
  return json;
}

Json SparseSummary(const SparseTensor& sparse) {
  Json json = TensorSummary(sparse.values);
  json["shape"] = sparse.shape();
  if (json.contains("values") && sparse.indices.readable()) json["indices"] = TensorToJson(sparse.indices);
  return json;
}

Json FloatToJson(float number) { return TensorToJson(Tensor::Scalar(kFloat32, number)); }

Json SlotNames(const std::vector<Value*>& slots) {
  Json names = Json::array();
  for (const Value* value : slots) names.push_back(value != nullptr ? value->name() : "");
  return names;
}

}  // namespace

Json AttributeToJson(const Attribute& attribute) {
  const onnx::AttributeProto& proto = attribute.proto;
  if (attribute.is_reference()) return Json::object({{"ref", proto.ref_attr_name()}});
  // The first IR version has no `type`, so the fields that are present decide.
  if (proto.has_i() || proto.type() == onnx::AttributeProto::INT) return proto.i();
  if (proto.has_f() || proto.type() == onnx::AttributeProto::FLOAT) return FloatToJson(proto.f());
  if (proto.has_s() || proto.type() == onnx::AttributeProto::STRING) return proto.s();
  if (proto.has_tp()) return TypeText(proto.tp());
  Json items = Json::array();
  for (const int64_t number : proto.ints()) items.push_back(number);
  for (const float number : proto.floats()) items.push_back(FloatToJson(number));
  for (const std::string& text : proto.strings()) items.push_back(text);
  for (const onnx::TypeProto& type : proto.type_protos()) items.push_back(TypeText(type));
  for (const Tensor& tensor : attribute.tensors) items.push_back(TensorSummary(tensor));
  for (const SparseTensor& sparse : attribute.sparse_tensors) items.push_back(SparseSummary(sparse));
  for (const Graph* graph : attribute.graphs) {
    items.push_back(Json::object({{"scope", ReferenceTo(*graph)}, {"nodeCount", graph->node_count()}}));
  }
  const bool single = proto.has_t() || proto.has_sparse_tensor() || proto.has_g();
  return single && items.size() == 1 ? items[0] : items;
}

Json NodeToJson(const Node& node) {
  Json json = Json::object({{"name", node.name()}, {"opType", node.op_type()}, {"domain", node.domain()}});
  json["inputs"] = SlotNames(node.inputs());
  json["outputs"] = SlotNames(node.outputs());
  json["attributes"] = Json::object();
  for (const Attribute& attribute : node.attributes())
    json["attributes"][attribute.name()] = AttributeToJson(attribute);
  return json;
}

}  // namespace onnxsmith
