// Whether each node can run on the types and shapes that reach it: by our inference, and by ONNX's, which is stricter
// about attributes. A function's body is judged once for each way in which it is called.
#include <algorithm>
#include <deque>
#include <unordered_map>

#include "analysis/other_opsets.h"
#include "analysis/problems/checks.h"
#include "analysis/shapes/onnx_objection.h"
#include "graph/constants.h"
#include "operators/traits.h"
#include "support/limits.h"

namespace onnxsmith {
namespace {

// Chains of calls multiply the work. Past this many nodes, further calls are taken on trust.
constexpr uint64_t kMostNodesInCalls = 1'000'000;

// Whether a node runs.
enum class Reach { kAlways, kMaybe, kNever };

// The main graph, or a function's body in one call.
struct Activation {
  Shapes* shapes;
  const Node* call = nullptr;
  AttributeBindings bindings;
  std::unordered_set<const Value*> absent;
  Reach reach = Reach::kAlways;
  int depth = 0;
  bool has_conflict = false;  // It was reported at the call.

  const Value* Input(const Node& node, size_t index) const {
    return absent.contains(node.input(index)) ? nullptr : node.input(index);
  }
  const Attribute* Bound(const Attribute& attribute) const {
    if (!attribute.is_reference()) return &attribute;
    const auto found = bindings.find(attribute.proto.ref_attr_name());
    return found != bindings.end() ? found->second : nullptr;
  }
};

// Exporters write branches for shapes that never reach them, and a custom operator may do anything with its subgraph.
Reach ReachOf(const Graph& graph, Shapes& shapes) {
  Reach reach = Reach::kAlways;
  for (const Graph* scope = &graph; scope->owner() != nullptr; scope = scope->parent()) {
    const Node& owner = *scope->owner();
    if (owner.Is("Loop") || owner.Is("Scan")) continue;
    reach = Reach::kMaybe;
    const auto condition =
        owner.Is("If") && owner.input(0) != nullptr ? shapes.ContentsOf(*owner.input(0)) : std::nullopt;
    const Attribute* skipped = condition == Dims{1}   ? owner.attribute("else_branch")
                               : condition == Dims{0} ? owner.attribute("then_branch")
                                                      : nullptr;
    if (skipped != nullptr && !skipped->graphs.empty() && skipped->graphs[0] == scope) return Reach::kNever;
  }
  return reach;
}

// Whether ONNX's inference can be expected to know the shapes that reach the node. It knows less than ours: nothing
// behind an operator without a schema, or behind an operand that is computed, until the next declared shape.
bool OnnxKnowsShapes(const Node& node) {
  std::vector<const Value*> pending(node.inputs().begin(), node.inputs().end());
  std::unordered_set<const Value*> seen;
  while (!pending.empty()) {
    const Value* value = pending.back();
    pending.pop_back();
    if (value == nullptr || value->is_initializer() || !seen.insert(value).second) continue;
    const onnx::TypeProto* declared = value->DeclaredType();
    const Node* producer = value->producer();
    if (declared != nullptr && (declared->tensor_type().has_shape() || !declared->has_tensor_type())) continue;
    if (producer == nullptr && value->graph().is_function()) continue;
    const Operator* row = producer != nullptr ? OperatorOf(*producer) : nullptr;
    if (row == nullptr || row->reviewed == 0 || !producer->Subgraphs().empty()) return false;
    const bool takes_shape = *row->operands != '\0' && !HasTrait(*producer, trait::kKeepsShape);
    for (size_t index = 0; index < producer->inputs().size(); ++index) {
      const Value* input = producer->input(index);
      if (takes_shape && index > 0 && input != nullptr && !ConstantOf(input)) return false;
      pending.push_back(input);
    }
  }
  return true;
}

// What ONNX's inference can object to. Symbols and weights are left out, so that a model's layers look alike.
Fact PlainFact(const Node& reader, const Value& value, Shapes& shapes) {
  Fact fact{.type = shapes.ElementTypeOf(value), .dims = shapes.DimsOf(value)};
  if (fact.type == kUndefined) return FactOfType(shapes.TypeOf(value));
  if (!fact.dims || fact.dims->size() > 1 || !TracedCount(fact.dims) || fact.type == kString) return fact;
  const Operator* row = OperatorOf(reader);
  if (fact.type != kInt64 && fact.type != kInt32 && (row == nullptr || *row->operands == '\0')) return fact;
  if (std::optional<Tensor> constant = ConstantOf(&value); constant && constant->readable()) fact.constant = constant;
  return fact;
}

template <typename Number>
void AppendBytes(std::string& key, Number number) {
  key.append(reinterpret_cast<const char*>(&number), sizeof number);
}

void AppendFact(std::string& key, const Fact& fact) {
  AppendBytes(key, static_cast<int>(fact.type));
  AppendBytes(key, fact.dims ? std::ssize(*fact.dims) : -1);
  for (size_t axis = 0; fact.dims && axis < fact.dims->size(); ++axis)
    AppendBytes(key, (*fact.dims)[axis].constant().value_or(-1));
  key += fact.constant    ? 'c' + fact.constant->Bytes()
         : fact.container ? 's' + fact.container->SerializeAsString()
                          : "-";
}

class InputChecker {
 public:
  InputChecker(const NodeSet& malformed, ProblemList& problems) : settled_(malformed), problems_(&problems) {}

