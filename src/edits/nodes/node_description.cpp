#include "edits/nodes/node_description.h"

#include <algorithm>

#include "analysis/basics.h"
#include "edits/common/node_rules.h"
#include "edits/common/parameters.h"
#include "edits/common/wiring.h"
#include "edits/nodes/attribute_parser.h"
#include "edits/nodes/number_operand.h"
#include "operation/selection.h"

namespace onnxsmith {
namespace {

constexpr int64_t kMostOutputs = 65536;

std::string DescribedText(const Json& description, const char* key) { return description.value(key, std::string()); }

std::vector<std::string> DescribedNames(const Json& description, const char* key, const Model& model) {
  return SplitNames(model, description.value(key, std::vector<std::string>()));
}

std::string DescribedDomain(const Json& description) { return UsualDomain(DescribedText(description, "domain")); }

// The model's own import; else the version at which ONNX last changed the operator; else 1.
int64_t VersionToImport(const Model& model, const std::string& op_type, const std::string& domain) {
  if (const int64_t imported = model.graph().Opset(domain); imported > 0) return imported;
  for (int64_t version = LatestOpset(domain); version > 0; --version) {
    const onnx::OpSchema* schema = FindSchema(op_type, domain, version);
    if (schema != nullptr && !schema->deprecated()) return schema->SinceVersion();
  }
  return std::max<int64_t>(LatestOpset(domain), 1);
}

size_t DescribedOutputCount(const Json& description, int64_t named, const onnx::OpSchema* schema) {
  const int64_t usual = named > 0 ? named : std::max(schema != nullptr ? schema->min_output() : 1, 1);
  const int64_t count = description.value("outputCount", usual);
  if (count < std::max<int64_t>(named, 1) || count > kMostOutputs) {
    Refuse(Code::kBadArgument, "'outputCount' must lie between ", std::max<int64_t>(named, 1), " and ", kMostOutputs,
           ".");
  }
  return static_cast<size_t>(count);
}

void NameOutputs(Node& node, const std::vector<std::string>& names) {
  // The generated names go first, since the user may have chosen one of them.
  for (size_t index = 0; index < names.size(); ++index) node.SetOutput(index, nullptr);
  for (size_t index = 0; index < names.size(); ++index) {
    if (names[index].empty()) continue;
    Value& value = ClaimName(node.graph(), names[index]);
    node.SetOutput(index, &value);
    if (value.is_read()) value.MarkStale();
  }
}

void RefuseRecursion(const Node& node) {
  const Model& model = node.model();
  std::vector<Graph*> called;
  if (Graph* function = model.FunctionCalledBy(node)) called.push_back(function);
  for (size_t next = 0; next < called.size() && node.graph().Root().is_function(); ++next) {
    if (called[next] == &node.graph().Root())
      Refuse(Code::kCycle, Describe(node), " would make a function call itself.");
    for (const Graph* graph : GraphsWithin(*called[next])) {
      for (const Node* inner : graph->Nodes()) {
        Graph* function = model.FunctionCalledBy(*inner);
        if (function != nullptr && std::find(called.begin(), called.end(), function) == called.end()) {
          called.push_back(function);
        }
      }
    }
  }
}

}  // namespace

std::vector<Parameter> NodeDescriptionParameters() {
  return {
      Required("opType", Kind::kString, "The operator, such as Relu."),
      WithType(Optional("inputs", Kind::kStrings,
                        "The values that it reads, or plain numbers; an empty name leaves an optional input out."),
               "readonly NodeInput[]"),
      Optional("outputs", Kind::kStrings, "Names for its results; by default they are generated."),
      WithType(Optional("attributes", Kind::kJson, "Its attributes by name, as for setAttribute, or NAME=VALUE."),
               "Record<string, AttributeValue>"),
      Optional("name", Kind::kString, "Its name; by default one is generated."),
      Optional("outputCount", Kind::kInteger, "How many results it has, where the operator leaves that open."),
      Optional("domain", Kind::kString, "The operator's domain, if it is not ONNX's own."),
      Optional("domainVersion", Kind::kInteger, "The version to import, if the model lacks that domain."),
  };
}

Json GivenNodeDescription(const Call& call) {
  Json description = Json::object();
  for (const Parameter& parameter : NodeDescriptionParameters()) {
    if (call.Has(parameter.name)) description[std::string(parameter.name)] = call.Argument(parameter.name);
  }
  return description;
}

std::vector<GivenInput> DescribedInputs(Call& call, const Json& description, const Graph& graph) {
  std::vector<GivenInput> inputs;
  for (const std::string& name : DescribedNames(description, "inputs", graph.model())) {
    GivenInput& input = inputs.emplace_back();
    if (name.empty()) continue;
    if (MeansNumbers(call, name)) {
      input.numbers = name;
    } else {
      input.value = &FindValue(graph.model(), name, &graph);
      RequireVisible(*input.value, graph);
    }
  }
  return inputs;
}

const onnx::OpSchema* PrepareOperator(Call& call, const Json& description, Graph& graph) {
  const std::string op_type = DescribedText(description, "opType");
  const std::string domain = DescribedDomain(description);
  if (op_type.empty()) Refuse(Code::kBadArgument, "'opType' cannot be empty.");
  const int64_t wanted = description.value("domainVersion", VersionToImport(call.model(), op_type, domain));
  const int64_t imported = graph.Opset(domain);
  if (wanted < 1) Refuse(Code::kBadArgument, "'domainVersion' must be at least 1.");
  if (description.contains("domainVersion") && imported > 0 && imported != wanted) {
    Refuse(Code::kBadArgument, "The domain ", Quoted(domain), " is already imported at version ", imported, ".");
  }
  if (ImportDomain(graph, domain, wanted))
    call.Note("Imported version ", wanted, " of the domain ", Quoted(domain), ".");
  for (const Graph* function : call.model().functions()) {
    if (function->name() == op_type && function->function_header().domain() == domain) return nullptr;
  }
  return RequireSchema(graph, op_type, domain);
}

Node& AddDescribedNode(Call& call, const Json& description, const std::vector<GivenInput>& inputs, Graph& graph,
                       Node* before, ShapesInCalls& shapes) {
  const std::vector<std::string> outputs = DescribedNames(description, "outputs", call.model());
  NewNode fields;
  fields.output_count =
      DescribedOutputCount(description, std::ssize(outputs), PrepareOperator(call, description, graph));
  fields.op_type = DescribedText(description, "opType");
  fields.domain = DescribedDomain(description);
  fields.name = DescribedText(description, "name");
  for (const GivenInput& input : inputs) fields.inputs.push_back(input.value);
  Node& node = graph.AddNode(std::move(fields), before);
  if (description.contains("name")) GiveNodeName(node, DescribedText(description, "name"));
  NameOutputs(node, outputs);
  for (size_t index = 0; index < inputs.size(); ++index) {
    if (!inputs[index].numbers.empty()) FeedNumbers(call, node, index, inputs[index].numbers, shapes);
  }

  Json attributes = description.value("attributes", Json::object());
  if (!attributes.is_object()) attributes = Normalize(Kind::kStringMap, attributes);
  for (const auto& item : attributes.items()) {
    if (!item.value().is_null()) node.SetAttribute(ParseAttribute(node, item.key(), item.value()));
  }
  CheckAgainstSchema(node);
  RefuseRecursion(node);
  call.Note("Added ", Describe(node), graph.is_main() ? "" : Text(" to ", Describe(graph)), ".");
  return node;
}

void GiveNodeName(Node& node, std::string_view name) {
  if (node.name() == name) return;
  for (const Node* other : name.empty() ? std::vector<Node*>() : node.model().NodesNamed(name)) {
    if (&other->graph() == &node.graph()) Refuse(Code::kNameTaken, "There is already a ", Describe(*other), ".");
  }
  node.SetName(name);
}

}  // namespace onnxsmith
