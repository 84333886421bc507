// Declared types against inferred ones, and inputs against what their operators take.
#include <unordered_map>

#include "analysis/basics.h"
#include "analysis/problems/checks.h"
#include "graph/schemas.h"
#include "graph/types.h"

namespace onnxsmith {
namespace {

using FormalParameter = onnx::OpSchema::FormalParameter;

void CheckPortType(const Port& port, std::string_view role, Shapes& shapes, ProblemList& problems) {
  const onnx::TypeProto& type = port.info->type();
  const bool is_tensor = type.has_tensor_type() || type.has_sparse_tensor_type();
  const bool untyped =
      type.value_case() == onnx::TypeProto::VALUE_NOT_SET || (is_tensor && ElementTypeOf(type) == kUndefined);
  if (!untyped && (!is_tensor || !DimsToJson(type).is_null())) return;
  const Value& value = *port.value;
  const bool is_fed = value.is_input() && !value.is_initializer();
  Culprit culprit = {nullptr, &value, !value.is_input() && shapes.DimsOf(value) ? Step("inferShapes") : Json()};
  if (untyped && is_fed) {
    problems.Error("MISSING_TYPE", culprit, role, Quoted(value.name()), " has no type.");
  } else {
    problems.Warning("MISSING_TYPE", culprit, role, Quoted(value.name()), " has no ", untyped ? "type." : "shape.",
                     kOnlyTheCheckerMinds);
  }
}

bool ContradictsDims(const onnx::TensorShapeProto& declared, const Dims& inferred) {
  if (static_cast<size_t>(declared.dim_size()) != inferred.size()) return true;
  for (size_t axis = 0; axis < inferred.size(); ++axis) {
    const onnx::TensorShapeProto::Dimension& dim = declared.dim(static_cast<int>(axis));
    if (!IsFixedSize(dim)) continue;
    if (inferred[axis].constant().value_or(dim.dim_value()) != dim.dim_value()) return true;
  }
  return false;
}

void CheckDeclaration(const Value& value, const onnx::TypeProto& declared, Shapes& shapes, ProblemList& problems) {
  if (!declared.has_tensor_type() || !value.is_defined()) return;
  const ElementType type = shapes.ElementTypeOf(value);
  const std::optional<Dims> dims = shapes.DimsOf(value);
  const bool other_type =
      type != kUndefined && ElementTypeOf(declared) != kUndefined && type != ElementTypeOf(declared);
  if (!other_type &&
      !(dims && declared.tensor_type().has_shape() && ContradictsDims(declared.tensor_type().shape(), *dims)))
    return;
  const std::string message = Text("The value ", Quoted(value.name()), InScope(value.graph()), " is declared as ",
                                   TypeText(declared), ", but is ", TypeText(shapes.TypeOf(value)), ".");
  Culprit culprit = {value.producer(), &value, Step("inferShapes")};
  if (other_type) {
    problems.Error("STALE_TYPE", culprit, message);
  } else {
    problems.Warning("STALE_SHAPE", culprit, message);
  }
}

void CheckDefaultOfInput(const Port& port, ProblemList& problems) {
  const std::optional<Tensor>& tensor = port.value->initializer();
  const onnx::TypeProto::Tensor& declared = port.info->type().tensor_type();
  if (!tensor || declared.elem_type() == kUndefined) return;
  const Dims dims(tensor->shape().begin(), tensor->shape().end());
  if (declared.elem_type() == tensor->type() && !(declared.has_shape() && ContradictsDims(declared.shape(), dims)))
    return;
  problems.Error("STALE_TYPE", {nullptr, port.value, Step("removeInitializersFromInputs")}, "Input ",
                 Quoted(port.value->name()), " is declared as ", TypeText(port.info->type()),
                 ", but its initializer is ", TypeText(TypeOfTensor(*tensor)), ".");
}

class InputChecker {
 public:
  InputChecker(Shapes& shapes, ProblemList& problems) : shapes_(&shapes), problems_(&problems) {}

