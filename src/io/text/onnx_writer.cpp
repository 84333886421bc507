#include "io/text/onnx_writer.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <limits>
#include <utility>

#include "graph/attribute_type.h"
#include "graph/types.h"
#include "io/text/float_text.h"
#include "io/text/message_walk.h"
#include "io/text/onnx_syntax.h"
#include "io/text/protobuf_writers.h"
#include "support/progress.h"
#include "tensor/packed_bits.h"
#include "tensor/transforms.h"
#include "tensor/typed_data.h"

namespace onnxsmith {
namespace {

using onnx::AttributeProto;

template <typename... Pieces>
[[noreturn]] void RefuseAsText(const Pieces&... what) {
  Refuse(Code::kUnsupported, "ONNX text cannot hold ", what..., ". Write .json, which can.");
}

template <typename Number>
std::string ExactNumberSyntax(Number number, std::string_view owner) {
  if (std::isnan(number)) {
    const Number usual = std::copysign(std::numeric_limits<Number>::quiet_NaN(), number);
    // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): only the bits tell NaNs apart.
    if (std::memcmp(&usual, &number, sizeof number) != 0) RefuseAsText("the NaN with a payload in ", Quoted(owner));
    return std::signbit(number) ? "-nan" : "nan";
  }
  if (std::fpclassify(number) != FP_SUBNORMAL) return FloatText(number);
  // ONNX's parser takes a subnormal only if no digit is missing; any other is an underflow to it.
  std::array<char, 800> digits{};
  std::snprintf(digits.data(), digits.size(), "%.*e", sizeof number == 4 ? 112 : 767, static_cast<double>(number));
  const std::string_view text = digits.data();
  const size_t mark = text.find('e');
  return Text(text.substr(0, text.find_last_not_of('0', mark - 1) + 1), text.substr(mark));
}

template <typename Number>
Number NumberAt(const char* bytes) {
  Number number;
  std::memcpy(&number, bytes, sizeof number);
  return number;
}

// One entry of the typed field that holds this type: narrow floats are their bits, and packed types whole bytes.
std::string EntrySyntax(ElementType type, const char* bytes, std::string_view owner) {
  const int field = TypedFieldOf(type);
  if (field == onnx::TensorProto::kFloatDataFieldNumber) return ExactNumberSyntax(NumberAt<float>(bytes), owner);
  if (field == onnx::TensorProto::kDoubleDataFieldNumber) return ExactNumberSyntax(NumberAt<double>(bytes), owner);
  const size_t width = TypedEntryBytes(type);
  uint64_t bits = 0;
  std::memcpy(&bits, bytes, width);
  if (TraitsOf(type).kind != ElementClass::kSigned || TraitsOf(type).bits < 8) return std::to_string(bits);
  const size_t unused = 64 - 8 * width;
  return std::to_string(static_cast<int64_t>(bits << unused) >> unused);
}

ByteRange ByteForEachElement(const Tensor& tensor) {
  const int bits = TraitsOf(tensor.type()).bits;
  const auto unpack = [data = tensor.Data(), type = tensor.type(), bits](uint64_t first, size_t count) {
    std::string packed(static_cast<size_t>(PackedSize(type, count)), '\0');
    data.Read(PackedSize(type, first), packed);
    std::string loose(count, '\0');
    for (size_t index = 0; index < count; ++index) loose[index] = static_cast<char>(LoadPacked(packed, index, bits));
    return loose;
  };
  return DeriveTensor(kUint8, tensor.shape(), unpack).Data();
}

bool HasDenotation(const onnx::TypeProto& type) {
  if (!type.denotation().empty()) return true;
  if (type.has_sequence_type()) return HasDenotation(type.sequence_type().elem_type());
  if (type.has_optional_type()) return HasDenotation(type.optional_type().elem_type());
  if (type.has_map_type()) return HasDenotation(type.map_type().value_type());
  const auto& dims = (type.has_tensor_type() ? type.tensor_type().shape() : type.sparse_tensor_type().shape()).dim();
  return std::any_of(dims.begin(), dims.end(), [](const auto& dim) { return !dim.denotation().empty(); });
}

// As an attribute's value, a quoted name would be a string, and some words start a type or a number.
bool CanNameSubgraph(const std::string& name) {
  const std::string lower = Lowercase(name);
  const std::string letters = lower.substr(0, lower.find_first_of("0123456789_"));
  return NameSyntax(name) == name && letters != "nan" && letters != "inf" && letters != "infinity";
}

std::string OperatorSyntax(const onnx::NodeProto& node) {
  std::string text = node.domain().empty() ? node.op_type() : Text(node.domain(), '.', node.op_type());
  bool plain = IsIdentifier(node.op_type()) && (node.overload().empty() || IsIdentifier(node.overload()));
  for (size_t start = 0; start < text.size();) {
    const size_t dot = std::min(text.find('.', start), text.size());
    plain = plain && IsIdentifier(std::string_view(text).substr(start, dot - start));
    start = dot + 1;
  }
  if (!node.overload().empty()) text += ":" + node.overload();
  if (!plain) RefuseAsText("the operator ", Quoted(text), ", whose name is not made of identifiers");
  return text;
}

template <typename Message>
Message DescriptionOf(const Message& message) {
  Message description;
  if (!message.doc_string().empty()) description.set_doc_string(message.doc_string());
  *description.mutable_metadata_props() = message.metadata_props();
  return description;
}

class OnnxTextWriter {
 public:
  OnnxTextWriter(std::span<const Tensor> marked, TextSink& sink) : marked_(marked), out_(sink) {}

