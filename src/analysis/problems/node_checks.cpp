// Each node against its operator's schema or its function. ONNX's checker stops at a model's first fault, so it is
// shown one node at a time.
#include <onnx/checker.h>

#include <algorithm>
#include <array>
#include <set>

#include "analysis/problems/checks.h"
#include "graph/schemas.h"
#include "operation/selection.h"

namespace onnxsmith {
namespace {

void FillStandIn(onnx::TensorProto& tensor) {
  tensor.set_data_type(kFloat32);
  tensor.add_dims(0);
}

void FillStandIn(onnx::SparseTensorProto& sparse) {
  sparse.Clear();
  sparse.add_dims(1);
  FillStandIn(*sparse.mutable_values());
}

// Its tensors and subgraphs are empty but valid: they have checks of their own.
onnx::NodeProto ShallowMessage(const Node& node) {
  onnx::NodeProto proto;
  proto.set_name(node.name());
  proto.set_op_type(node.op_type());
  if (!IsDefaultDomain(node.domain())) proto.set_domain(node.domain());
  for (const Value* value : node.inputs()) proto.add_input(value != nullptr ? "x" : "");
  for (const Value* value : node.outputs()) proto.add_output(value != nullptr ? "y" : "");
  for (const Attribute& attribute : node.attributes()) {
    onnx::AttributeProto& copy = *proto.add_attribute() = attribute.proto;
    if (copy.has_t()) FillStandIn(*copy.mutable_t());
    for (onnx::TensorProto& tensor : *copy.mutable_tensors()) FillStandIn(tensor);
    if (copy.has_sparse_tensor()) FillStandIn(*copy.mutable_sparse_tensor());
    for (onnx::SparseTensorProto& sparse : *copy.mutable_sparse_tensors()) FillStandIn(sparse);
    if (copy.has_g()) copy.mutable_g()->set_name("g");
    for (onnx::GraphProto& graph : *copy.mutable_graphs()) graph.set_name("g");
  }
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
  NodeChecker(const Model& model, ProblemList& problems) : model_(&model), problems_(&problems) {
    context_.set_ir_version(static_cast<int>(std::clamp<int64_t>(model.ir_version(), 0, onnx::IR_VERSION)));
    context_.set_schema_registry(&LazySchemas());
  }

  void Check(const Node& node) {
    CheckReferences(node);
    if (const Graph* function = model_->FunctionCalledBy(node)) return CheckCall(node, *function);
    const int64_t opset = node.graph().Opset(node.domain());
    const int64_t latest = LatestOpset(node.domain());
    if (latest > 0 && (opset == 0 || opset > latest)) return;
    const onnx::OpSchema* schema = SchemaOf(node);
    if (latest > 0 && (schema == nullptr || schema->Deprecated())) return ReportUnknown(node, opset, schema != nullptr);
    if (!AskOnnx(node, schema, std::min(opset, latest))) return;
    if (schema != nullptr) CheckFunctionOpset(node, *schema);
    CheckSubgraphPorts(node);
  }

 private:
  void CheckReferences(const Node& node) {
    if (node.graph().Root().is_function() || !node.HasAttributeReference()) return;
    problems_->Error("BAD_NODE", {.node = &node}, Locate(node),
                     " refers to a function's attribute, but is in no function.");
  }

  void CheckCall(const Node& node, const Graph& function) {
    if (node.inputs().size() <= function.inputs().size() && node.outputs().size() <= function.outputs().size()) return;
    problems_->Error("BAD_NODE", {.node = &node}, Locate(node), " has more inputs or outputs than ", Describe(function),
                     ".");
  }

  void ReportUnknown(const Node& node, int64_t opset, bool deprecated) {
    if (!reported_operators_.insert(node.op_type()).second) return;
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
    problems_->Error("UNKNOWN_OPERATOR", {.node = &node}, Locate(node), " is of an operator that opset ", opset,
                     " does not have.", hint);
  }

  bool AskOnnx(const Node& node, const onnx::OpSchema* schema, int64_t opset) {
    const onnx::NodeProto proto = ShallowMessage(node);
    context_.set_opset_imports({{proto.domain(), static_cast<int>(std::max<int64_t>(opset, 0))}});
    try {
      onnx::checker::check_node(proto, context_, {});
      return true;
    } catch (const onnx::checker::ValidationError& error) {
      const std::string_view message = error.what();
      problems_->Error("BAD_NODE", {&node, nullptr, RepairFor(node, schema)}, Locate(node),
                       " breaks ONNX's rules: ", Printable(message.substr(0, 400)), message.ends_with('.') ? "" : ".");
      return false;
    }
  }

  static Json RepairFor(const Node& node, const onnx::OpSchema* schema) {
    for (const Attribute& attribute : node.attributes()) {
      if (schema == nullptr || schema->attributes().contains(attribute.name()) || attribute.name().starts_with("__"))
        continue;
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
  onnx::checker::CheckerContext context_;
  std::set<std::string_view> reported_operators_;
};

}  // namespace

void CheckNodes(const Model& model, ProblemList& problems) {
  NodeChecker checker(model, problems);
  for (const Node* node : model.AllNodes()) checker.Check(*node);
}

}  // namespace onnxsmith
