// Each node against its operator's schema or its function. ONNX's checker stops at a model's first fault and links in
// the file system, so only its schema check is called, for one node at a time.
#include <onnx/checker.h>

#include <algorithm>
#include <array>
#include <set>

#include "analysis/problems/checks.h"
#include "graph/attribute_type.h"
#include "graph/schemas.h"
#include "operation/selection.h"

namespace onnxsmith {
namespace {

// Its tensors and subgraphs are empty: they have checks of their own.
onnx::NodeProto ShallowMessage(const Node& node) {
  onnx::NodeProto proto;
  proto.set_name(node.name());
  proto.set_op_type(node.op_type());
  if (!IsDefaultDomain(node.domain())) proto.set_domain(node.domain());
  for (const Value* value : node.inputs()) proto.add_input(value != nullptr ? "x" : "");
  for (const Value* value : node.outputs()) proto.add_output(value != nullptr ? "y" : "");
  for (const Attribute& attribute : node.attributes()) *proto.add_attribute() = attribute.proto;
  return proto;
}

// ONNX Runtime implements these in the default domain, at opsets where ONNX has no such operator.
bool IsRuntimeExtension(const Node& node) {
  static constexpr std::array<std::string_view, 6> kExtensions = {"LayerNormalization",
                                                                  "SimplifiedLayerNormalization",
                                                                  "MeanVarianceNormalization",
                                                                  "ThresholdedRelu",
                                                                  "MemcpyFromHost",
                                                                  "MemcpyToHost"};
  return IsDefaultDomain(node.domain()) &&
         (std::find(kExtensions.begin(), kExtensions.end(), node.op_type()) != kExtensions.end() ||
          onnx::checker::check_is_experimental_op(node.header()));
}

class NodeChecker {
 public:
  NodeChecker(const Model& model, ProblemList& problems) : model_(&model), problems_(&problems) {}

  void Check(const Node& node) {
    CheckForm(node);
    if (const Graph* function = model_->FunctionCalledBy(node)) return CheckCall(node, *function);
    const int64_t opset = node.graph().Opset(node.domain());
    const int64_t latest = LatestOpset(node.domain());
    if (latest > 0 && (opset == 0 || opset > latest)) return;
    const onnx::OpSchema* schema = SchemaOf(node);
    if (latest > 0 && (schema == nullptr || schema->Deprecated())) return ReportUnknown(node, opset, schema != nullptr);
    if (schema == nullptr || !FitsSchema(node, *schema)) return;
    CheckFunctionOpset(node, *schema);
    CheckSubgraphPorts(node);
  }

 private:
  void CheckForm(const Node& node) {
    if (node.op_type().empty()) problems_->Error("BAD_NODE", {.node = &node}, Locate(node), " has no operator.");
    std::set<std::string_view> names;
    for (const Attribute& attribute : node.attributes()) {
      std::string_view fault;
      if (attribute.is_reference() && !node.graph().Root().is_function())
        fault = "refers to a function's, but is in none";
      if (!ConsistentTypeOf(attribute.proto)) fault = "holds another kind of value than it declares";
      if (!attribute.proto.has_type() && model_->ir_version() > 1) fault = "has no type";
      if (attribute.name().empty() || !names.insert(attribute.name()).second) fault = "has no name of its own";
      if (fault.empty()) continue;
      problems_->Error("BAD_NODE", {.node = &node}, "Attribute ", Quoted(attribute.name()), " of ", Locate(node), " ",
                       fault, ".");
    }
  }

  void CheckCall(const Node& node, const Graph& function) {
    if (node.inputs().size() <= function.inputs().size() && node.outputs().size() <= function.outputs().size()) return;
    problems_->Error("BAD_NODE", {.node = &node}, Locate(node), " has more inputs or outputs than ", Describe(function),
                     ".");
  }

