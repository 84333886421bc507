#include "io/text/onnx_reader.h"

#include <utility>

#include "io/text/json_reader.h"
#include "io/text/onnx_scanner.h"
#include "io/text/onnx_syntax.h"
#include "support/limits.h"
#include "tensor/typed_data.h"

namespace onnxsmith {
namespace {

using google::protobuf::RepeatedPtrField;
using onnx::AttributeProto;

// Adds the one value of `item` to `list`. Integers among floats become floats. False if the kinds differ otherwise.
bool AppendToList(AttributeProto& item, AttributeProto& list) {
  if (item.has_f() && list.type() == AttributeProto::INTS) {
    for (const int64_t number : list.ints()) list.add_floats(static_cast<float>(number));
    list.clear_ints();
    list.set_type(AttributeProto::FLOATS);
  }
  AttributeProto::AttributeType type = AttributeProto::UNDEFINED;
  AttributeProto::AttributeType_Parse(AttributeProto::AttributeType_Name(item.type()) + "S", &type);
  if (type == AttributeProto::UNDEFINED || (list.has_type() && list.type() != type)) return false;
  list.set_type(type);
  if (item.has_i()) list.add_ints(item.i());
  if (item.has_f()) list.add_floats(item.f());
  if (item.has_s()) list.add_strings(item.s());
  if (item.has_t()) list.add_tensors()->Swap(item.mutable_t());
  if (item.has_g()) list.add_graphs()->Swap(item.mutable_g());
  if (item.has_tp()) list.add_type_protos()->Swap(item.mutable_tp());
  return true;
}

class OnnxTextReader {
 public:
  explicit OnnxTextReader(std::string_view text) : in_(text) {}

  void ReadModel(onnx::ModelProto& model) {
    if (in_.Peek() == '<') {
      const std::string_view annotation = in_.TakeAnnotation();
      ReadList("<", ">", [&] { ReadModelField(model); });
      Annotate(annotation, kModelProtoTable, model);
    }
    ReadGraph(*model.mutable_graph());
    while (!in_.AtEnd()) ReadFunction(*model.add_functions());
  }

 private:
  template <typename ReadItem>
  void ReadList(std::string_view open, std::string_view close, const ReadItem& read_item) {
    in_.Expect(open);
    while (!in_.Accept(close)) {
      read_item();
      if (in_.Accept(",")) continue;
      if (!in_.Accept(close)) in_.FailExpecting(Text("',' or ", Quoted(close)));
      return;
    }
  }

  void Annotate(std::string_view annotation, const MessageTable& table, google::protobuf::MessageLite& message) {
    if (annotation.empty()) return;
    try {
      MergeProtobufJson(annotation, table, 0, message);
    } catch (const Error& error) {
      in_.Fail(Text("the ", kAnnotationMark, " comment on what ends here cannot be read (", error.what(), ")"));
    }
  }

  void Descend(int& depth, std::string_view what) {
    if (++depth > limits::kSubgraphDepth + 1) {
      in_.Fail(Text(what, " nest over ", limits::kSubgraphDepth, " deep, which is the limit"), Code::kLimit);
    }
  }

  std::string ReadFieldName() {
    std::string name = in_.TakeWord("a field such as opset_import");
    in_.Expect(":");
    return name;
  }

  void ReadModelField(onnx::ModelProto& model) {
    const std::string name = ReadFieldName();
    if (name == "ir_version") return model.set_ir_version(in_.TakeInteger());
    if (name == "opset_import") return ReadOpsets(*model.mutable_opset_import());
    if (name == "producer_name") return model.set_producer_name(in_.TakeString());
    if (name == "producer_version") return model.set_producer_version(in_.TakeString());
    if (name == "domain") return model.set_domain(in_.TakeString());
    if (name == "model_version") return model.set_model_version(in_.TakeInteger());
    if (name == "doc_string") return model.set_doc_string(in_.TakeString());
    if (name == "metadata_props") return ReadEntries(*model.mutable_metadata_props());
    in_.Fail(Text("a model has no field ", Quoted(name)));
  }

  void ReadFunctionField(onnx::FunctionProto& function) {
    const std::string name = ReadFieldName();
    if (name == "opset_import") return ReadOpsets(*function.mutable_opset_import());
    if (name == "domain") return function.set_domain(in_.TakeString());
    if (name == "overload") return function.set_overload(in_.TakeString());
    if (name == "doc_string") return function.set_doc_string(in_.TakeString());
    in_.Fail(Text("a function has no field ", Quoted(name)));
  }

  void ReadOpsets(RepeatedPtrField<onnx::OperatorSetIdProto>& opsets) {
    ReadList("[", "]", [&] {
      onnx::OperatorSetIdProto& opset = *opsets.Add();
      opset.set_domain(in_.TakeString());
      in_.Expect(":");
      opset.set_version(in_.TakeInteger());
    });
  }