  void WriteModel(const onnx::ModelProto& model) {
    if (model.training_info_size() > 0) RefuseAsText("the model's training information");
    onnx::ModelProto further;
    *further.mutable_configuration() = model.configuration();
    Annotate(further, kModelProtoTable);
    out_ << "<\n  ";
    if (model.has_ir_version()) out_ << "ir_version: " << Text(model.ir_version()) << ",\n  ";
    WriteOpsets(model.opset_import());
    WriteHeadField("producer_name", model.producer_name());
    WriteHeadField("producer_version", model.producer_version());
    WriteHeadField("domain", model.domain());
    if (model.has_model_version()) out_ << ",\n  model_version: " << Text(model.model_version());
    WriteHeadField("doc_string", model.doc_string());
    if (model.metadata_props_size() > 0) {
      out_ << ",\n  metadata_props: ";
      WriteEntries(model.metadata_props());
    }
    out_ << "\n>\n";
    WriteGraph(model.graph(), false);
    for (const onnx::FunctionProto& function : model.functions()) WriteFunction(function);
    out_ << "\n";
  }

 private:
  static constexpr size_t kStep = 2;

  void NewLine() { out_.NewLine(indent_); }

  void Annotate(const google::protobuf::MessageLite& further, const MessageTable& table) {
    const std::string encoded = further.SerializeAsString();
    if (encoded.empty()) return;
    out_ << kAnnotationMark << " ";
    WriteProtobufJson(encoded, table, {}, 0, out_);
    NewLine();
  }

  template <typename Items, typename WriteItem>
  void WriteInLine(std::string_view open, const Items& items, std::string_view close, const WriteItem& write_item) {
    out_ << open;
    std::string_view separator;
    for (const auto& item : items) {
      out_ << std::exchange(separator, ", ");
      write_item(item);
    }
    out_ << close;
  }

  void WriteNames(std::string_view open, const google::protobuf::RepeatedPtrField<std::string>& names,
                  std::string_view close) {
    WriteInLine(open, names, close, [&](const std::string& name) { out_ << NameSyntax(name); });
  }

  // Items that each take a line. `opened` says whether one came before, and so whether `open` is written.
  void BeginLineItem(std::string_view open, bool& opened) {
    if (!opened) indent_ += kStep;
    out_ << (std::exchange(opened, true) ? "," : open);
    NewLine();
  }

  void EndLineItems(std::string_view close, bool opened) {
    if (!opened) return;
    indent_ -= kStep;
    NewLine();
    out_ << close;
  }

  void WriteHeadField(std::string_view name, const std::string& text) {
    if (!text.empty()) out_ << ",\n  " << name << ": " << StringSyntax(text);
  }

  void WriteOpsets(const google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>& opsets) {
    WriteInLine("opset_import: [", opsets, "]", [&](const onnx::OperatorSetIdProto& opset) {
      out_ << StringSyntax(opset.domain()) << " : " << Text(opset.version());
    });
  }

  void WriteEntries(const google::protobuf::RepeatedPtrField<onnx::StringStringEntryProto>& entries) {
    WriteInLine("[", entries, "]", [&](const onnx::StringStringEntryProto& entry) {
      out_ << StringSyntax(entry.key()) << ": " << StringSyntax(entry.value());
    });
  }

  void WriteValue(const onnx::ValueInfoProto& value) {
    const std::string type = TypeSyntax(value.type());
    onnx::ValueInfoProto further = DescriptionOf(value);
    if (value.has_type() && (type.empty() || HasDenotation(value.type()))) *further.mutable_type() = value.type();
    Annotate(further, kValueInfoProtoTable);
    out_ << type << (type.empty() ? "" : " ") << NameSyntax(value.name());
  }

