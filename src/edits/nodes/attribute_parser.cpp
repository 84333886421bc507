#include "edits/nodes/attribute_parser.h"

#include <onnx/defs/parser.h>

#include <algorithm>
#include <cmath>

#include "analysis/basics.h"
#include "edits/common/given_tensor.h"
#include "edits/common/node_rules.h"
#include "edits/common/parameters.h"
#include "graph/proto_import.h"
#include "support/limits.h"
#include "tensor/value_text.h"

namespace onnxsmith {
namespace {

using Proto = onnx::AttributeProto;

struct AttributeKind {
  std::string_view one_name;
  std::string_view list_name;
  AttributeType one;
  AttributeType list;
};

constexpr AttributeKind kAttributeKinds[] = {
    {"float", "floats", Proto::FLOAT, Proto::FLOATS},
    {"int", "ints", Proto::INT, Proto::INTS},
    {"string", "strings", Proto::STRING, Proto::STRINGS},
    {"tensor", "tensors", Proto::TENSOR, Proto::TENSORS},
    {"graph", "graphs", Proto::GRAPH, Proto::GRAPHS},
    {"sparse_tensor", "sparse_tensors", Proto::SPARSE_TENSOR, Proto::SPARSE_TENSORS},
    {"type_proto", "type_protos", Proto::TYPE_PROTO, Proto::TYPE_PROTOS},
};

AttributeType AttributeTypeNamed(std::string_view text) {
  const std::string name = Lowercase(Trim(text));
  for (const AttributeKind& kind : kAttributeKinds) {
    if (name == kind.one_name) return kind.one;
    if (name == kind.list_name) return kind.list;
  }
  const std::vector<std::string_view> names = AttributeTypeNames();
  Refuse(Code::kBadArgument, Quoted(text), " is no attribute type. The types are ",
         Join(std::vector<std::string>(names.begin(), names.end())), ".");
}

[[noreturn]] void RefuseAttributeName(const Node& node, const std::string& name, std::vector<std::string> known) {
  std::sort(known.begin(), known.end());
  Refuse(Code::kBadArgument, node.op_type(), " has no such attribute at opset ", node.graph().Opset(node.domain()), ".",
         Suggestion(name, known), known.empty() ? " It has none." : Text(" It has ", QuotedList(known, 20), "."));
}

AttributeType TypeInFunction(const Node& call, Graph& function, const std::string& name) {
  const onnx::FunctionProto& header = function.function_header();
  std::vector<std::string> known(header.attribute().begin(), header.attribute().end());
  for (const Proto& with_default : header.attribute_proto()) {
    if (with_default.name() == name) return with_default.type();
    known.push_back(with_default.name());
  }
  if (std::find(known.begin(), known.end(), name) == known.end()) RefuseAttributeName(call, name, known);
  for (const Graph* graph : GraphsWithin(function)) {
    for (const Node* node : graph->Nodes()) {
      for (const Attribute& attribute : node->attributes()) {
        if (attribute.proto.ref_attr_name() == name) return attribute.proto.type();
      }
    }
  }
  return Proto::UNDEFINED;
}

// UNDEFINED if the operator leaves the type open.
AttributeType PrescribedType(const Node& node, const std::string& name) {
  if (Graph* function = node.model().FunctionCalledBy(node)) return TypeInFunction(node, *function, name);
  const onnx::OpSchema* schema = KnownSchemaOf(node);
  // ONNX's checker passes names that start with two underscores, which runtimes use for their own notes.
  if (schema == nullptr || name.starts_with("__")) return Proto::UNDEFINED;
  std::vector<std::string> known;
  for (const auto& [known_name, attribute] : schema->attributes()) {
    if (known_name == name) return attribute.type;
    known.push_back(known_name);
  }
  RefuseAttributeName(node, name, known);
}

AttributeType SuggestedType(const Json& value) {
  if (value.is_object()) return value.contains("indices") ? Proto::SPARSE_TENSOR : Proto::TENSOR;
  if (value.is_string()) {
    const std::string_view text = Trim(value.get_ref<const std::string&>());
    if (text.starts_with('[') || text.starts_with('(')) return SuggestedType(ParseValueText(text));
  }
  if (!value.is_array()) {
    const bool has_point =
        value.is_number_float() || (value.is_string() && DumpJson(value).find('.') != std::string::npos);
    if (value.is_boolean() || (AsInteger(value) && !has_point)) return Proto::INT;
    return AsNumber(value) ? Proto::FLOAT : Proto::STRING;
  }
  if (value.empty()) Refuse(Code::kBadArgument, "An empty list needs its 'type'.");
  AttributeType widest = Proto::INTS;
  for (const Json& item : value) {
    if (item.is_array()) return Proto::TENSOR;
    if (item.is_object()) return item.contains("indices") ? Proto::SPARSE_TENSORS : Proto::TENSORS;
    const AttributeType type = SuggestedType(item);
    if (type != Proto::INT && widest != Proto::STRINGS) widest = type == Proto::FLOAT ? Proto::FLOATS : Proto::STRINGS;
  }
  return widest;
}

Tensor FlatValues(const Json& value, ElementType type, bool single) {
  Tensor tensor = TensorFromValues(value, type);
  if (tensor.rank() > 1 || (single && tensor.element_count() != 1)) {
    Refuse(Code::kBadValue, single ? "It takes one number" : "It takes a flat list", ", not values of shape ",
           ListText(tensor.shape()), ".");
  }
  return tensor;
}

bool NamesAType(const std::string& name) {
  return name == "to" || name.ends_with("type") || name.ends_with("precision");
}

int64_t IntegerOrElementType(const std::string& name, const Json& value) {
  if (NamesAType(name) && value.is_string() && !AsNumber(value)) return ParseElementType(value.get<std::string>());
  return FlatValues(value, kInt64, true).Ints()[0];
}

std::string AttributeText(const Json& value) { return Normalize(Kind::kString, value).get<std::string>(); }

std::vector<std::string> AttributeTexts(const Json& value) {
  const bool is_bare_list = value.is_string() && !Trim(AttributeText(value)).starts_with('[');
  return is_bare_list ? SplitAt(AttributeText(value), ',')
                      : Normalize(Kind::kStrings, value).get<std::vector<std::string>>();
}

template <typename Message>
Message ParseOnnxText(const Json& value, std::string_view what) {
  if (!value.is_string()) Refuse(Code::kBadValue, "Give ", what, " in ONNX's text syntax.");
  const auto& text = value.get_ref<const std::string&>();
  // ONNX's parser recurses without a limit.
  int depth = 0;
  for (const char character : text) {
    if (character == '{' || character == '(' || character == '<') ++depth;
    if ((character == '}' || character == ')' || character == '>') && depth > 0) --depth;
    if (depth > limits::kSubgraphDepth) Refuse(Code::kLimit, "The text nests over ", limits::kSubgraphDepth, " deep.");
  }
  Message message;
  onnx::OnnxParser parser(text.c_str());
  std::string problem;
  try {
    const onnx::Common::Status status = parser.Parse(message);
    problem = !status.IsOK() ? status.ErrorMessage() : parser.EndOfInput() ? "" : "there is more text after its end";
  } catch (const std::exception& error) {
    problem = error.what();
  }
  if (problem.empty()) return message;
  std::replace(problem.begin(), problem.end(), '\n', ' ');
  Refuse(Code::kBadValue, "That is not ", what, " in ONNX's text syntax: ", Printable(problem));
}

SparseTensor ParseSparseTensor(Json given) {
  if (!given.is_object() || !given.contains("indices") || !given.contains("shape")) {
    Refuse(Code::kBadValue, "A sparse tensor is {dtype, shape, indices, values}, with flat indices.");
  }
  const Shape shape = FlatValues(given["shape"], kInt64, false).Ints();
  const std::vector<int64_t> indices = FlatValues(given["indices"], kInt64, false).Ints();
  for (size_t at = 0; at < indices.size(); ++at) {
    if (static_cast<uint64_t>(indices[at]) >= ElementCount(shape) || (at > 0 && indices[at] <= indices[at - 1])) {
      Refuse(Code::kBadValue, "The indices must rise, and lie within the shape ", ListText(shape), ".");
    }
  }
  given.erase("indices");
  given["shape"] = Json::array({indices.size()});
  SparseTensor sparse{{}, TensorFromJson(given), Tensor::Int64List(indices)};
  sparse.header.mutable_dims()->Add(shape.begin(), shape.end());
  sparse.header.mutable_values();
  sparse.header.mutable_indices();
  return sparse;
}

// A new subgraph may not reuse the names around it, and must define whatever else it reads.
void FitIntoScope(Graph& body) {
  for (Graph* graph : GraphsWithin(body)) {
    for (Value* value : graph->Values()) {
      if (graph->parent()->Resolve(value->name()) != nullptr)
        value->Rename(graph->model().FreshValueName(value->name()));
    }
    for (const Node* node : graph->Nodes()) {
      for (const Value* input : node->inputs()) {
        if (input != nullptr && !input->is_defined())
          Refuse(Code::kNotFound, "Nothing defines ", Quoted(input->name()), ".");
      }
      CheckAgainstSchema(*node);
    }
  }
}

Attribute WithGraphs(Node& node, Proto proto, const Json& items) {
  for (const Json& item : items) {
    *(proto.type() == Proto::GRAPH ? proto.mutable_g() : proto.add_graphs()) =
        ParseOnnxText<onnx::GraphProto>(item, "a graph");
  }
  return ImportAttribute(node, std::move(proto), ReadHeldTensor);
}

Attribute OfType(Node& node, Proto proto, const Json& value) {
  Attribute attribute{std::move(proto), {}, {}, {}};
  Proto& out = attribute.proto;
  const AttributeType type = out.type();
  const bool single = std::any_of(std::begin(kAttributeKinds), std::end(kAttributeKinds),
                                  [type](const AttributeKind& kind) { return kind.one == type; });
  const auto items = [&] { return value.is_array() && !single ? value : Json::array({value}); };
  switch (type) {
    case Proto::INT:
      out.set_i(IntegerOrElementType(out.name(), value));
      if (NamesAType(out.name()) && SchemaOf(node) != nullptr)
        AdmitElementType(node.model(), KnownElementType(out.i()));
      break;
    case Proto::INTS:
      for (const int64_t number : FlatValues(value, kInt64, false).Ints()) out.add_ints(number);
      break;
    case Proto::FLOAT:
      out.set_f(static_cast<float>(FlatValues(value, kFloat32, true).Doubles()[0]));
      break;
    case Proto::FLOATS:
      for (const double number : FlatValues(value, kFloat32, false).Doubles())
        out.add_floats(static_cast<float>(number));
      break;
    case Proto::STRING:
      out.set_s(AttributeText(value));
      break;
    case Proto::STRINGS:
      for (const std::string& text : AttributeTexts(value)) out.add_strings(text);
      break;
    case Proto::TENSOR:
    case Proto::TENSORS:
      for (const Json& item : items()) {
        // Bare values keep the type of the tensor that they replace.
        const Attribute* old = node.attribute(out.name());
        const ElementType element = old != nullptr && !old->tensors.empty() ? old->tensors[0].type() : kUndefined;
        const Tensor tensor = TensorFromJson(item, element);
        AdmitElementType(node.model(), tensor.type());
        attribute.tensors.push_back(node.Is("ConstantOfShape") && tensor.rank() == 0 ? tensor.WithShape({1}) : tensor);
        single ? out.mutable_t() : out.add_tensors();
      }
      break;
    case Proto::SPARSE_TENSOR:
    case Proto::SPARSE_TENSORS:
      for (const Json& item : items()) {
        attribute.sparse_tensors.push_back(ParseSparseTensor(item));
        single ? out.mutable_sparse_tensor() : out.add_sparse_tensors();
      }
      break;
    case Proto::TYPE_PROTO:
    case Proto::TYPE_PROTOS:
      for (const Json& item : items()) {
        *(single ? out.mutable_tp() : out.add_type_protos()) = ParseOnnxText<onnx::TypeProto>(item, "a type");
      }
      break;
    default:
      attribute = WithGraphs(node, out, items());
      for (Graph* body : attribute.graphs) FitIntoScope(*body);
  }
  return attribute;
}

Attribute ReferenceAttribute(const Node& node, Proto proto, const std::string& target) {
  Graph& function = node.graph().Root();
  if (!function.is_function()) Refuse(Code::kBadArgument, "Only a node in a function can refer to an attribute.");
  const onnx::FunctionProto& header = function.function_header();
  const auto& defaults = header.attribute_proto();
  if (std::find(header.attribute().begin(), header.attribute().end(), target) == header.attribute().end() &&
      std::none_of(defaults.begin(), defaults.end(), [&](const Proto& known) { return known.name() == target; })) {
    Refuse(Code::kNotFound, "There is no attribute ", Quoted(target), " in ", Describe(function), ".");
  }
  if (proto.type() == Proto::UNDEFINED) Refuse(Code::kBadArgument, "This reference needs its 'type'.");
  proto.set_ref_attr_name(target);
  return {std::move(proto), {}, {}, {}};
}

Attribute ParseTypedAttribute(Node& node, const std::string& name, const Json& given, std::string_view type_name) {
  if (name.empty()) Refuse(Code::kBadArgument, "An attribute needs a name.");
  const bool is_object_text = given.is_string() && Trim(given.get_ref<const std::string&>()).starts_with('{');
  const AttributeType prescribed = PrescribedType(node, name);
  const Attribute* old = node.attribute(name);
  AttributeType type = !type_name.empty()                                 ? AttributeTypeNamed(type_name)
                       : prescribed == Proto::UNDEFINED && old != nullptr ? old->proto.type()
                                                                          : prescribed;
  const Json whole = is_object_text && type != Proto::STRING ? Normalize(Kind::kJson, given) : given;
  if (whole.is_object() && whole.contains("type")) type = AttributeTypeNamed(AttributeText(whole["type"]));
  if (prescribed != Proto::UNDEFINED && type != prescribed) {
    Refuse(Code::kTypeMismatch, "Its type is ", AttributeTypeName(prescribed), ", not ", AttributeTypeName(type), ".");
  }
  Proto proto;
  proto.set_name(name);
  proto.set_type(type);
  if (old != nullptr && old->proto.has_doc_string()) proto.set_doc_string(old->proto.doc_string());
  if (old != nullptr) *proto.mutable_unknown_fields() = old->proto.unknown_fields();
  if (whole.is_object() && whole.contains("ref")) return ReferenceAttribute(node, proto, AttributeText(whole["ref"]));
  const Json& value = whole.is_object() && whole.contains("value") ? whole["value"] : whole;
  if (type == Proto::UNDEFINED) proto.set_type(SuggestedType(value));
  return OfType(node, std::move(proto), value);
}

}  // namespace

std::string AttributeTypeName(AttributeType type) { return Lowercase(Proto::AttributeType_Name(type)); }

std::vector<std::string_view> AttributeTypeNames() {
  std::vector<std::string_view> names;
  for (const AttributeKind& kind : kAttributeKinds) names.insert(names.end(), {kind.one_name, kind.list_name});
  return names;
}

Attribute ParseAttribute(Node& node, const std::string& name, const Json& value, std::string_view type_name) {
  Attribute attribute;
  try {
    attribute = ParseTypedAttribute(node, name, value, type_name);
  } catch (const Error& error) {
    Refuse(error.code(), "Cannot set the attribute ", Quoted(name), " of ", Describe(node), ". ", error.what());
  }
  if (const std::string conflict = ChoiceConflict(node, name, attribute); !conflict.empty())
    Refuse(Code::kBadValue, conflict);
  return attribute;
}

}  // namespace onnxsmith
