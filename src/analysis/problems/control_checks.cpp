// If, Loop and Scan against their subgraphs.
#include <algorithm>

#include "analysis/problems/checks.h"
#include "graph/types.h"

namespace onnxsmith {
namespace {

// The first Scan has a list of lengths before the body's inputs.
size_t SkippedByScan(const Node& scan) { return scan.graph().Opset() < 9 ? 1 : 0; }

std::string ScanFault(const Node& scan, const Graph& body) {
  if (scan.HasAttributeReference()) return {};
  const int64_t scanned = scan.Int("num_scan_inputs", 0);
  const int64_t states = std::ssize(scan.inputs()) - static_cast<int64_t>(SkippedByScan(scan)) - scanned;
  if (scanned < 1 || states < 0 || states > std::ssize(body.outputs()))
    return Text(Locate(scan), " cannot scan ", scanned, " of its inputs.");
  for (const std::string_view name :
       {"scan_input_axes", "scan_input_directions", "scan_output_axes", "scan_output_directions"}) {
    const int64_t wanted = name.starts_with("scan_input") ? scanned : std::ssize(body.outputs()) - states;
    if (const auto list = scan.Ints(name); list && std::ssize(*list) != wanted)
      return Text("The attribute ", Quoted(name), " of ", Locate(scan), " needs ", Counted(wanted, "number"), ".");
  }
  return {};
}

bool DifferInKind(const onnx::TypeProto& left, const onnx::TypeProto& right) {
  if (left.has_sequence_type() && right.has_sequence_type())
    return DifferInKind(left.sequence_type().elem_type(), right.sequence_type().elem_type());
  if (left.has_tensor_type() && right.has_tensor_type()) {
    return ElementTypeOf(left) != ElementTypeOf(right) && ElementTypeOf(left) != kUndefined &&
           ElementTypeOf(right) != kUndefined;
  }
  return (left.has_tensor_type() && right.has_sequence_type()) || (left.has_sequence_type() && right.has_tensor_type());
}

bool DifferInShape(const std::optional<Dims>& left, const std::optional<Dims>& right) {
  const auto may_agree = [](const Dim& one, const Dim& other) {
    return !one.constant() || !other.constant() || one == other;
  };
  return left && right && !std::equal(left->begin(), left->end(), right->begin(), right->end(), may_agree);
}

// `rule` says why the two must have one shape; empty if they need not.
Misfit CompareValues(const Value& left, const Value& right, std::string_view rule, Shapes& shapes) {
  const onnx::TypeProto one = shapes.TypeOf(left);
  const onnx::TypeProto other = shapes.TypeOf(right);
  const bool of_types = DifferInKind(one, other);
  if (!of_types && (rule.empty() || !DifferInShape(shapes.DimsOf(left), shapes.DimsOf(right)))) return {};
  return {of_types, Text(Quoted(left.name()), " is ", TypeText(one), " and ", Quoted(right.name()), " is ",
                         TypeText(other), ", but ", of_types ? "they must have one type" : rule)};
}

Misfit BranchMisfit(const Node& node, const Graph& yes, const Graph& no, Shapes& shapes) {
  const std::optional<Shape> condition = shapes.StaticShapeOf(*node.input(0));
  if (condition && ElementCount(*condition) != 1)
    return {false, Text("its condition has the shape ", ListText(*condition))};
  const std::string_view rule = node.graph().Opset() < 11 ? "below opset 11 both branches must give one shape" : "";
  Misfit misfit;
  for (size_t index = 0; index < yes.outputs().size() && misfit.reason.empty(); ++index) {
    const Value& result = *yes.outputs()[index].value;
    if (node.graph().Opset() < 13 && shapes.TypeOf(result).has_sequence_type())
      return {true, "below opset 13 a branch cannot give a sequence"};
    misfit = CompareValues(result, *no.outputs()[index].value, rule, shapes);
  }
  return misfit;
}

Misfit LoopMisfit(const Node& loop, const Graph& body, Shapes& shapes) {
  const Value& condition = *body.outputs()[0].value;
  if (const ElementType type = shapes.ElementTypeOf(condition); type != kUndefined && type != kBool)
    return {true, Text("its body gives the condition ", Quoted(condition.name()), " as ", NameOf(type), ", not bool")};
  Misfit misfit;
  for (size_t index = 2; index < loop.inputs().size() && misfit.reason.empty(); ++index)
    misfit = CompareValues(*loop.input(index), *body.outputs()[index - 1].value, "", shapes);
  return misfit;
}

Misfit ScanMisfit(const Node& scan, const Graph& body, Shapes& shapes) {
  const size_t skipped = SkippedByScan(scan);
  const size_t states = scan.inputs().size() - skipped - static_cast<size_t>(scan.Int("num_scan_inputs", 0));
  const std::string_view rule = skipped == 0 ? "a state must keep its shape" : "";
  Misfit misfit;
  for (size_t index = 0; index < states && misfit.reason.empty(); ++index)
    misfit = CompareValues(*scan.input(index + skipped), *body.outputs()[index].value, rule, shapes);
  return misfit;
}

}  // namespace

std::string SubgraphPortFault(const Node& node) {
  const bool is_loop = node.Is("Loop");
  const bool is_scan = node.Is("Scan");
  if (!is_loop && !is_scan && !node.Is("If")) return {};
  const size_t given = node.inputs().size();
  const size_t inputs = is_loop ? std::max<size_t>(given, 2) : is_scan ? given - SkippedByScan(node) : 0;
  const size_t outputs = node.outputs().size() + (is_loop ? 1 : 0);
  for (const Graph* body : node.Subgraphs()) {
    if (body->FedInputs().size() > inputs || body->inputs().size() < inputs || body->outputs().size() != outputs) {
      return Text("The subgraph ", Describe(*body), " needs ", Counted(inputs, "input"), " and ",
                  Counted(outputs, "output"), ", but has ", body->inputs().size(), " and ", body->outputs().size(),
                  ".");
    }
    if (is_loop && outputs + 1 < inputs) return Text(Locate(node), " has fewer outputs than values that it carries.");
    if (is_scan) return ScanFault(node, *body);
  }
  return {};
}

Misfit SubgraphMisfit(const Node& node, Shapes& shapes) {
  const std::vector<Graph*> graphs = node.Subgraphs();
  if (node.HasAttributeReference()) return {};
  if (node.Is("If") && graphs.size() == 2) return BranchMisfit(node, *graphs[0], *graphs[1], shapes);
  if (node.Is("Loop")) return LoopMisfit(node, *graphs[0], shapes);
  return node.Is("Scan") ? ScanMisfit(node, *graphs[0], shapes) : Misfit();
}

}  // namespace onnxsmith
