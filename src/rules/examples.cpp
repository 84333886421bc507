// Models of both sides of every rule, for the test that runs them. The first is the graph to find, and the second is
// what the matcher and the writer make of it.
#include <algorithm>
#include <set>

#include "graph/proto_export.h"
#include "graph/proto_import.h"
#include "graph/schemas.h"
#include "graph/types.h"
#include "io/text/onnx_reader.h"
#include "operation/operation.h"
#include "rules/lowerings.h"
#include "rules/simplifications.h"
#include "rules/writer.h"
#include "support/base64.h"
#include "tensor/transforms.h"

namespace onnxsmith::rules {
namespace {

// A model whose one node holds the example's attributes, and whose inputs and initializers are the example's.
std::unique_ptr<Model> ModelOfExample(std::string_view example, ElementType type, int64_t opset) {
  const size_t inputs = example.find('(');
  const bool lists_outputs = example.find("=>") != std::string_view::npos;
  onnx::ModelProto proto =
      ReadOnnxText(Text("<ir_version: ", std::max<int64_t>(4, IrVersionForOpset(opset)),
                        R"(, opset_import: ["com.microsoft": 1, "": )", opset, "]> example ", example.substr(inputs),
                        lists_outputs ? "" : " => ()", " { = Example ", example.substr(0, inputs), "() }"));
  for (onnx::ValueInfoProto& input : *proto.mutable_graph()->mutable_input()) {
    if (ElementTypeOf(input.type()) == kFloat32) input.mutable_type()->mutable_tensor_type()->set_elem_type(type);
  }
  auto model = ImportModel(std::move(proto), ReadHeldTensor);
  Graph& graph = model->graph();
  for (size_t index = graph.inputs().size(); index-- > 0;) {
    Value& input = *graph.inputs()[index].value;
    if (!input.initializer()) continue;
    if (input.initializer()->type() == kFloat32) input.SetInitializer(CastTensor(*input.initializer(), type));
    graph.RemoveInput(index);
  }
  return model;
}

// Puts the graph to find in place of the model's one node. Gives why it cannot, or nothing.
std::string SpellOutExample(const Rule& rule, Graph& graph, ElementType type) {
  const Sides& sides = SidesOf(rule);
  Node& stub = *graph.first_node();
  Shapes shapes(graph.model());
  Match match(rule, stub, shapes);
  for (const Attribute& attribute : stub.attributes()) match.Set(attribute);
  for (size_t index = 0; index < sides.terms.size(); ++index) {
    const Term& term = sides.terms[index];
    Value* value = index < sides.input_count || term.variable ? graph.Resolve(term.name) : nullptr;
    if (value == nullptr && index < sides.input_count && !term.optional) {
      value = &graph.NewValue(term.name);
      graph.InsertInput(graph.inputs().size(), Port(*value, TensorType(type, {2, 3, 4})));
    }
    if (value != nullptr) match.Set(term.name, *value);
  }
  const bool lists_outputs = !graph.outputs().empty();
  for (const size_t output : sides.find.outputs) {
    const std::string& name = sides.terms[output].name;
    if (!lists_outputs) graph.InsertOutput(graph.outputs().size(), Port(graph.NewValue(name)));
    if (Value* value = graph.Resolve(name)) {
      stub.SetOutput(stub.outputs().size(), value);
      match.Set(name, *value);
    }
  }
  if (std::string obstacle = ObstacleTo(match, sides.find); !obstacle.empty()) return obstacle;
  Put(match, sides.find);
  Shapes inferred(graph.model());
  for (size_t index = 0; index < graph.outputs().size(); ++index) {
    Value& output = *graph.outputs()[index].value;
    graph.SetOutput(index, Port(output, inferred.TypeOf(output)));
  }
  return {};
}

// Fills in "before" and "after", or gives why the rule does not apply.
std::string TryExample(const Rule& rule, Model& model, ElementType type, Json& trial) {
  const auto bytes = [&] { return EncodeBase64(ExportModel(model, WriteHeldTensor).SerializeAsString()); };
  if (std::string obstacle = SpellOutExample(rule, model.graph(), type); !obstacle.empty()) return obstacle;
  Shapes shapes(model);
  Node& root = *model.graph().outputs()[0].value->producer();
  const auto match = Find(rule, root, shapes);
  if (Mismatch why; !match) return Find(rule, root, shapes, &why) ? "is screened out" : why.reason;
  trial["before"] = bytes();
  Replace(*match);
  trial["after"] = bytes();
  return {};
}

// The first opset of each stretch in which none of the rule's operators changes.
std::set<int64_t> OpsetsToTry(const Rule& rule) {
  std::set<int64_t> opsets = {rule.since};
  for (const Pattern* pattern : {&SidesOf(rule).find, &SidesOf(rule).put}) {
    for (const PatternNode& node : pattern->nodes) {
      for (int64_t opset = rule.since; (opset = NextSchemaVersion(node.op_type, opset)) != 0;) opsets.insert(opset);
    }
  }
  return opsets;
}

void AddExamples(std::string_view set, const Rule& rule, Json& examples) {
  for (const std::string_view example : rule.examples) {
    Json trials = Json::array();
    for (const ElementType type : rule.types.empty() ? std::vector{kFloat32, kFloat16, kFloat64} : rule.types) {
      for (const int64_t opset : OpsetsToTry(rule)) {
        Json trial = Json::object({{"type", NameOf(type)}, {"opset", opset}, {"error", rule.error}});
        trial["obstacle"] = TryExample(rule, *ModelOfExample(example, type, opset), type, trial);
        trials.push_back(std::move(trial));
      }
    }
    examples.push_back(
        Json::object({{"name", Text(set, '/', rule.name, ' ', example)}, {"trials", std::move(trials)}}));
  }
}

void RunRuleExamples(Call& call) {
  Json& examples = call.result()["examples"] = Json::array();
  for (const Rule& rule : Definitions()) AddExamples("definitions", rule, examples);
  for (const Rule& rule : Lowerings()) AddExamples("lowerings", rule, examples);
  for (const Rule& rule : Approximations()) AddExamples("approximations", rule, examples);
  for (const RuleSet& set : Simplifications()) {
    for (const Rule& rule : set.rules) AddExamples(set.pass, rule, examples);
  }
}

const Registration kRuleExamples({
    .name = "ruleExamples",
    .kind = OperationKind::kUtility,
    .help = "Gives models of both sides of every rule.",
    .run = RunRuleExamples,
    .internal = true,
});

}  // namespace
}  // namespace onnxsmith::rules