  void WritePorts(const google::protobuf::RepeatedPtrField<onnx::ValueInfoProto>& ports) {
    if (ports.size() <= 3) return WriteInLine("(", ports, ")", [&](const auto& port) { WriteValue(port); });
    bool opened = false;
    for (const onnx::ValueInfoProto& port : ports) {
      BeginLineItem("(", opened);
      WriteValue(port);
    }
    EndLineItems(")", opened);
  }

  void WriteElements(const Tensor& tensor, const std::string& name) {
    constexpr uint64_t kEntriesOnALine = 16;
    if (tensor.type() == kString) {
      return WriteInLine("{", tensor.Strings(), "}", [&](const std::string& text) { out_ << StringSyntax(text); });
    }
    const ElementType type = tensor.type();
    const ByteRange data = HasLooseEntries(type) ? ByteForEachElement(tensor) : tensor.Data();
    const size_t width = TypedEntryBytes(type);
    uint64_t count = 0;
    out_ << "{";
    data.ForEachPiece([&](std::string_view piece) {
      for (size_t at = 0; at < piece.size(); at += width, ++count) {
        if (count > 0) out_ << (count % kEntriesOnALine == 0 ? "," : ", ");
        if (count > 0 && count % kEntriesOnALine == 0) out_.NewLine(indent_ + kStep);
        out_ << EntrySyntax(type, piece.data() + at, name);
      }
    });
    out_ << "}";
  }

  void WriteTensor(const onnx::TensorProto& proto, bool is_initializer) {
    if (proto.has_segment()) RefuseAsText("the segment of tensor ", Quoted(proto.name()));
    const std::string type =
        TypeSyntax(TensorType(ToElementType(proto.data_type()), {proto.dims().begin(), proto.dims().end()}));
    if (type.empty()) RefuseAsText("tensor ", Quoted(proto.name()), ", whose element type is unknown");
    // In an attribute ONNX's parser takes no quoted name.
    const bool shows_name = is_initializer || NameSyntax(proto.name()) == proto.name();
    onnx::TensorProto further = DescriptionOf(proto);
    if (!shows_name && !proto.name().empty()) further.set_name(proto.name());
    Annotate(further, kTensorProtoTable);
    const bool external = proto.data_location() == onnx::TensorProto::EXTERNAL;
    out_ << type << (shows_name ? " " + NameSyntax(proto.name()) : "") << (is_initializer || external ? " = " : " ");
    if (external) return WriteEntries(proto.external_data());
    std::string_view unknown_fields = proto.unknown_fields();
    const std::optional<size_t> mark = TakePayloadMark(unknown_fields, marked_.size());
    if (mark)
      ReportProgress("Writing weights", static_cast<double>(payloads_done_++), static_cast<double>(marked_.size()));
    WriteElements(mark ? marked_[*mark] : Tensor(proto), proto.name());
  }

  void WriteAttributeValue(const AttributeProto& attribute, AttributeProto::AttributeType type) {
    const auto write_float = [&](float number) { out_ << ExactNumberSyntax(number, attribute.name()); };
    const auto write_int = [&](int64_t number) { out_ << Text(number); };
    const auto write_string = [&](const std::string& text) { out_ << StringSyntax(text); };
    if (type == AttributeProto::FLOAT) return write_float(attribute.f());
    if (type == AttributeProto::INT) return write_int(attribute.i());
    if (type == AttributeProto::STRING) return write_string(attribute.s());
    if (type == AttributeProto::FLOATS) return WriteInLine("[", attribute.floats(), "]", write_float);
    if (type == AttributeProto::INTS) return WriteInLine("[", attribute.ints(), "]", write_int);
    if (type == AttributeProto::STRINGS) return WriteInLine("[", attribute.strings(), "]", write_string);
    if (attribute.has_t()) return WriteTensor(attribute.t(), false);
    if (attribute.has_g()) return WriteGraph(attribute.g(), true);
    if (TypeSyntax(attribute.tp()).empty() || HasDenotation(attribute.tp())) {
      RefuseAsText("attribute ", Quoted(attribute.name()), " of type ",
                   Lowercase(AttributeProto::AttributeType_Name(type)));
    }
    out_ << TypeSyntax(attribute.tp());
  }

  void WriteAttribute(const AttributeProto& attribute) {
    if (!IsIdentifier(attribute.name()))
      RefuseAsText("attribute ", Quoted(attribute.name()), ", whose name is no identifier");
    AttributeProto further;
    if (!attribute.doc_string().empty()) further.set_doc_string(attribute.doc_string());
    Annotate(further, kAttributeProtoTable);
    const std::optional<AttributeProto::AttributeType> type = ConsistentTypeOf(attribute);
    if (!type) RefuseAsText("attribute ", Quoted(attribute.name()), ", whose type contradicts its value");
    out_ << attribute.name();
    if (*type != AttributeProto::UNDEFINED) out_ << ": " << Lowercase(AttributeProto::AttributeType_Name(*type));
    out_ << " = ";
    if (attribute.ref_attr_name().empty()) return WriteAttributeValue(attribute, *type);
    out_ << "@" << NameSyntax(attribute.ref_attr_name());
  }

