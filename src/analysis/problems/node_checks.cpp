// Each node against its operator's schema or its function. ONNX's checker stops at a model's first fault and links in
// the file system, so only its schema check is called, for one node at a time.
#include <algorithm>
#include <cmath>
#include <set>

#include "analysis/other_opsets.h"
#include "analysis/problems/checks.h"
#include "graph/attribute_type.h"
#include "operation/selection.h"
#include "operators/operands.h"

namespace onnxsmith {
namespace {

using AttributeProto = onnx::AttributeProto;

Json AttributeStep(const Node& node, const std::string& name, const Json& value) {
  if (value.is_null()) return Step("removeAttribute", {{"node", ReferenceTo(node)}, {"name", name}});
  return Step("setAttribute", {{"node", ReferenceTo(node)}, {"name", name}, {"value", value}});
}

// The same number or numbers, for an attribute that takes them in another type; else null.
Json SameNumbers(const AttributeProto& given, AttributeProto::AttributeType wanted) {
  if (given.has_i() && wanted == AttributeProto::FLOAT) return given.i();
  if (given.has_f() && wanted == AttributeProto::INT && std::trunc(given.f()) == given.f()) return given.f();
  if (given.ints_size() == 0 || wanted != AttributeProto::FLOATS) return nullptr;
  return std::vector<int64_t>(given.ints().begin(), given.ints().end());
}

// ONNX gives a new integer attribute the default under which the operator does what it did before.
bool IsIdle(const Attribute& stray, const onnx::OpSchema::Attribute& elsewhere) {
  const AttributeProto& fallback = elsewhere.default_value;
  return stray.name() == "consumed_inputs" ||
         (fallback.has_i() && stray.proto.has_i() && fallback.i() == stray.proto.i());
}

void AdviseOnStray(const Attribute& stray, const onnx::OpSchema& schema, Culprit& culprit) {
  const Node& node = *culprit.node;
  const Json removal = AttributeStep(node, stray.name(), nullptr);
  std::vector<std::string> unset;
  for (const auto& entry : schema.attributes()) {
    if (node.attribute(entry.first) == nullptr) unset.push_back(entry.first);
  }
  std::sort(unset.begin(), unset.end());
  const std::string nearest = Suggestion(stray.name(), unset);
  const onnx::OpSchema::Attribute* elsewhere = AttributeInOtherOpset(node, stray.name());
  if (elsewhere != nullptr && IsIdle(stray, *elsewhere)) {
    culprit.repair = removal;
  } else if (elsewhere == nullptr && nearest.empty()) {
    culprit.repair = removal;
    culprit.caution = Text("No version of ", node.op_type(), " has the attribute ", Quoted(stray.name()), ", so ",
                           Locate(node), " will not do what that may have stood for.");
  } else {
    culprit.needs = Text("What the attribute ", Quoted(stray.name()), " should do.",
                         elsewhere != nullptr ? " Only other opsets have it." : nearest);
    culprit.Offer(Text("Drop ", Quoted(stray.name()), " and its effect"), removal);
  }
}

Culprit AdviceOnBreach(const Node& node, const onnx::OpSchema& schema) {
  Culprit culprit = {.node = &node};
  if (!MisplacedOperands(node).empty()) return {.node = &node, .repair = Step("adaptNodes")};
  for (const Attribute& attribute : node.attributes()) {
    if (attribute.name().starts_with("__")) continue;
    const auto known = schema.attributes().find(attribute.name());
    if (known == schema.attributes().end()) {
      AdviseOnStray(attribute, schema, culprit);
      break;
    }
    const Json numbers = SameNumbers(attribute.proto, known->second.type);
    if (!numbers.is_null()) return {.node = &node, .repair = AttributeStep(node, attribute.name(), numbers)};
  }
  if (culprit.repair.is_null() && OpsetWrittenFor(node) != 0) culprit.repair = Step("adaptNodes");
  if (!culprit.repair.is_null()) return {.node = &node, .repair = culprit.repair, .caution = culprit.caution};
  if (culprit.needs.empty()) culprit.needs = "That input, output or attribute, as getOperator lists them.";
  return culprit;
}

bool Declares(const onnx::FunctionProto& function, const std::string& name) {
  const auto& defaults = function.attribute_proto();
  return std::find(function.attribute().begin(), function.attribute().end(), name) != function.attribute().end() ||
         std::any_of(defaults.begin(), defaults.end(), [&name](const auto& one) { return one.name() == name; });
}

// A tree ensemble describes its nodes, and its leaves, in lists that run side by side.
std::string UnevenLists(const Node& node) {
  std::map<std::string_view, const Attribute*> first_of_group;
  const auto length = [](const Attribute& list) {
    return list.proto.ints_size() + list.proto.floats_size() + list.proto.strings_size();
  };
  for (const Attribute& list : node.attributes()) {
    const size_t end = list.name().find('_');
    const std::string_view group = std::string_view(list.name()).substr(0, end);
    if (length(list) == 0 || (group != "nodes" && group != "class" && group != "target" && group != "leaf")) continue;
    const Attribute& first = *first_of_group.emplace(group, &list).first->second;
    if (length(first) != length(list))
      return Text("needs as many items in ", Quoted(list.name()), " as in ", Quoted(first.name()));
  }
  return {};
}

// What ONNX's schemas let pass, and ONNX Runtime refuses as it loads the node.
std::string AttributeFault(const Node& node) {
  if (node.HasAttributeReference()) return {};
  const Operator* row = OperatorOf(node);
  if (row == nullptr) return {};
  if ((row->traits & trait::kRecurrent) != 0 && node.Int("hidden_size", 0) < 1) return "needs a positive 'hidden_size'";
  if (row->name == "LRN" && node.Int("size", 1) < 1) return "needs a positive 'size'";
  if (row->name.starts_with("ml:TreeEnsemble")) return UnevenLists(node);
  if (row->name == "Resize" || row->name == "Upsample") {
    const std::vector<double> scales = Operands(node).Numbers("scales").value_or(std::vector<double>());
    if (std::any_of(scales.begin(), scales.end(), [](double scale) { return scale <= 0; }))
      return "needs positive scales";
  }
  if ((row->traits & trait::kSlides) == 0) return {};
  for (const std::string_view name : {"kernel_shape", "strides", "dilations"}) {
    const std::vector<int64_t> sizes = node.Ints(name).value_or(Shape());
    if (std::any_of(sizes.begin(), sizes.end(), [](int64_t size) { return size < 1; }))
      return Text("needs positive numbers in ", Quoted(name));
  }
  if (row->family != Family::kPooling) return {};
  const std::vector<int64_t> kernel = node.Ints("kernel_shape").value_or(Shape());
  const std::vector<int64_t> pads = node.Ints("pads").value_or(Shape());
  for (size_t index = 0; index < pads.size() && pads.size() == 2 * kernel.size(); ++index) {
    if (pads[index] >= kernel[index % kernel.size()]) return "needs 'pads' that are smaller than its kernel";
  }
  return {};
}

class NodeChecker {
 public:
  NodeChecker(const Model& model, ProblemList& problems) : model_(&model), problems_(&problems) {}

