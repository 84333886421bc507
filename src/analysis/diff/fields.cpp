// Interfaces and metadata are lists of named facts, so one comparison serves both.
#include <algorithm>
#include <map>
#include <set>

#include "analysis/diff/differences.h"
#include "graph/types.h"

namespace onnxsmith {
namespace {

using Facts = std::vector<std::pair<std::string, std::string>>;

std::vector<FieldChange> CompareFacts(const Facts& before, const Facts& after) {
  std::multimap<std::string, std::string> unmatched(after.begin(), after.end());
  const auto take = [&](const std::string& field) -> std::optional<std::string> {
    const auto found = unmatched.lower_bound(field);
    if (found == unmatched.end() || found->first != field) return std::nullopt;
    return unmatched.extract(found).mapped();
  };
  std::vector<FieldChange> changes;
  for (const auto& [field, value] : before) {
    std::optional<std::string> other = take(field);
    if (other != value) changes.push_back({field, value, std::move(other)});
  }
  for (const auto& fact : after) {
    if (std::optional<std::string> added = take(fact.first))
      changes.push_back({fact.first, std::nullopt, std::move(added)});
  }
  return changes;
}

std::string PortFact(const Port& port, std::string_view role) {
  const bool has_default = role == "input" && port.value->is_initializer();
  std::string text = Text(TypeText(port.info->type()), has_default ? " with a default" : "");
  if (!port.info->doc_string().empty()) text += Text(", described as ", Quoted(port.info->doc_string()));
  return text;
}

// For each renamed port of the second model, its name in the first.
using OldNames = std::map<const Value*, std::string>;

const std::string& OldName(const Port& port, const OldNames& old_names) {
  const auto found = old_names.find(port.value);
  return found != old_names.end() ? found->second : port.value->name();
}

OldNames RenamedPorts(const std::vector<Port>& before, const std::vector<Port>& after, std::string_view role,
                      const Matching& matching) {
  std::map<std::string, const Port*> ports_before;
  std::set<std::string> names_after;
  for (const Port& port : before) ports_before.emplace(port.value->name(), &port);
  for (const Port& port : after) names_after.insert(port.value->name());
  OldNames old_names;
  for (const Port& port : after) {
    const Value* twin = matching.Twin(port.value);
    if (twin == nullptr || ports_before.contains(port.value->name()) || names_after.contains(twin->name())) continue;
    const auto old = ports_before.find(twin->name());
    if (old != ports_before.end() && PortFact(*old->second, role) == PortFact(port, role))
      old_names[port.value] = twin->name();
  }
  return old_names;
}

Facts PortFacts(const std::vector<Port>& ports, std::string_view role, const OldNames& old_names) {
  Facts facts;
  for (const Port& port : ports)
    facts.emplace_back(Text(role, " '", OldName(port, old_names), "'"), PortFact(port, role));
  return facts;
}

// Some hosts feed by position, skipping weights.
std::vector<std::string> NamesInOrder(const std::vector<Port>& ports, const OldNames& old_names) {
  std::vector<std::string> names;
  for (const Port& port : ports) {
    if (!port.value->is_initializer()) names.push_back(OldName(port, old_names));
  }
  return names;
}

std::vector<std::string> CommonNames(std::vector<std::string> names, const std::vector<std::string>& others) {
  std::map<std::string, int> counts;
  for (const std::string& name : others) ++counts[name];
  std::erase_if(names, [&](const std::string& name) { return counts[name]-- <= 0; });
  return names;
}

void ComparePorts(const std::vector<Port>& before, const std::vector<Port>& after, std::string_view role,
                  const Matching& matching, std::vector<FieldChange>& changes) {
  const OldNames old_names = RenamedPorts(before, after, role, matching);
  for (const Port& port : after) {
    if (old_names.contains(port.value))
      changes.push_back({std::string(role), OldName(port, old_names), port.value->name(), true});
  }
  for (FieldChange& change : CompareFacts(PortFacts(before, role, {}), PortFacts(after, role, old_names)))
    changes.push_back(std::move(change));
  // Ports that only one side has are reported already.
  const std::vector<std::string> left = CommonNames(NamesInOrder(before, {}), NamesInOrder(after, old_names));
  const std::vector<std::string> right = CommonNames(NamesInOrder(after, old_names), left);
  if (left != right) changes.push_back({Text("order of ", role, "s"), Join(left), Join(right)});
}

std::string OpsetField(const onnx::OperatorSetIdProto& opset) {
  return IsDefaultDomain(opset.domain()) ? "opset" : Text("opset of '", opset.domain(), "'");
}

// For what has no text of its own.
std::string Digest(std::string_view bytes) {
  uint32_t hash = 2166136261U;
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 16777619U;
  return Text(Counted(bytes.size(), "byte"), " with checksum ", hash);
}

void AddFunctionFacts(const Graph& function, Facts& facts) {
  const onnx::FunctionProto& header = function.function_header();
  const std::string field = Text("function '", header.domain(), ":", header.name(),
                                 header.overload().empty() ? "" : ":", header.overload(), "'");
  std::vector<std::string> remarks{Counted(function.inputs().size(), "input"),
                                   Counted(function.outputs().size(), "output")};
  for (const onnx::OperatorSetIdProto& opset : header.opset_import()) {
    remarks.push_back(Text(OpsetField(opset), " ", opset.version()));
  }
  for (const std::string& attribute : header.attribute()) remarks.push_back(Text("attribute '", attribute, "'"));
  for (const onnx::AttributeProto& attribute : header.attribute_proto()) {
    remarks.push_back(
        Text("attribute '", attribute.name(), "' with a default of ", Digest(attribute.SerializeAsString())));
  }
  facts.emplace_back(field, Join(remarks));
}

Facts MetadataFacts(const Model& model) {
  Facts facts;
  const auto add = [&](std::string field, std::string value) {
    if (!value.empty()) facts.emplace_back(std::move(field), std::move(value));
  };
  const onnx::ModelProto& header = model.header();
  const onnx::GraphProto& graph = model.graph().header();
  add("IR version", Text(header.ir_version()));
  for (const onnx::OperatorSetIdProto& opset : header.opset_import()) add(OpsetField(opset), Text(opset.version()));
  add("producer", header.producer_name());
  add("producer version", header.producer_version());
  add("domain", header.domain());
  add("model version", header.model_version() == 0 ? "" : Text(header.model_version()));
  add("description", header.doc_string());
  add("graph name", graph.name());
  add("graph description", graph.doc_string());
  for (const auto& entry : header.metadata_props())
    facts.emplace_back(Text("metadata '", entry.key(), "'"), entry.value());
  for (const auto& entry : graph.metadata_props()) {
    facts.emplace_back(Text("graph metadata '", entry.key(), "'"), entry.value());
  }
  for (const onnx::TensorAnnotation& annotation : graph.quantization_annotation()) {
    std::vector<std::string> parameters;
    for (const auto& entry : annotation.quant_parameter_tensor_names())
      parameters.push_back(entry.key() + "=" + entry.value());
    facts.emplace_back(Text("quantization annotation of '", annotation.tensor_name(), "'"), Join(parameters));
  }
  for (const auto& training : header.training_info()) add("training information", Digest(training.SerializeAsString()));
  for (const auto& devices : header.configuration()) add("device configuration", Digest(devices.SerializeAsString()));
  if (!header.unknown_fields().empty()) add("unknown fields", Digest(header.unknown_fields()));
  for (const Graph* function : model.functions()) AddFunctionFacts(*function, facts);
  return facts;
}

}  // namespace

std::vector<FieldChange> CompareInterfaces(const Graph& before, const Graph& after, const Matching& matching) {
  std::vector<FieldChange> changes;
  ComparePorts(before.inputs(), after.inputs(), "input", matching, changes);
  ComparePorts(before.outputs(), after.outputs(), "output", matching, changes);
  return changes;
}

std::vector<FieldChange> CompareMetadata(const Model& before, const Model& after) {
  return CompareFacts(MetadataFacts(before), MetadataFacts(after));
}

}  // namespace onnxsmith
