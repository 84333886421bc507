// Queries for the operators that a new node may use, and for their schemas.
#include <algorithm>

#include "edits/common/node_rules.h"
#include "edits/common/parameters.h"
#include "edits/nodes/attribute_parser.h"
#include "edits/nodes/node_json.h"

namespace onnxsmith {
namespace {

Json OperatorEntry(std::string_view op_type, std::string_view domain, int64_t since_version) {
  return Json::object({{"opType", op_type}, {"domain", domain}, {"sinceVersion", since_version}});
}

void RunListOperators(Call& call) {
  const Graph& graph = call.ScopeOrMain();
  const auto is_wanted = [&call](std::string_view domain) {
    if (!call.Has("domain")) return true;
    return IsDefaultDomain(domain) ? IsDefaultDomain(call.String("domain")) : domain == call.String("domain");
  };
  const auto& imports =
      graph.Root().is_function() ? graph.Root().function_header().opset_import() : call.model().header().opset_import();
  Json& operators = call.result()["operators"] = Json::array();
  for (const onnx::OperatorSetIdProto& opset : imports) {
    if (!is_wanted(opset.domain())) continue;
    for (const onnx::OpSchema* schema : SchemasAt(opset.domain(), opset.version())) {
      if (!schema->deprecated())
        operators.push_back(OperatorEntry(schema->Name(), schema->domain(), schema->SinceVersion()));
    }
  }
  for (const Graph* function : call.model().functions()) {
    const std::string& domain = function->function_header().domain();
    if (is_wanted(domain)) operators.push_back(OperatorEntry(function->name(), domain, 1));
  }
}

Json FormalEntry(std::string_view name, std::string_view option, const std::vector<std::string>& types) {
  return Json::object({{"name", name}, {"option", option}, {"types", types}});
}

Json FormalsToJson(const std::vector<onnx::OpSchema::FormalParameter>& formals) {
  Json entries = Json::array();
  for (const onnx::OpSchema::FormalParameter& formal : formals) {
    std::vector<std::string> types;
    for (const onnx::DataType type : formal.GetTypes()) types.push_back(*type);
    std::sort(types.begin(), types.end());
    const bool optional = formal.GetOption() == onnx::OpSchema::Optional;
    const bool variadic = formal.GetOption() == onnx::OpSchema::Variadic;
    entries.push_back(FormalEntry(formal.GetName(), optional ? "optional" : variadic ? "variadic" : "single", types));
  }
  return entries;
}

Json AttributeEntry(std::string_view name, AttributeType type, bool required, const onnx::AttributeProto& fallback) {
  Json entry = Json::object({{"name", name}, {"type", AttributeTypeName(type)}, {"required", required}});
  if (fallback.type() != onnx::AttributeProto::UNDEFINED && !fallback.has_t() && !fallback.has_g()) {
    entry["default"] = AttributeToJson({fallback, {}, {}, {}});
  }
  return entry;
}

Json SchemaToJson(const onnx::OpSchema& schema) {
  Json json = OperatorEntry(schema.Name(), schema.domain(), schema.SinceVersion());
  json["inputs"] = FormalsToJson(schema.inputs());
  json["outputs"] = FormalsToJson(schema.outputs());
  std::vector<std::string> names;
  for (const auto& entry : schema.attributes()) names.push_back(entry.first);
  std::sort(names.begin(), names.end());
  json["attributes"] = Json::array();
  for (const std::string& name : names) {
    const onnx::OpSchema::Attribute& attribute = schema.attributes().at(name);
    json["attributes"].push_back(AttributeEntry(name, attribute.type, attribute.required, attribute.default_value));
  }
  return json;
}

Json FunctionToJson(const Graph& function) {
  const onnx::FunctionProto& header = function.function_header();
  Json json = OperatorEntry(function.name(), header.domain(), 1);
  for (const char* key : {"inputs", "outputs", "attributes"}) json[key] = Json::array();
  for (const Port& port : function.inputs()) json["inputs"].push_back(FormalEntry(port.value->name(), "single", {}));
  for (const Port& port : function.outputs()) json["outputs"].push_back(FormalEntry(port.value->name(), "single", {}));
  for (const std::string& name : header.attribute()) {
    json["attributes"].push_back(AttributeEntry(name, onnx::AttributeProto::UNDEFINED, false, {}));
  }
  for (const onnx::AttributeProto& fallback : header.attribute_proto()) {
    json["attributes"].push_back(AttributeEntry(fallback.name(), fallback.type(), false, fallback));
  }
  return json;
}

void RunGetOperator(Call& call) {
  const std::string op_type = call.String("opType");
  const std::string domain = call.Has("domain") ? call.String("domain") : "";
  for (const Graph* function : call.model().functions()) {
    if (function->name() != op_type || function->function_header().domain() != domain) continue;
    call.result() = FunctionToJson(*function);
    return;
  }
  const onnx::OpSchema* schema = RequireSchema(call.ScopeOrMain(), op_type, domain);
  if (schema == nullptr) Refuse(Code::kNotFound, "ONNX has no schemas for the custom domain ", Quoted(domain), ".");
  call.result() = SchemaToJson(*schema);
}

Parameter OpsetScopeParameter() { return Optional("scope", Kind::kScope, "The function whose opsets apply."); }

const Registration kListOperators({
    .name = "listOperators",
    .kind = OperationKind::kQuery,
    .group = "Inspecting",
    .help = "Lists the operators of the model's opsets, and its functions.",
    .parameters = {Optional("domain", Kind::kString, "Only those of this domain."), OpsetScopeParameter()},
    .run = RunListOperators,
    .result = "OperatorList",
});

const Registration kGetOperator({
    .name = "getOperator",
    .kind = OperationKind::kQuery,
    .group = "Inspecting",
    .help = "Describes an operator at the model's opset: its inputs, outputs and attributes.",
    .parameters =
        {
            Positional(Required("opType", Kind::kString, "The operator or function.")),
            Optional("domain", Kind::kString, "Its domain, if it is not ONNX's own."),
            OpsetScopeParameter(),
        },
    .run = RunGetOperator,
    .result = "OperatorSchema",
});

}  // namespace
}  // namespace onnxsmith