  // Gives whether it is well-formed, as far as can be told.
  bool Check(const Node& node) {
    if (!HasForm(node)) return false;
    if (const Graph* function = model_->FunctionCalledBy(node)) return FitsFunction(node, *function);
    const onnx::OpSchema* schema = KnownSchemaOf(node);
    if (schema != nullptr) return FitsSchema(node, *schema) && HasLegalValues(node);
    const int64_t opset = node.graph().Opset(node.domain());
    if (opset < 1 || opset > LatestOpset(node.domain())) return HasLegalValues(node);
    ReportUnknown(node, opset);
    return false;
  }

 private:
  bool Reject(Culprit culprit, const std::string& fault) {
    if (!fault.empty()) problems_->Error("BAD_NODE", std::move(culprit), fault);
    return fault.empty();
  }

  bool HasForm(const Node& node) {
    if (node.op_type().empty()) return Reject({.node = &node}, Text(Locate(node), " has no operator."));
    const Graph& root = node.graph().Root();
    std::set<std::string_view> names;
    for (const Attribute& attribute : node.attributes()) {
      const bool is_untyped = !attribute.proto.has_type() && model_->ir_version() > 1;
      const bool is_consistent = ConsistentTypeOf(attribute.proto).has_value();
      std::string_view fault;
      if (attribute.is_reference() && !root.is_function()) fault = "refers to a function's, but is in none";
      if (is_untyped) fault = "has no type";
      if (!is_consistent) fault = "holds another kind of value than it declares";
      if (attribute.name().empty() || !names.insert(attribute.name()).second) fault = "has no name of its own";
      if (!fault.empty()) {
        return Reject({.node = &node, .repair = is_untyped && is_consistent ? Step("repairForm") : Json()},
                      Text("Attribute ", Quoted(attribute.name()), " of ", Locate(node), " ", fault, "."));
      }
      if (!attribute.is_reference() || Declares(root.function_header(), attribute.proto.ref_attr_name())) continue;
      problems_->Formality("BAD_FUNCTION", {.node = &node}, Locate(node), " refers to the attribute ",
                           Quoted(attribute.proto.ref_attr_name()), ", which its function does not declare.");
    }
    return true;
  }

  bool FitsFunction(const Node& call, const Graph& function) {
    if (call.inputs().size() > function.inputs().size() || call.outputs().size() > function.outputs().size())
      return Reject({.node = &call}, Text(Locate(call), " has more inputs or outputs than ", Describe(function), "."));
    const std::string missing = MissingArgument(call, function);
    return missing.empty() || Reject({.node = &call, .needs = "A value for that input, through connect."}, missing);
  }