  void ReadEntries(RepeatedPtrField<onnx::StringStringEntryProto>& entries) {
    ReadList("[", "]", [&] {
      onnx::StringStringEntryProto& entry = *entries.Add();
      entry.set_key(in_.TakeString());
      in_.Expect(":");
      entry.set_value(in_.TakeString());
    });
  }

  ElementType ReadElementType() {
    const ElementType type = ElementTypeForWord(in_.PeekWord());
    if (type == kUndefined) in_.FailExpecting("an element type such as float");
    in_.TakeWord("");
    return type;
  }

  // No brackets mean a scalar, and empty ones an unknown rank.
  template <typename TensorType>
  void ReadTensorType(TensorType& type) {
    type.set_elem_type(ReadElementType());
    if (in_.Peek() != '[') {
      type.mutable_shape();
      return;
    }
    ReadList("[", "]", [&] {
      onnx::TensorShapeProto::Dimension& dim = *type.mutable_shape()->add_dim();
      if (in_.NameFollows()) {
        dim.set_dim_param(in_.TakeName());
      } else if (!in_.Accept("?")) {
        dim.set_dim_value(in_.TakeInteger());
      }
    });
  }

  std::string ReadDottedName() {
    std::string name = in_.TakeName();
    while (in_.Accept(".")) name += "." + in_.TakeWord("the rest of a name");
    return name;
  }

  // Nothing, a name, or a domain and perhaps a name.
  void ReadOpaqueType(onnx::TypeProto::Opaque& type) {
    if (in_.Peek() == ')') return;
    std::string first = ReadDottedName();
    if (!in_.Accept(",")) return type.set_name(std::move(first));
    type.set_domain(std::move(first));
    if (in_.Peek() != ')') type.set_name(ReadDottedName());
  }

  void ReadType(onnx::TypeProto& type) {
    const std::string_view word = in_.PeekWord();
    if (!IsTypeWord(word) || ElementTypeForWord(word) != kUndefined) return ReadTensorType(*type.mutable_tensor_type());
    in_.TakeWord("");
    in_.Expect("(");
    Descend(type_depth_, "types");
    if (word == "seq") {
      ReadType(*type.mutable_sequence_type()->mutable_elem_type());
    } else if (word == "optional") {
      ReadType(*type.mutable_optional_type()->mutable_elem_type());
    } else if (word == "map") {
      type.mutable_map_type()->set_key_type(ReadElementType());
      in_.Expect(",");
      ReadType(*type.mutable_map_type()->mutable_value_type());
    } else if (word == "opaque") {
      ReadOpaqueType(*type.mutable_opaque_type());
    } else {
      ReadTensorType(*type.mutable_sparse_tensor_type());
    }
    --type_depth_;
    in_.Expect(")");
  }

  void ReadTensorEntry(onnx::TensorProto& tensor) {
    const ElementType type = ToElementType(tensor.data_type());
    switch (TypedFieldOf(type)) {
      case onnx::TensorProto::kFloatDataFieldNumber:
        return tensor.add_float_data(in_.TakeFloat());
      case onnx::TensorProto::kDoubleDataFieldNumber:
        return tensor.add_double_data(in_.TakeDouble());
      case onnx::TensorProto::kInt64DataFieldNumber:
        return tensor.add_int64_data(in_.TakeInteger());
      case onnx::TensorProto::kUint64DataFieldNumber:
        return tensor.add_uint64_data(in_.TakeUnsigned());
      case onnx::TensorProto::kStringDataFieldNumber:
        return tensor.add_string_data(in_.TakeString());
      default:
        if (IsFloat(type) && !in_.IntegerFollows())
          in_.FailExpecting(Text("the bits of a ", NameOf(type), " as an integer"));
        const int64_t number = in_.TakeInteger();
        // An entry is stored in its low bytes, read as signed or unsigned.
        const int64_t range = int64_t{1} << (8 * TypedEntryBytes(type));
        const bool fits =
            HasLooseEntries(type) ? number >> TraitsOf(type).bits == 0 : number >= -range / 2 && number < range;
        if (!fits || !std::in_range<int32_t>(number)) {
          in_.Fail(Text(number, " does not fit ", NameOf(type)));
        }
        tensor.add_int32_data(static_cast<int32_t>(number));
    }
  }

  void ReadTensorData(const onnx::TypeProto& type, onnx::TensorProto& tensor) {
    if (!type.tensor_type().has_shape()) in_.Fail("a tensor with values needs an element type and a shape");
    tensor.set_data_type(type.tensor_type().elem_type());
    for (const onnx::TensorShapeProto::Dimension& dim : type.tensor_type().shape().dim()) {
      if (!dim.has_dim_value()) in_.Fail("a tensor with values needs a number for every size");
      tensor.add_dims(dim.dim_value());
    }
    if (in_.Peek() == '[') {
      tensor.set_data_location(onnx::TensorProto::EXTERNAL);
      ReadEntries(*tensor.mutable_external_data());
    } else {
      ReadList("{", "}", [&] { ReadTensorEntry(tensor); });
    }
  }