  void ReportUnknown(const Node& node, int64_t opset, bool deprecated) {
    // Looking for a hint is slow, and only so many problems are listed.
    constexpr size_t kMostOperators = 100;
    if (reported_operators_.size() == kMostOperators || !reported_operators_.insert(node.op_type()).second) return;
    if (IsRuntimeExtension(node)) {
      problems_->Warning("NONSTANDARD_OPERATOR", {.node = &node}, Printable(node.op_type()),
                         " is no operator of ONNX's opset ", opset,
                         ". ONNX Runtime has it, but other runtimes may not.");
      return;
    }
    std::string hint = deprecated ? " It was removed." : "";
    for (int64_t later = LatestOpset(node.domain()); later > std::max<int64_t>(opset, 0) && !deprecated; --later) {
      if (FindSchema(node.op_type(), node.domain(), later) != nullptr) hint = Text(" It came with opset ", later, ".");
    }
    if (hint.empty()) {
      std::vector<std::string> known;
      for (const onnx::OpSchema* schema : SchemasAt(node.domain(), opset)) known.push_back(schema->Name());
      hint = Suggestion(node.op_type(), known);
    }
    problems_->Error("UNKNOWN_OPERATOR", {.node = &node}, Locate(node), " is of an operator that opset ", opset,
                     " does not have.", hint);
  }

  bool FitsSchema(const Node& node, const onnx::OpSchema& schema) {
    try {
      schema.Verify(ShallowMessage(node));
      return true;
    } catch (const onnx::checker::ValidationError& error) {
      const std::string_view message = error.what();
      problems_->Error("BAD_NODE", {&node, nullptr, RepairFor(node, schema)}, Locate(node),
                       " breaks ONNX's rules: ", Printable(message.substr(0, 400)), message.ends_with('.') ? "" : ".");
      return false;
    }
  }

  static Json RepairFor(const Node& node, const onnx::OpSchema& schema) {
    for (const Attribute& attribute : node.attributes()) {
      if (schema.attributes().contains(attribute.name()) || attribute.name().starts_with("__")) continue;
      Json repair = Step("removeAttribute");
      repair["node"] = ReferenceTo(node);
      repair["name"] = attribute.name();
      return repair;
    }
    return nullptr;
  }

  void CheckFunctionOpset(const Node& node, const onnx::OpSchema& schema) {
    const int64_t opset = model_->graph().Opset(node.domain());
    if (!node.graph().Root().is_function() || opset == 0 || FindSchema(node.op_type(), node.domain(), opset) == &schema)
      return;
    problems_->Warning("OPSET_VERSION", {.node = &node}, Locate(node), " follows opset ",
                       node.graph().Opset(node.domain()), ", where it differs from the model's opset ", opset,
                       ". ONNX's checker refuses this.");
  }

  void CheckSubgraphPorts(const Node& node) {
    const bool is_loop = node.Is("Loop");
    if (!is_loop && !node.Is("If")) return;
    for (const Graph* body : node.Subgraphs()) {
      const size_t inputs = is_loop ? std::max<size_t>(node.inputs().size(), 2) : 0;
      const size_t outputs = node.outputs().size() + (is_loop ? 1 : 0);
      if (body->FedInputs().size() <= inputs && body->inputs().size() >= inputs && body->outputs().size() == outputs)
        continue;
      problems_->Error("BAD_NODE", {.node = &node}, "The subgraph ", Describe(*body), " needs ",
                       Counted(inputs, "input"), " and ", Counted(outputs, "output"), ", but has ",
                       body->inputs().size(), " and ", body->outputs().size(), ".");
    }
  }

  const Model* model_;
  ProblemList* problems_;

  std::set<std::string_view> reported_operators_;
};

}  // namespace

void CheckNodes(const Model& model, ProblemList& problems) {
  NodeChecker checker(model, problems);
  for (const Node* node : model.AllNodes()) checker.Check(*node);
}

}  // namespace onnxsmith
