// The utilities for the ONNX side of a conversion: names, shapes, value infos and inference.
#include "edits/common/given_tensor.h"
#include "edits/nodes/attribute_parser.h"
#include "graph/proto_export.h"
#include "graph/proto_import.h"
#include "graph/schemas.h"
#include "graph/types.h"
#include "io/text/protobuf_writers.h"
#include "operation/selection.h"
#include "tensorflow/onnx_helpers.h"
#include "tensorflow/utility.h"

namespace onnxsmith::tensorflow {
namespace {

// Sizes, with null or a negative number for an unknown one, and symbols. Null is an unknown rank.
Json CheckedShape(const Json& given) {
  if (given.is_null()) return given;
  if (!given.is_array())
    Refuse(Code::kBadArgument, "A shape must be a list or null, not ", Printable(DumpJson(given)), ".");
  Json shape = Json::array();
  for (const Json& size : given) shape.push_back(size.is_null() ? Json(-1) : Normalize(Kind::kDim, size));
  return shape;
}

ElementType CheckedElementType(const Json& number) {
  const auto type = Normalize(Kind::kInteger, number).get<int64_t>();
  if (type < 0 || type > onnx::TensorProto::DataType_MAX)
    Refuse(Code::kBadArgument, "ONNX has no element type ", type, ".");
  return ToElementType(type);
}

void RunFindOpset(Call& call) { call.result()["value"] = FindOpset(call.Integer("opset")); }

void RunTypeNumber(Call& call) { call.result()["value"] = int64_t{call.Type("dtype")}; }

void RunTypeName(Call& call) { call.result()["value"] = NameOf(CheckedElementType(call.Argument("dtype"))); }

void RunAddPort(Call& call) { call.result()["value"] = WithPort(call.String("name"), call.Integer("port")); }

void RunIsOnnxDomain(Call& call) { call.result()["value"] = IsDefaultDomain(call.String("domain")); }

void RunShapesEqual(Call& call) {
  call.result()["value"] = CheckedShape(ArgumentOrNull(call, "left")) == CheckedShape(ArgumentOrNull(call, "right"));
}

// The counter lives with the caller: it comes in and goes back as "last".
void RunSetName(Call& call) {
  NameCounter names{call.Integer("last")};
  call.result()["value"] = names.Next(call.String("name"));
  call.result()["last"] = names.last;
}

void RunOnnxShape(Call& call) {
  NameCounter names{call.Integer("last")};
  call.result()["value"] = NameUnknownDims(CheckedShape(ArgumentOrNull(call, "shape")), names);
  call.result()["last"] = names.last;
}

void RunValueInfo(Call& call) {
  RunOnnxShape(call);
  onnx::ValueInfoProto info;
  info.set_name(call.String("name"));
  if (call.Has("docString")) info.set_doc_string(call.String("docString"));
  onnx::TypeProto& type = *info.mutable_type();
  (call.Boolean("sequence") ? *type.mutable_sequence_type()->mutable_elem_type() : type) =
      TensorTypeFromDims(CheckedElementType(call.Argument("elemType")), call.result()["value"]);
  call.result()["encoded"] = TypedArray(kUint8, info.SerializeAsString());
}

void RunHighestSuffix(Call& call) {
  NameCounter names;
  for (const Node* node : call.model().AllNodes()) {
    names.Avoid(node->name());
    for (const Value* output : node->outputs()) {
      if (output != nullptr) names.Avoid(output->name());
    }
  }
  call.result()["value"] = names.last;
}

void RunSubgraphs(Call& call) {
  Json& graphs = call.result()["value"] = Json::array();
  for (const Graph* graph : GraphsWithin(call.model().graph())) {
    Json& entry = graphs.emplace_back(Json::object());
    entry["name"] = graph->name();
    entry["scope"] = ReferenceTo(*graph);
    entry["nodeCount"] = graph->node_count();
  }
}

void RunMessageText(Call& call) {
  const bool is_tensor = call.String("type") == "TensorProto";
  // The walk trusts its input to be well-formed, in order and of bounded depth, which parsing ensures.
  onnx::TensorProto tensor;
  onnx::ValueInfoProto info;
  google::protobuf::MessageLite& message = is_tensor ? static_cast<google::protobuf::MessageLite&>(tensor) : info;
  if (!message.ParseFromString(WholeOf(call.GetFile("file")).ReadAll())) {
    Refuse(Code::kBadArgument, "The bytes are not an encoded ", is_tensor ? "TensorProto." : "ValueInfoProto.");
  }
  TextSink sink([&](std::string_view bytes) { call.Write(bytes); });
  WriteProtobufText(message.SerializeAsString(), is_tensor ? kTensorProtoTable : kValueInfoProtoTable, {}, sink);
  sink.Flush();
}

onnx::ModelProto ModelOfOneNode(const Call& call) {
  onnx::ModelProto proto;
  onnx::OperatorSetIdProto& opset = *proto.add_opset_import();
  onnx::NodeProto& node = *proto.mutable_graph()->add_node();
  proto.set_ir_version(onnx::IR_VERSION);
  opset.set_version(call.Integer("opset"));
  opset.set_domain(IsDefaultDomain(call.String("domain")) ? "" : call.String("domain"));
  node.set_domain(opset.domain());
  node.set_op_type(call.String("opType"));
  const Json& inputs = call.Argument("inputs");
  const Json& shapes = call.Argument("shapes");
  const Json& types = call.Argument("dtypes");
  if (!inputs.is_array() || !shapes.is_array() || !types.is_array() || shapes.size() != inputs.size() ||
      types.size() != inputs.size()) {
    Refuse(Code::kBadArgument, "Give one shape and one type for each of the node's inputs.");
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    const std::string& name = *node.add_input() = Normalize(Kind::kString, inputs[i]).get<std::string>();
    if (name.empty()) continue;
    onnx::ValueInfoProto& input = *proto.mutable_graph()->add_input();
    input.set_name(name);
    *input.mutable_type() = TensorTypeFromDims(CheckedElementType(types[i]), CheckedShape(shapes[i]));
    if (!call.Argument("initializers").contains(name)) continue;
    const Tensor tensor = TensorFromJson(call.Argument("initializers")[name], ElementTypeOf(input.type()));
    WriteHeldTensor(tensor, &name, *proto.mutable_graph()->add_initializer());
  }
  for (const std::string& name : call.Strings("outputs")) {
    node.add_output(name);
    proto.mutable_graph()->add_output()->set_name(name);
  }
  return proto;
}

void RunInferNode(Call& call) {
  const std::unique_ptr<Model> model = ImportModel(ModelOfOneNode(call), ReadHeldTensor);
  Node& node = *model->graph().first_node();
  Json& result = call.result()["value"];
  if (SchemaOf(node) == nullptr) return;
  for (const auto& entry : call.Argument("attributes").items()) {
    node.SetAttribute(ParseAttribute(node, entry.key(), entry.value()));
  }
  onnx::ModelProto proto = ExportModel(*model, WriteHeldTensor);
  if (!InferStrictly(proto).empty()) return;
  for (const onnx::ValueInfoProto& output : proto.graph().output()) {
    Json shape = DimsToJson(output.type());
    for (Json& size : shape) {
      if (!size.is_number()) size = -1;
    }
    result["shapes"].push_back(shape);
    result["dtypes"].push_back(int64_t{ElementTypeOf(output.type())});
  }
}

constexpr UtilityArgument kStemName = {"name", Kind::kString};
constexpr UtilityArgument kLastNumber = {"last", Kind::kInteger};
constexpr UtilityArgument kAnyShape = {"shape", Kind::kAnything};

const Registration kFindOpset(Utility("tfFindOpset", RunFindOpset, {{"opset", Kind::kInteger}}));
const Registration kTypeNumber(Utility("tfTypeNumber", RunTypeNumber, {{"dtype", Kind::kElementType}}));
const Registration kTypeName(Utility("tfTypeName", RunTypeName, {{"dtype", Kind::kInteger}}));
const Registration kAddPort(Utility("tfAddPort", RunAddPort, {kStemName, {"port", Kind::kInteger}}));
const Registration kIsOnnxDomain(Utility("tfIsOnnxDomain", RunIsOnnxDomain, {{"domain", Kind::kString}}));
const Registration kShapesEqual(Utility("tfShapesEqual", RunShapesEqual,
                                        {{"left", Kind::kAnything}, {"right", Kind::kAnything}}));
const Registration kSetName(Utility("tfSetName", RunSetName, {kStemName, kLastNumber}));
const Registration kOnnxShape(Utility("tfOnnxShape", RunOnnxShape, {kAnyShape, kLastNumber}));
const Registration kValueInfo(Utility("tfValueInfo", RunValueInfo,
                                      {kStemName,
                                       kAnyShape,
                                       kLastNumber,
                                       {"elemType", Kind::kInteger},
                                       {"sequence", Kind::kBoolean},
                                       {"docString", Kind::kString}}));
const Registration kMessageText(Utility("tfMessageText", RunMessageText,
                                        {{"file", Kind::kFile}, {"type", Kind::kString}}));
const Registration kHighestSuffix(Utility("tfHighestSuffix", RunHighestSuffix, {}, OperationKind::kQuery));
const Registration kSubgraphs(Utility("tfSubgraphs", RunSubgraphs, {}, OperationKind::kQuery));
const Registration kInferNode(Utility("tfInferNode", RunInferNode,
                                      {{"opType", Kind::kString},
                                       {"domain", Kind::kString},
                                       {"opset", Kind::kInteger},
                                       {"inputs", Kind::kAnything},
                                       {"outputs", Kind::kStrings},
                                       {"attributes", Kind::kAnything},
                                       {"shapes", Kind::kAnything},
                                       {"dtypes", Kind::kAnything},
                                       {"initializers", Kind::kAnything}}));

}  // namespace
}  // namespace onnxsmith::tensorflow
