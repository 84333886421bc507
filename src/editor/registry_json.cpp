#include "editor/registry_json.h"

#include <array>

#include "operation/operation.h"

namespace onnxsmith {
namespace {

Json DescribeParameter(const Parameter& parameter) {
  Json json = Json::object();
  json["name"] = parameter.name;
  json["kind"] = KindName(parameter.kind);
  json["help"] = parameter.help;
  json["required"] = parameter.required;
  if (!parameter.fallback.empty()) json["default"] = ParseJson(parameter.fallback, Code::kInternal, parameter.name);
  if (!parameter.choices.empty()) json["choices"] = parameter.choices;
  if (parameter.positional) json["positional"] = true;
  if (!parameter.type.empty()) json["type"] = parameter.type;
  if (!parameter.alias.empty()) json["alias"] = parameter.alias;
  return json;
}

}  // namespace

Json DescribeOperations() {
  constexpr auto kKinds = std::to_array<std::string_view>({"edit", "query", "producer", "utility"});
  Json operations = Json::array();
  for (const Operation* operation : AllOperations()) {
    Json json = Json::object();
    json["name"] = operation->name;
    json["kind"] = kKinds.at(static_cast<size_t>(operation->kind));
    json["group"] = operation->group;
    json["help"] = operation->help;
    json["details"] = operation->details;
    json["result"] = operation->result;
    json["internal"] = operation->internal;
    json["parameters"] = Json::array();
    for (const Parameter& parameter : operation->parameters) json["parameters"].push_back(DescribeParameter(parameter));
    operations.push_back(std::move(json));
  }
  return operations;
}

}  // namespace onnxsmith
