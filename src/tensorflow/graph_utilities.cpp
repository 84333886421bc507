// The utilities that read TensorFlow's messages. A node or tensor travels as its encoded message, so that a call on
// one does not read the whole graph again.

#include "edits/common/given_tensor.h"
#include "support/base64.h"
#include "tensorflow/attribute_json.h"
#include "tensorflow/constant_folding.h"
#include "tensorflow/endpoints.h"
#include "tensorflow/mapping.h"
#include "tensorflow/read_graph.h"
#include "tensorflow/tensors.h"
#include "tensorflow/translation.h"
#include "tensorflow/utility.h"

namespace onnxsmith::tensorflow {
namespace {

void DecodeArgument(const Call& call, std::string_view name, google::protobuf::MessageLite& message) {
  if (!message.ParseFromString(DecodeBase64(call.String(name)))) {
    Refuse(Code::kBadArgument, "The ", name, " is not a TensorFlow message.");
  }
}

NodeDef GivenNodeDef(const Call& call) {
  NodeDef node;
  DecodeArgument(call, "node", node);
  return node;
}

Tensor GivenTensorProto(const Call& call) {
  TensorProto tensor;
  DecodeArgument(call, "tensor", tensor);
  // The caller gives either the graph's whole file or just the tensor's part of it.
  const SourcePtr file = call.GetFile("file");
  if (file->size() == tensor.content_length()) tensor.set_content_offset(0);
  return ReadTensor(tensor, file);
}

Json NodeDefToJson(const NodeDef& node) {
  Json json = Json::object();
  json["name"] = node.name();
  json["op"] = node.op();
  json["inputs"] = std::vector<std::string>(node.input().begin(), node.input().end());
  json["device"] = node.device();
  Json& names = json["attributeNames"] = Json::array();
  for (const NodeDef::Attr& attr : node.attr()) names.push_back(attr.key());
  json["encoded"] = EncodeBase64(node.SerializeAsString());
  return json;
}

void RunReadGraph(Call& call) {
  const GraphDef graph = ReadGraphDef(call.GetFile("file"));
  Json& json = call.result()["value"];
  json["producer"] = graph.versions().producer();
  Json& functions = json["functions"] = Json::array();
  for (const FunctionDef& function : graph.library().function()) functions.push_back(function.signature().name());
  Json& nodes = json["nodes"] = Json::array();
  for (const NodeDef& node : graph.node()) nodes.push_back(NodeDefToJson(node));
}

void RunNodeAttr(Call& call) {
  const NodeDef node = GivenNodeDef(call);
  const AttrValue* value = FindAttr(node, call.String("name"));
  if (value == nullptr) Refuse(Code::kNotFound, Describe(node), " has no attribute ", Quoted(call.String("name")), ".");
  call.result()["value"] = AttrToJson(*value);
}

void RunNodeShape(Call& call) {
  const NodeDef node = GivenNodeDef(call);
  call.result()["value"] = Attr(node, "shape").has_shape() ? AttrToJson(Attr(node, "shape")) : Json();
}

void RunNodeAttrs(Call& call) { call.result()["value"] = OnnxAttributesOf(GivenNodeDef(call)); }

void RunMapDataType(Call& call) { call.result()["value"] = int64_t{MapDataType(call.Integer("dtype"))}; }

void RunTensorData(Call& call) { call.result()["value"] = TensorData(GivenTensorProto(call)); }

void RunTensorToOnnx(Call& call) {
  onnx::TensorProto proto = GivenTensorProto(call).ToHeldProto();
  proto.set_name(call.String("name"));
  call.result()["value"] = TypedArray(kUint8, proto.SerializeAsString());
}

void RunTensorShape(Call& call) {
  const FrozenGraph graph(call.GetFile("file"));
  const std::string name = ResolveTensors(graph, {call.String("name")})[0];
  Translation translation(graph);
  translation.Survey({&graph.Producer(name)});
  Json& shape = call.result()["value"] = ShapeToJson(translation.FactsOf(name).shape);
  for (Json& size : shape) {
    if (size.get<int64_t>() < 0) size = nullptr;
  }
}

void RunShapeSliceIndex(Call& call) {
  const Json& values = call.Argument("values");
  const auto index = IndexOfShapeSlice(GivenNodeDef(call), [&](const std::string& name) -> std::optional<Tensor> {
    if (!values.contains(name)) return std::nullopt;
    return TensorFromJson(values[name]);
  });
  call.result()["value"] = index ? Json(*index) : Json();
}

void RestoreContent(NodeDef& node, std::string content) {
  if (!IsConst(node)) Refuse(Code::kBadArgument, Describe(node), " is not a constant.");
  for (NodeDef::Attr& attr : *node.mutable_attr()) {
    if (attr.key() != "value") continue;
    attr.mutable_value()->mutable_tensor()->clear_content_length();
    attr.mutable_value()->mutable_tensor()->set_tensor_content(content);
  }
}

void RunFoldConstants(Call& call) {
  FrozenGraph graph(call.GetFile("file"));
  for (const auto& entry : call.Argument("constants").items()) {
    NodeDef& node = graph.MutableProducer(entry.key());
    RestoreContent(node, TensorFromJson(entry.value()).Bytes());
    // Folding skips what fails, so content of the wrong length would otherwise pass unnoticed.
    ReadTensor(Attr(node, "value").tensor(), graph.file());
  }
  const std::vector<std::string> outputs = ResolveTensors(graph, call.Strings("outputs"));
  Json& entries = call.result()["value"] = Json::array();
  for (const auto& [name, tensor] : FoldConstants(graph, {outputs.begin(), outputs.end()})) {
    Json& entry = entries.emplace_back(Json::array());
    entry.push_back(name);
    entry.push_back(TensorData(tensor));
  }
}

void RunSupportedOperators(Call& call) { call.result()["value"] = SupportedOperators(); }

constexpr UtilityArgument kGraphFile = {"file", Kind::kFile};
constexpr UtilityArgument kEncodedNode = {"node", Kind::kString};
constexpr UtilityArgument kEncodedTensor = {"tensor", Kind::kString};
constexpr UtilityArgument kLookedUpName = {"name", Kind::kString};

const Registration kReadGraph(Utility("tfReadGraph", RunReadGraph, {kGraphFile}));
const Registration kNodeAttr(Utility("tfNodeAttr", RunNodeAttr, {kEncodedNode, kLookedUpName}));
const Registration kNodeShape(Utility("tfNodeShape", RunNodeShape, {kEncodedNode}));
const Registration kNodeAttrs(Utility("tfNodeAttrs", RunNodeAttrs, {kEncodedNode}));
const Registration kMapDataType(Utility("tfMapDataType", RunMapDataType, {{"dtype", Kind::kInteger}}));
const Registration kTensorData(Utility("tfTensorData", RunTensorData, {kGraphFile, kEncodedTensor}));
const Registration kTensorToOnnx(Utility("tfTensorToOnnx", RunTensorToOnnx,
                                         {kGraphFile, kEncodedTensor, kLookedUpName}));
const Registration kTensorShape(Utility("tfTensorShape", RunTensorShape, {kGraphFile, kLookedUpName}));
const Registration kShapeSliceIndex(Utility("tfShapeSliceIndex", RunShapeSliceIndex,
                                            {kEncodedNode, {"values", Kind::kAnything}}));
const Registration kFoldConstants(Utility("tfFoldConstants", RunFoldConstants,
                                          {kGraphFile, {"constants", Kind::kAnything}, {"outputs", Kind::kStrings}}));
const Registration kSupportedOperators(Utility("tfSupportedOperators", RunSupportedOperators, {}));

}  // namespace
}  // namespace onnxsmith::tensorflow
