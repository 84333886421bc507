// Interfaces and metadata are lists of named facts, so one comparison serves both.
#include <algorithm>
#include <map>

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

Facts PortFacts(const std::vector<Port>& ports, std::string_view role) {
  Facts facts;
  for (const Port& port : ports) {
    const bool has_default = role == "input" && port.value->is_initializer();
    std::string text = Text(TypeText(port.info->type()), has_default ? " with a default" : "");
    if (!port.info->doc_string().empty()) text += Text(", described as ", Quoted(port.info->doc_string()));
    facts.emplace_back(Text(role, " '", port.value->name(), "'"), std::move(text));
  }
  return facts;
}

// Some hosts feed by position, skipping weights. Ports that only one side has are reported already.
void CompareOrder(const std::vector<Port>& before, const std::vector<Port>& after, std::string_view role,
                  std::vector<FieldChange>& changes) {
  const auto common = [](const std::vector<Port>& ports, const std::vector<Port>& others) {
    std::map<std::string, int> counts;
    for (const Port& port : others) counts[port.value->name()] += port.value->is_initializer() ? 0 : 1;
    std::vector<std::string> names;
    for (const Port& port : ports) {
      if (!port.value->is_initializer() && counts[port.value->name()]-- > 0) names.push_back(port.value->name());
    }
    return names;
  };
  const std::vector<std::string> left = common(before, after);
  const std::vector<std::string> right = common(after, before);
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

std::vector<FieldChange> CompareInterfaces(const Graph& before, const Graph& after) {
  std::vector<FieldChange> changes =
      CompareFacts(PortFacts(before.inputs(), "input"), PortFacts(after.inputs(), "input"));
  CompareOrder(before.inputs(), after.inputs(), "input", changes);
  for (FieldChange& change :
       CompareFacts(PortFacts(before.outputs(), "output"), PortFacts(after.outputs(), "output"))) {
    changes.push_back(std::move(change));
  }
  CompareOrder(before.outputs(), after.outputs(), "output", changes);
  return changes;
}

std::vector<FieldChange> CompareMetadata(const Model& before, const Model& after) {
  return CompareFacts(MetadataFacts(before), MetadataFacts(after));
}

}  // namespace onnxsmith