  void CheckBody(Graph& root, const Activation& activation) {
    entered_.insert(&root);
    for (const Graph* graph : GraphsWithin(root)) {
      const Reach reach = std::max(activation.reach, ReachOf(*graph, *activation.shapes));
      for (const Node* node = graph->first_node(); node != nullptr; node = node->next()) {
        if (activation.call != nullptr) ++nodes_in_calls_;
        if (!node->Is("Constant") && !settled_.contains(node)) Check(*node, activation, reach);
      }
    }
  }

  bool HasEntered(const Graph& function) const { return entered_.contains(&function); }

 private:
  void Check(const Node& node, const Activation& activation, Reach reach) {
    Shapes& shapes = *activation.shapes;
    const auto type_of = [&shapes](const Value& value) { return shapes.ElementTypeOf(value); };
    if (const std::string conflict = TypeConflict(node, type_of); !conflict.empty())
      return Report("TYPE_CONFLICT", node, activation, conflict);
    for (const Attribute& attribute : node.attributes()) {
      const Attribute* given = attribute.is_reference() ? activation.Bound(attribute) : nullptr;
      const std::string conflict = given != nullptr ? ChoiceConflict(node, attribute.name(), *given) : "";
      if (!conflict.empty()) return Report("BAD_ATTRIBUTE", node, activation, conflict);
    }
    Graph* function = node.model().FunctionCalledBy(node);
    const std::string conflict = shapes.ConflictOf(node);
    if (!conflict.empty() && activation.has_conflict && node.graph().is_function()) return;
    if (!conflict.empty()) {
      ReportMisfit(node, activation, {false, conflict}, reach);
    } else if (KnownSchemaOf(node) != nullptr) {
      node.Subgraphs().empty() ? AskOnnx(node, activation, reach)
                               : ReportMisfit(node, activation, SubgraphMisfit(node, shapes), reach);
    }
    if (function != nullptr) Enter(node, *function, activation, reach);
  }

  // Where our inference sees no conflict, runtimes may well run the node, as long as their ONNX does not object.
  void AskOnnx(const Node& node, const Activation& activation, Reach reach) {
    // Each search may cross the whole model, and only so many problems are listed.
    constexpr size_t kMostSearches = 200;
    const Misfit misfit = OnnxMisfit(node, activation, true);
    if (misfit.reason.empty() || (reach == Reach::kNever && !misfit.of_types)) return;
    const bool needs_shapes = OnnxMisfit(node, activation, false).reason.empty();
    const bool goes_unseen = needs_shapes && (++searches_ > kMostSearches || !OnnxKnowsShapes(node));
    // ONNX Runtime takes a real signal without the last axis of size 1.
    const bool is_flat_signal =
        node.Is("STFT") && activation.shapes->DimsOf(*node.input(0)).value_or(Dims()).size() == 2;
    if (!goes_unseen && !is_flat_signal) return ReportMisfit(node, activation, misfit, reach);
    if (!warned_.insert(&node).second) return;
    const std::string_view verdict = is_flat_signal ? " ONNX's checker refuses this, though ONNX Runtime does not."
                                                    : " ONNX refuses this wherever it can tell the shapes.";
    problems_->Warning("SHAPE_CONFLICT", CulpritOf(node), MessageOf(node, misfit), verdict).fails_checker = true;
  }

  void Report(std::string_view code, const Node& node, const Activation& activation, const std::string& message) {
    settled_.insert(&node);
    problems_->Error(code, CulpritOf(node), message, InCall(activation));
  }

  void ReportMisfit(const Node& node, const Activation& activation, const Misfit& misfit, Reach reach) {
    if (misfit.reason.empty()) return;
    const std::string message = MessageOf(node, misfit);
    if (misfit.of_types || reach == Reach::kAlways)
      return Report(misfit.of_types ? "TYPE_CONFLICT" : "SHAPE_CONFLICT", node, activation, message);
    if (reach == Reach::kNever || !warned_.insert(&node).second) return;
    Problem& warning = problems_->Warning("SHAPE_CONFLICT", {.node = &node}, message, InCall(activation),
                                          " This is harmless if it never runs.");
    warning.fails_checker = activation.call != nullptr || node.graph().Root().is_main();
  }