  // `type name`, or with `graph` also `type name = values`, which adds an initializer to it. Returns whether it did.
  bool ReadValue(onnx::ValueInfoProto& value, onnx::GraphProto* graph) {
    const std::string_view annotation = in_.TakeAnnotation();
    if (IsTypeWord(in_.PeekWord())) ReadType(*value.mutable_type());
    value.set_name(in_.TakeName());
    if (graph != nullptr && in_.Accept("=")) {
      onnx::TensorProto& tensor = *graph->add_initializer();
      tensor.set_name(value.name());
      ReadTensorData(value.type(), tensor);
      Annotate(annotation, kTensorProtoTable, tensor);
      return true;
    }
    if (annotation.empty()) return false;
    onnx::ValueInfoProto further;
    Annotate(annotation, kValueInfoProtoTable, further);
    // The annotation's type is the fuller one, unless someone has since changed the type in the text.
    if (further.has_type() && TypeSyntax(further.type()) == TypeSyntax(value.type())) {
      value.clear_type();
    } else {
      further.clear_type();
    }
    value.MergeFrom(further);
    return false;
  }

  void ReadTypeOrTensor(AttributeProto& attribute) {
    const std::string_view annotation = in_.TakeAnnotation();
    onnx::TypeProto type;
    ReadType(type);
    if (in_.Peek() != '{' && in_.Peek() != '=' && !in_.NameFollows()) {
      attribute.set_type(AttributeProto::TYPE_PROTO);
      *attribute.mutable_tp() = std::move(type);
      return;
    }
    attribute.set_type(AttributeProto::TENSOR);
    if (in_.NameFollows()) attribute.mutable_t()->set_name(in_.TakeName());
    in_.Accept("=");
    ReadTensorData(type, *attribute.mutable_t());
    Annotate(annotation, kTensorProtoTable, *attribute.mutable_t());
  }

  void ReadSingleValue(AttributeProto& attribute, bool wants_float) {
    const std::string word = Lowercase(in_.PeekWord());
    if (IsTypeWord(in_.PeekWord())) {
      ReadTypeOrTensor(attribute);
    } else if (!word.empty() && word != "nan" && word != "inf" && word != "infinity") {
      attribute.set_type(AttributeProto::GRAPH);
      ReadGraph(*attribute.mutable_g());
    } else if (in_.Peek() == '"') {
      attribute.set_type(AttributeProto::STRING);
      attribute.set_s(in_.TakeString());
    } else if (in_.IntegerFollows() && !wants_float) {
      attribute.set_type(AttributeProto::INT);
      attribute.set_i(in_.TakeInteger());
    } else {
      attribute.set_type(AttributeProto::FLOAT);
      attribute.set_f(in_.TakeFloat());
    }
  }

  void ReadValueList(AttributeProto& attribute) {
    ReadList("[", "]", [&] {
      AttributeProto item;
      ReadSingleValue(item, attribute.type() == AttributeProto::FLOATS);
      if (!AppendToList(item, attribute)) in_.Fail(Text("the list of ", Quoted(attribute.name()), " mixes types"));
    });
    if (!AttributeProto::AttributeType_Name(attribute.type()).ends_with('S')) {
      in_.Fail(Text("an empty list needs a list type, as in '", attribute.name(), ": ints = []'"));
    }
  }

  AttributeProto::AttributeType ReadAttributeType() {
    for (int type = 1; type < AttributeProto::AttributeType_ARRAYSIZE; ++type) {
      if (Lowercase(AttributeProto::AttributeType_Name(type)) != in_.PeekWord()) continue;
      in_.TakeWord("");
      return static_cast<AttributeProto::AttributeType>(type);
    }
    in_.FailExpecting("an attribute type such as int or floats");
  }

  // What follows the name: `: type = value`, where the type is optional.
  void ReadAttributeValue(AttributeProto& attribute) {
    if (in_.Accept(":")) attribute.set_type(ReadAttributeType());
    const AttributeProto::AttributeType declared = attribute.type();
    in_.Expect("=");
    if (in_.Accept("@")) {
      attribute.set_ref_attr_name(in_.TakeName());
    } else if (in_.Peek() == '[') {
      ReadValueList(attribute);
    } else {
      ReadSingleValue(attribute, declared == AttributeProto::FLOAT);
    }
    if (declared != AttributeProto::UNDEFINED && declared != attribute.type()) {
      in_.Fail(Text("the value of ", Quoted(attribute.name()), " is not of its declared type"));
    }
  }