  void Check(const Node& node) {
    const onnx::OpSchema* schema = SchemaOf(node);
    const bool is_known = schema != nullptr && node.graph().Opset(node.domain()) <= LatestOpset(node.domain());
    if (is_known && !schema->inputs().empty() && !ElementTypesFit(node, *schema)) return;
    // ONNX's inference is not shown subgraphs, so it misjudges the nodes that have them.
    if (!node.Subgraphs().empty()) return;
    const std::string conflict = shapes_->ConflictOf(node);
    if (conflict.empty()) return;
    const std::string message =
        Text("The inputs of ", Locate(node), " do not fit it: ", Printable(conflict.substr(0, 400)),
             conflict.ends_with('.') ? "" : ".");
    // Exporters write branches for shapes that never reach them.
    if (node.graph().is_main()) {
      problems_->Error("SHAPE_CONFLICT", {.node = &node}, message);
    } else {
      problems_->Warning("SHAPE_CONFLICT", {.node = &node}, message, " This is harmless if it never runs.");
    }
  }

 private:
  bool Takes(const FormalParameter& formal, ElementType type) {
    const auto [entry, is_new] = allowed_types_.emplace(&formal, 0);
    for (auto allowed = formal.GetTypes().begin(); is_new && allowed != formal.GetTypes().end(); ++allowed) {
      entry->second |= uint64_t{1} << onnx::Utils::DataTypeUtils::ToTypeProto(*allowed).tensor_type().elem_type();
    }
    return formal.GetTypes().empty() || (entry->second >> type & 1) != 0;
  }

  bool ElementTypesFit(const Node& node, const onnx::OpSchema& schema) {
    std::map<std::string_view, const Value*> first_of_constraint;
    for (size_t index = 0; index < node.inputs().size(); ++index) {
      const Value* input = node.input(index);
      const ElementType type = input != nullptr ? shapes_->ElementTypeOf(*input) : kUndefined;
      if (TraitsOf(type).kind == ElementClass::kUnknown) continue;
      const FormalParameter& formal = schema.inputs()[std::min(index, schema.inputs().size() - 1)];
      if (!Takes(formal, type)) {
        problems_->Error("TYPE_CONFLICT", {&node, input, {}}, Locate(node), " reads ", Quoted(input->name()),
                         ", but at opset ", node.graph().Opset(node.domain()), " its input ", formal.GetName(),
                         " cannot be ", NameOf(type), ".");
        return false;
      }
      if (!formal.GetIsHomogeneous()) continue;
      const Value* first = first_of_constraint.emplace(formal.GetTypeStr(), input).first->second;
      if (shapes_->ElementTypeOf(*first) == type) continue;
      problems_->Error("TYPE_CONFLICT", {&node, input, {}}, Locate(node), " needs inputs of one type, but ",
                       Quoted(first->name()), " is ", NameOf(shapes_->ElementTypeOf(*first)), " and ",
                       Quoted(input->name()), " is ", NameOf(type), ".");
      return false;
    }
    return true;
  }

  Shapes* shapes_;
  ProblemList* problems_;
  std::unordered_map<const FormalParameter*, uint64_t> allowed_types_;  // A bit for each element type.
};

}  // namespace

void CheckTypes(const Model& model, Shapes& shapes, ProblemList& problems) {
  InputChecker inputs(shapes, problems);
  for (const Graph* graph : model.AllGraphs()) {
    for (const Node* node = graph->first_node(); node != nullptr; node = node->next()) inputs.Check(*node);
    for (const Value* value : graph->Values()) {
      if (value->recorded_info() == nullptr || (value->is_input() && !graph->is_main())) continue;
      CheckDeclaration(*value, value->recorded_info()->type(), shapes, problems);
    }
    for (const Port& port : graph->outputs()) CheckDeclaration(*port.value, port.info->type(), shapes, problems);
  }
  for (const Port& port : model.graph().inputs()) {
    CheckPortType(port, "Input ", shapes, problems);
    CheckDefaultOfInput(port, problems);
  }
  for (const Port& port : model.graph().outputs()) CheckPortType(port, "Output ", shapes, problems);
}

}  // namespace onnxsmith