  bool HasLegalValues(const Node& node) {
    for (const Attribute& attribute : node.attributes()) {
      const std::string conflict = ChoiceConflict(node, attribute.name(), attribute);
      if (conflict.empty()) continue;
      Culprit culprit = {.node = &node, .needs = "The value that was meant."};
      for (const std::string_view choice : ChoicesOf(node, attribute.name()))
        culprit.Offer(Text("Make it ", Quoted(choice)), AttributeStep(node, attribute.name(), choice));
      problems_->Error("BAD_ATTRIBUTE", std::move(culprit), conflict);
      return false;
    }
    const std::string fault = AttributeFault(node);
    if (!fault.empty()) problems_->Error("BAD_ATTRIBUTE", {.node = &node}, Locate(node), " ", fault, ".");
    return fault.empty();
  }

  void ReportUnknown(const Node& node, int64_t opset) {
    // Looking for a hint is slow, and only so many problems are listed.
    constexpr size_t kMostOperators = 100;
    if (reported_operators_.size() == kMostOperators || !reported_operators_.insert(node.op_type()).second) return;
    if (IsRuntimeExtension(node)) {
      problems_
          ->Warning("NONSTANDARD_OPERATOR", {.node = &node}, Printable(node.op_type()),
                    " is no operator of ONNX's opset ", opset, ". ONNX Runtime has it, but other runtimes may not.")
          .fails_checker = true;
      return;
    }
    const bool removed = SchemaOf(node) != nullptr;
    std::string hint = removed ? " It was removed." : "";
    if (const int64_t first = NextSchemaVersion(node.op_type(), opset);
        !removed && FindSchema(node.op_type(), node.domain(), first) != nullptr) {
      hint = Text(" It came with opset ", first, ".");
    }
    if (hint.empty()) {
      std::vector<std::string> known;
      for (const onnx::OpSchema* schema : SchemasAt(node.domain(), opset)) known.push_back(schema->Name());
      hint = Suggestion(node.op_type(), known);
    }
    Culprit culprit = {.node = &node, .repair = OpsetWrittenFor(node) != 0 ? Step("adaptNodes") : Json()};
    if (culprit.repair.is_null()) culprit.needs = "The operator that was meant, through replaceNode.";
    problems_->Error("UNKNOWN_OPERATOR", std::move(culprit), Locate(node), " is of an operator that opset ", opset,
                     " does not have.", hint);
  }

  bool FitsSchema(const Node& node, const onnx::OpSchema& schema) {
    if (const std::string objection = SchemaObjection(node, schema); !objection.empty())
      return Reject(AdviceOnBreach(node, schema), Text(Locate(node), " breaks ONNX's rules: ", Sentence(objection)));
    CheckFunctionOpset(node, schema);
    if (node.Is("Constant")) CheckTypeOfConstant(node, schema);
    if (node.Is("Constant") && node.attributes().size() != 1 && !node.HasAttributeReference())
      return Reject({.node = &node}, Text(Locate(node), " needs exactly one attribute, such as 'value'."));
    for (size_t index = schema.inputs().size(); index <= node.inputs().size(); ++index) {
      if (index > 0 && node.input(index - 1) == nullptr &&
          schema.inputs().back().GetOption() == onnx::OpSchema::Variadic)
        return Reject({.node = &node}, Text(Locate(node), " cannot leave its input ", index - 1, " empty."));
    }
    return Reject({.node = &node}, SubgraphPortFault(node));
  }

  // Old exporters do this throughout, so one node stands for all.
  void CheckTypeOfConstant(const Node& node, const onnx::OpSchema& schema) {
    const Attribute* value = node.attribute("value");
    if (reported_constant_ || value == nullptr || value->tensors.empty()) return;
    const ElementType type = value->tensors[0].type();
    if (TraitsOf(type).kind == ElementClass::kUnknown || AllowsType(schema.outputs()[0], type)) return;
    reported_constant_ = true;
    problems_->Formality("TYPE_CONFLICT", {.node = &node, .needs = "A newer opset, through convertOpset."},
                         Locate(node), " cannot be ", NameOf(type), " at opset ", node.graph().Opset(), ".");
  }

  void CheckFunctionOpset(const Node& node, const onnx::OpSchema& schema) {
    if (!node.graph().Root().is_function()) return;
    const int64_t opset = model_->graph().Opset(node.domain());
    if (opset == 0 || FindSchema(node.op_type(), node.domain(), opset) == &schema) return;
    problems_->Formality("OPSET_VERSION", {.node = &node}, Locate(node), " follows opset ",
                         node.graph().Opset(node.domain()), ", where it differs from the model's opset ", opset, ".");
  }

  const Model* model_;
  ProblemList* problems_;
  std::set<std::string_view> reported_operators_;
  bool reported_constant_ = false;
};

}  // namespace

NodeSet CheckNodes(const Model& model, ProblemList& problems) {
  NodeChecker checker(model, problems);
  NodeSet malformed;
  for (const Node* node : model.AllNodes()) {
    if (!checker.Check(*node)) malformed.insert(node);
  }
  return malformed;
}

}  // namespace onnxsmith