  static Culprit CulpritOf(const Node& node) {
    return {.node = &node, .repair = OpsetWrittenFor(node) != 0 ? Step("adaptNodes") : Json()};
  }

  static std::string MessageOf(const Node& node, const Misfit& misfit) {
    return Text("The inputs of ", Locate(node), " do not fit it: ", Sentence(misfit.reason));
  }

  static std::string InCall(const Activation& activation) {
    return activation.call != nullptr ? Text(" That is in the call by ", Locate(*activation.call), ".") : "";
  }

  // Equal for nodes of one operator that have alike inputs and attributes. Fills `facts` for the inputs.
  static std::string KeyOf(const void* callee, const Node& node, const Activation& activation,
                           std::vector<Fact>& facts) {
    std::string key;
    AppendBytes(key, callee);
    AppendBytes(key, node.inputs().size());
    for (size_t index = 0; index < node.inputs().size(); ++index) {
      const Value* input = activation.Input(node, index);
      facts.push_back(input != nullptr ? PlainFact(node, *input, *activation.shapes) : Fact{.absent = true});
      key += input != nullptr ? '+' : '-';
      AppendFact(key, facts.back());
    }
    for (const Value* output : node.outputs()) key += output != nullptr ? '+' : '-';
    for (const Attribute& attribute : node.attributes()) {
      const Attribute* given = activation.Bound(attribute);
      if (given == nullptr) continue;
      key += attribute.name();
      given->proto.AppendToString(&key);
      for (const Tensor& tensor : given->tensors) key += Text(NameOf(tensor.type()), ListText(tensor.shape()));
    }
    return key;
  }

  Misfit OnnxMisfit(const Node& node, const Activation& activation, bool with_shapes) {
    if (activation.call == nullptr && node.HasAttributeReference()) return {};
    std::vector<Fact> facts;
    const auto [entry, is_new] =
        verdicts_.try_emplace(KeyOf(SchemaOf(node), node, activation, facts) + (with_shapes ? 's' : 't'));
    if (!is_new) return entry->second;
    for (Fact& fact : facts) {
      if (!with_shapes && !fact.constant) fact.dims.reset();
    }
    std::vector<const Fact*> inputs;
    for (const Fact& fact : facts) inputs.push_back(fact.absent ? nullptr : &fact);
    Inference inference(node, std::move(inputs), &activation.bindings);
    inference.outputs.resize(node.outputs().size());
    const OnnxObjection objection = ObjectionOfOnnx(inference);
    return entry->second = {!objection.to_shapes, objection.text};
  }

  void Enter(const Node& call, Graph& function, const Activation& caller, Reach reach) {
    if (caller.depth > limits::kSubgraphDepth || nodes_in_calls_ > kMostNodesInCalls) return;
    if (caller.call == nullptr && call.HasAttributeReference()) return;
    std::vector<Fact> facts;
    if (!calls_.insert(KeyOf(&function, call, caller, facts) + Text(static_cast<int>(reach))).second) return;
    Shapes shapes(*caller.shapes, call);
    Activation callee{.shapes = &shapes, .call = &call, .reach = reach, .depth = caller.depth + 1};
    callee.has_conflict = !caller.shapes->ConflictOf(call).empty();
    std::deque<Attribute> defaults;
    for (const onnx::AttributeProto& proto : function.function_header().attribute_proto()) {
      Attribute& fallback = defaults.emplace_back(Attribute{.proto = proto});
      if (proto.has_t()) fallback.tensors.emplace_back(proto.t());
      callee.bindings[proto.name()] = &fallback;
    }
    for (const Attribute& attribute : call.attributes()) {
      if (const Attribute* given = caller.Bound(attribute)) callee.bindings[attribute.name()] = given;
    }
    for (size_t index = 0; index < function.inputs().size(); ++index) {
      if (caller.Input(call, index) == nullptr) callee.absent.insert(function.inputs()[index].value);
    }
    CheckBody(function, callee);
  }

  NodeSet settled_;  // These have an error already.
  NodeSet warned_;
  ProblemList* problems_;
  std::unordered_map<std::string, Misfit> verdicts_;
  std::unordered_set<std::string> calls_;
  std::unordered_set<const Graph*> entered_;
  uint64_t nodes_in_calls_ = 0;
  size_t searches_ = 0;
};

}  // namespace

void CheckInputs(const Model& model, Shapes& shapes, const NodeSet& malformed, ProblemList& problems) {
  InputChecker checker(malformed, problems);
  checker.CheckBody(model.graph(), {.shapes = &shapes});
  for (Graph* function : model.functions()) {
    if (!checker.HasEntered(*function)) checker.CheckBody(*function, {.shapes = &shapes, .reach = Reach::kMaybe});
  }
}

}  // namespace onnxsmith
