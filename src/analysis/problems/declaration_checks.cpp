// Declared types against inferred ones, and against what ONNX asks of a model's inputs and outputs.
#include "analysis/problems/checks.h"
#include "graph/types.h"

namespace onnxsmith {
namespace {

// The element type that the readers of an untyped value leave it no choice about; else kUndefined.
ElementType TypeThatReadersNeed(const Value& value, Shapes& shapes) {
  const auto type_of = [&shapes](const Value& other) { return shapes.ElementTypeOf(other); };
  for (const Use& use : value.uses()) {
    if (const ElementType type = TypeNeededAt(*use.node, use.index, type_of); type != kUndefined) return type;
  }
  return kUndefined;
}

void CheckPortType(const Port& port, std::string_view role, Shapes& shapes, ProblemList& problems) {
  const onnx::TypeProto& type = port.info->type();
  const bool is_tensor = type.has_tensor_type() || type.has_sparse_tensor_type();
  const bool untyped =
      type.value_case() == onnx::TypeProto::VALUE_NOT_SET || (is_tensor && ElementTypeOf(type) == kUndefined);
  const bool has_shape =
      (type.has_tensor_type() ? type.tensor_type().has_shape() : type.sparse_tensor_type().has_shape());
  if (!untyped && (!is_tensor || has_shape)) return;
  const Value& value = *port.value;
  const bool is_fed = value.is_input() && !value.is_initializer();
  Culprit culprit = {.value = &value};
  if (untyped && is_fed) {
    if (const ElementType needed = TypeThatReadersNeed(value, shapes); needed != kUndefined) {
      culprit.repair = Step("setInputType", {{"name", value.name()}, {"dtype", NameOf(needed)}});
    } else {
      culprit.needs = "Its element type, through setInputType.";
    }
    return problems.Error("MISSING_TYPE", culprit, role, Quoted(value.name()), " has no type.");
  }
  if (!value.is_input() && shapes.DimsOf(value)) {
    culprit.repair = Step("inferShapes");
  } else {
    culprit.needs = "Its shape, through setShapes.";
  }
  problems.Formality("MISSING_TYPE", culprit, role, Quoted(value.name()), " has no ", untyped ? "type." : "shape.");
}

bool ContradictsDims(const onnx::TypeProto& type, const std::optional<Dims>& inferred) {
  if (!inferred || !type.tensor_type().has_shape()) return false;
  const onnx::TensorShapeProto& declared = type.tensor_type().shape();
  if (static_cast<size_t>(declared.dim_size()) != inferred->size()) return true;
  for (size_t axis = 0; axis < inferred->size(); ++axis) {
    const onnx::TensorShapeProto::Dimension& dim = declared.dim(static_cast<int>(axis));
    if (IsFixedSize(dim) && (*inferred)[axis].constant().value_or(dim.dim_value()) != dim.dim_value()) return true;
  }
  return false;
}

bool ContradictsType(const Value& value, const onnx::TypeProto& declared, Shapes& shapes) {
  if (const ElementType type = shapes.ElementTypeOf(value); type != kUndefined) {
    return declared.has_sequence_type() || declared.has_map_type() ||
           (ElementTypeOf(declared) != kUndefined && ElementTypeOf(declared) != type);
  }
  const onnx::TypeProto inferred = shapes.TypeOf(value);
  if (!inferred.has_sequence_type()) return false;
  const ElementType items = ElementTypeOf(inferred.sequence_type().elem_type());
  const ElementType said = ElementTypeOf(declared.sequence_type().elem_type());
  return declared.has_tensor_type() || (items != said && items != kUndefined && said != kUndefined);
}

void CheckDeclaration(const Value& value, const onnx::TypeProto& declared, Shapes& shapes, ProblemList& problems) {
  if (!value.is_defined() || declared.value_case() == onnx::TypeProto::VALUE_NOT_SET) return;
  const bool other_type = ContradictsType(value, declared, shapes);
  if (!other_type && !ContradictsDims(declared, shapes.DimsOf(value))) return;
  const std::string message = Text("The value ", Quoted(value.name()), InScope(value.graph()), " is declared as ",
                                   TypeText(declared), ", but is ", TypeText(shapes.TypeOf(value)), ".");
  Culprit culprit = {value.producer(), &value, Step("inferShapes")};
  const Node* owner = value.graph().owner();
  if (!other_type && value.is_input() && owner != nullptr && owner->Is("Scan"))
    return problems.Error("STALE_SHAPE", culprit, message);
  if (!other_type) {
    problems.Warning("STALE_SHAPE", culprit, message);
    return;
  }
  if (value.graph().is_main() && value.is_output())
    culprit.caution = Text("The output ", Quoted(value.name()), " gets the type that the graph gives it.");
  problems.Error("STALE_TYPE", culprit, message);
}

void CheckDefaultOfInput(const Port& port, ProblemList& problems) {
  const std::optional<Tensor>& tensor = port.value->initializer();
  const onnx::TypeProto& declared = port.info->type();
  if (!tensor || ElementTypeOf(declared) == kUndefined) return;
  const Dims dims(tensor->shape().begin(), tensor->shape().end());
  if (ElementTypeOf(declared) == tensor->type() && !ContradictsDims(declared, dims)) return;
  const std::string name = port.value->name();
  problems.Error("STALE_TYPE",
                 {.value = port.value,
                  .repair = Step("removeInputs", {{"names", Json::array({name})}}),
                  .caution = Text(Quoted(name), " keeps its initializer, and can no longer be fed.")},
                 "Input ", Quoted(name), " is declared as ", TypeText(declared), ", but its initializer is ",
                 TypeText(TypeOfTensor(*tensor)), ".");
}

}  // namespace

void CheckDeclarations(const Model& model, Shapes& shapes, ProblemList& problems) {
  for (const Graph* graph : model.AllGraphs()) {
    for (const Value* value : graph->Values()) {
      if (value->recorded_info() == nullptr || (value->is_input() && !graph->is_main())) continue;
      CheckDeclaration(*value, value->recorded_info()->type(), shapes, problems);
    }
    for (const Port& port : graph->outputs()) CheckDeclaration(*port.value, port.info->type(), shapes, problems);
    if (graph->owner() == nullptr) continue;
    for (const Port& port : graph->inputs()) CheckDeclaration(*port.value, port.info->type(), shapes, problems);
  }
  for (const Port& port : model.graph().inputs()) {
    CheckPortType(port, "Input ", shapes, problems);
    CheckDefaultOfInput(port, problems);
  }
  for (const Port& port : model.graph().outputs()) CheckPortType(port, "Output ", shapes, problems);
}

}  // namespace onnxsmith