  void WriteNode(const onnx::NodeProto& node) {
    onnx::NodeProto further = DescriptionOf(node);
    *further.mutable_device_configurations() = node.device_configurations();
    Annotate(further, kNodeProtoTable);
    if (!node.name().empty()) out_ << "[" << NameSyntax(node.name()) << "] ";
    WriteNames("", node.output(), " = ");
    out_ << OperatorSyntax(node);
    const auto& attributes = node.attribute();
    const bool has_graph =
        std::any_of(attributes.begin(), attributes.end(), [](const auto& item) { return item.has_g(); });
    if (!has_graph && !attributes.empty())
      WriteInLine(" <", attributes, ">", [&](const auto& item) { WriteAttribute(item); });
    WriteNames(" (", node.input(), ")");
    if (!has_graph) return;
    bool opened = false;
    for (const AttributeProto& attribute : attributes) {
      BeginLineItem(" <", opened);
      WriteAttribute(attribute);
    }
    EndLineItems(">", opened);
  }

  // What a graph and a function have after their outputs. A function has no initializers.
  template <typename Scope>
  void WriteBody(const Scope& scope, const google::protobuf::RepeatedPtrField<onnx::TensorProto>& initializers) {
    bool opened = false;
    for (const onnx::TensorProto& initializer : initializers) {
      BeginLineItem(" <", opened);
      WriteTensor(initializer, true);
    }
    for (const onnx::ValueInfoProto& value : scope.value_info()) {
      BeginLineItem(" <", opened);
      WriteValue(value);
    }
    EndLineItems(">", opened);
    out_ << " {";
    indent_ += kStep;
    for (const onnx::NodeProto& node : scope.node()) {
      NewLine();
      WriteNode(node);
    }
    EndLineItems("}", true);
  }

  void WriteGraph(const onnx::GraphProto& graph, bool is_subgraph) {
    if (graph.sparse_initializer_size() > 0) {
      RefuseAsText("the sparse initializer ", Quoted(graph.sparse_initializer(0).values().name()));
    }
    const bool shows_name = !is_subgraph || CanNameSubgraph(graph.name());
    onnx::GraphProto further = DescriptionOf(graph);
    *further.mutable_quantization_annotation() = graph.quantization_annotation();
    if (!shows_name) further.set_name(graph.name());
    Annotate(further, kGraphProtoTable);
    out_ << (shows_name ? NameSyntax(graph.name()) : "subgraph") << " ";
    WritePorts(graph.input());
    out_ << " => ";
    WritePorts(graph.output());
    WriteBody(graph, graph.initializer());
  }

  void WriteFunction(const onnx::FunctionProto& function) {
    out_ << "\n\n";
    onnx::FunctionProto further;
    *further.mutable_metadata_props() = function.metadata_props();
    Annotate(further, kFunctionProtoTable);
    out_ << "<\n  domain: " << StringSyntax(function.domain()) << ",\n  ";
    WriteOpsets(function.opset_import());
    WriteHeadField("overload", function.overload());
    WriteHeadField("doc_string", function.doc_string());
    out_ << "\n>\n" << NameSyntax(function.name());
    bool opened = false;
    for (const std::string& name : function.attribute()) {
      BeginLineItem(" <", opened);
      out_ << NameSyntax(name);
    }
    for (const AttributeProto& attribute : function.attribute_proto()) {
      BeginLineItem(" <", opened);
      WriteAttribute(attribute);
    }
    EndLineItems(">", opened);
    WriteNames(" (", function.input(), ") =>");
    WriteNames(" (", function.output(), ")");
    WriteBody(function, {});
  }

  std::span<const Tensor> marked_;
  TextSink& out_;
  size_t indent_ = 0;
  size_t payloads_done_ = 0;
};

}  // namespace

void WriteOnnxText(const Skeleton& skeleton, TextSink& sink) {
  // Given no payloads, the walk reads no weights and counts their marks among the unknown fields.
  MessageVisitor nothing;
  if (WalkMessage(skeleton.proto.SerializeAsString(), kModelProtoTable, {}, nothing) > skeleton.marked.size()) {
    Refuse(Code::kUnsupported, "ONNX text cannot hold this model: it has fields that ONNX 1.24 does not define.");
  }
  OnnxTextWriter(skeleton.marked, sink).WriteModel(skeleton.proto);
}

}  // namespace onnxsmith