  // With `bare_names`, an attribute may have no value, as in a function's head.
  void ReadAttributes(RepeatedPtrField<AttributeProto>& attributes, RepeatedPtrField<std::string>* bare_names) {
    if (in_.Peek() != '<') return;
    ReadList("<", ">", [&] {
      const std::string_view annotation = in_.TakeAnnotation();
      std::string name = in_.TakeName();
      if (bare_names != nullptr && in_.Peek() != ':' && in_.Peek() != '=') return bare_names->Add(std::move(name));
      AttributeProto& attribute = *attributes.Add();
      attribute.set_name(std::move(name));
      ReadAttributeValue(attribute);
      Annotate(annotation, kAttributeProtoTable, attribute);
    });
  }

  // A name may be left out before a comma: `Op(x, , z)`.
  void ReadNames(RepeatedPtrField<std::string>& names) {
    while (in_.NameFollows() || in_.Peek() == ',') {
      names.Add(in_.NameFollows() ? in_.TakeName() : "");
      if (!in_.Accept(",")) return;
    }
  }

  void ReadOperator(onnx::NodeProto& node) {
    std::string word = in_.TakeWord("an operator");
    while (in_.Accept(".")) {
      *node.mutable_domain() += node.domain().empty() ? word : "." + word;
      word = in_.TakeWord("an operator");
    }
    node.set_op_type(word);
    if (in_.Accept(":")) node.set_overload(in_.TakeWord("an overload"));
  }

  void ReadNodes(RepeatedPtrField<onnx::NodeProto>& nodes) {
    in_.Expect("{");
    while (!in_.Accept("}")) {
      const std::string_view annotation = in_.TakeAnnotation();
      if (++node_count_ > limits::kNodes) in_.Fail(Text("a model may have ", limits::kNodes, " nodes"), Code::kLimit);
      onnx::NodeProto& node = *nodes.Add();
      if (in_.Accept("[")) {
        node.set_name(in_.NameFollows() ? in_.TakeName() : "");
        in_.Expect("]");
      }
      ReadNames(*node.mutable_output());
      in_.Expect("=");
      ReadOperator(node);
      ReadAttributes(*node.mutable_attribute(), nullptr);
      in_.Expect("(");
      ReadNames(*node.mutable_input());
      in_.Expect(")");
      ReadAttributes(*node.mutable_attribute(), nullptr);
      Annotate(annotation, kNodeProtoTable, node);
    }
  }

  void ReadGraph(onnx::GraphProto& graph) {
    const std::string_view annotation = in_.TakeAnnotation();
    Descend(graph_depth_, "subgraphs");
    graph.set_name(in_.TakeName());
    if (in_.Peek() == '(') ReadList("(", ")", [&] { ReadValue(*graph.add_input(), &graph); });
    in_.Expect("=>");
    ReadList("(", ")", [&] { ReadValue(*graph.add_output(), nullptr); });
    if (in_.Peek() == '<') {
      ReadList("<", ">", [&] {
        onnx::ValueInfoProto value;
        if (!ReadValue(value, &graph)) graph.add_value_info()->Swap(&value);
      });
    }
    ReadNodes(*graph.mutable_node());
    --graph_depth_;
    Annotate(annotation, kGraphProtoTable, graph);
  }

  void ReadFunctionPorts(RepeatedPtrField<std::string>& names, onnx::FunctionProto& function) {
    ReadList("(", ")", [&] {
      onnx::ValueInfoProto value;
      ReadValue(value, nullptr);
      *names.Add() = value.name();
      if (value.has_type()) function.add_value_info()->Swap(&value);
    });
  }

  void ReadFunction(onnx::FunctionProto& function) {
    const std::string_view annotation = in_.TakeAnnotation();
    if (in_.Peek() == '<') ReadList("<", ">", [&] { ReadFunctionField(function); });
    function.set_name(in_.TakeName());
    ReadAttributes(*function.mutable_attribute_proto(), function.mutable_attribute());
    ReadFunctionPorts(*function.mutable_input(), function);
    in_.Expect("=>");
    ReadFunctionPorts(*function.mutable_output(), function);
    if (in_.Peek() == '<') ReadList("<", ">", [&] { ReadValue(*function.add_value_info(), nullptr); });
    ReadNodes(*function.mutable_node());
    Annotate(annotation, kFunctionProtoTable, function);
  }

  OnnxScanner in_;
  int graph_depth_ = 0;
  int type_depth_ = 0;
  uint64_t node_count_ = 0;
};

}  // namespace

onnx::ModelProto ReadOnnxText(std::string_view text) {
  onnx::ModelProto model;
  OnnxTextReader(text).ReadModel(model);
  return model;
}

}  // namespace onnxsmith
