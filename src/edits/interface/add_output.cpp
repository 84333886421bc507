// After: inner values are outputs of the model too. One in a Loop or Scan body comes out stacked, an entry for each
// step; one in an If branch comes out empty when the other branch runs; one in a function passes through its call.
// Refused: a value whose type or rank is neither given nor inferable, or that lies in a function with several calls.
#include <algorithm>
#include <set>

#include "analysis/basics.h"
#include "edits/common/node_builder.h"
#include "edits/common/parameters.h"
#include "edits/common/ports.h"
#include "edits/common/shapes_in_calls.h"
#include "edits/common/wiring.h"
#include "graph/constants.h"
#include "graph/types.h"

namespace onnxsmith {
namespace {

struct TypedValue {
  Value* value;
  onnx::TypeProto type;
};

void AppendOutput(Graph& graph, Value& value, const onnx::TypeProto& type) {
  // Runtimes want each output of a body to be made by a node of its own.
  const bool is_own = value.producer() != nullptr && !value.is_output();
  Value& own = is_own ? value : NodeBuilder(graph, nullptr, value.name()).Add("Identity", {&value});
  graph.InsertOutput(graph.outputs().size(), graph.is_function() ? Port(own) : Port(own, type));
}

Node& SoleCallOf(const Graph& function, const Value& value) {
  const std::vector<Node*> calls = CallsOf(function);
  if (calls.size() != 1) {
    Refuse(Code::kAmbiguous, Quoted(value.name()), " lies in ", Describe(function), ", which has ",
           Counted(calls.size(), "call"), ". Use inlineFunctions first.");
  }
  return *calls[0];
}

// Gives the other branch an empty tensor of the same rank (a zero, for a scalar), so that the sizes become unknown.
void MatchInOtherBranch(Call& call, const Graph& branch, TypedValue& lifted) {
  const Node& owner = *branch.owner();
  onnx::TensorShapeProto& shape = *lifted.type.mutable_tensor_type()->mutable_shape();
  if (branch.Opset() < 11 && shape.dim_size() > 0) {
    Refuse(Code::kUnsupported, "Below opset 11 both branches of ", Describe(owner), " must give the same shapes. Use ",
           "convertOpset first.");
  }
  const Shape empty(shape.dim_size(), 0);
  const Tensor filler = ZeroTensor(ElementTypeOf(lifted.type), empty);
  for (Graph* other : owner.Subgraphs()) {
    if (other == &branch) continue;
    AppendOutput(*other, AddConstant(*other, lifted.value->name() + "_absent", filler), TypeOfTensor(filler));
  }
  for (auto& dim : *shape.mutable_dim()) dim.Clear();
  call.Note("It is ", empty.empty() ? "zero" : "empty", " when ", Describe(owner), " takes its other branch.");
}

void StackOverSteps(Call& call, Node& owner, TypedValue& lifted) {
  ExtendScanLists(owner);
  onnx::TensorShapeProto stacked;
  stacked.add_dim();
  if (owner.Is("Scan") && owner.graph().Opset() < 9) stacked.add_dim();  // The first Scan has a batch axis too.
  stacked.MergeFrom(lifted.type.tensor_type().shape());
  *lifted.type.mutable_tensor_type()->mutable_shape() = stacked;
  call.Note("It is stacked along a new first axis, an entry for each step of ", Describe(owner), ".");
}

// Makes the value a result of the node that holds or calls its graph. That result takes over its name.
void LiftOneScope(Call& call, TypedValue& lifted) {
  Value& inner = *lifted.value;
  Graph& graph = inner.graph();
  Node& owner = graph.is_function() ? SoleCallOf(graph, inner) : *graph.owner();
  const bool is_loop = owner.Is("Loop") || owner.Is("Scan");
  if (!graph.is_function() && (!(is_loop || owner.Is("If")) || !lifted.type.has_tensor_type())) {
    Refuse(Code::kUnsupported, Quoted(inner.name()), " cannot be passed out of ", Describe(graph), ".");
  }
  // A Loop's body gives its condition first, which the node does not.
  const size_t skipped = owner.Is("Loop") && !graph.outputs().empty() ? 1 : 0;
  const size_t slot = graph.outputs().size() - skipped;
  if (owner.outputs().size() > slot) Refuse(Code::kBadModel, Describe(owner), " has more outputs than its body.");
  const std::string name = inner.name();
  AppendOutput(graph, inner, lifted.type);
  if (is_loop) StackOverSteps(call, owner, lifted);
  if (owner.Is("If")) MatchInOtherBranch(call, graph, lifted);
  inner.Rename(call.model().FreshValueName(name + "_inner"));
  lifted.value = &owner.graph().NewValue(name);
  owner.SetOutput(slot, lifted.value);
}

bool IsModelOutput(const Value& value) {
  const std::vector<Graph*>& graphs = value.output_of();
  return std::find(graphs.begin(), graphs.end(), &value.graph().model().graph()) != graphs.end();
}

void Expose(Call& call, TypedValue exposed) {
  if (IsModelOutput(*exposed.value)) return call.Note(Quoted(exposed.value->name()), " is an output already.");
  if (!exposed.value->is_defined()) Refuse(Code::kBadModel, "Nothing defines ", Quoted(exposed.value->name()), ".");
  RequirePortType(*exposed.value, exposed.type);
  std::set<Id> left;
  while (!exposed.value->graph().is_main()) {
    if (!left.insert(exposed.value->graph().id()).second)
      Refuse(Code::kCycle, "The model's functions call themselves.");
    LiftOneScope(call, exposed);
  }
  AddModelOutput(call, *exposed.value, exposed.type);
  call.result()["outputs"].push_back(exposed.value->name());
}

void RequireAgreement(const Value& value, const onnx::TypeProto& given, const onnx::TypeProto& inferred) {
  const ElementType type = ElementTypeOf(inferred);
  const bool type_differs =
      inferred.value_case() != onnx::TypeProto::VALUE_NOT_SET &&
      (given.value_case() != inferred.value_case() || (type != kUndefined && type != ElementTypeOf(given)));
  const auto& left = given.tensor_type().shape().dim();
  const auto& right = inferred.tensor_type().shape().dim();
  bool shape_differs = inferred.tensor_type().has_shape() && left.size() != right.size();
  for (int axis = 0; axis < std::min(left.size(), right.size()); ++axis) {
    const bool fixed = left[axis].has_dim_value() && right[axis].has_dim_value();
    shape_differs = shape_differs || (fixed && left[axis].dim_value() != right[axis].dim_value());
  }
  if (!type_differs && !shape_differs) return;
  Refuse(type_differs ? Code::kTypeMismatch : Code::kShapeMismatch, Quoted(value.name()), " is ", TypeText(inferred),
         ", not ", TypeText(given), ".", type_differs ? " To cast it, add it as it is and use setOutputType." : "");
}

void RunAddOutput(Call& call) {
  Value& value = call.GetValue("name");
  const onnx::TypeProto inferred = ShapesInCalls(call.model()).TypeOf(value);
  const onnx::TypeProto type = WithGivenType(call, inferred);
  RequireAgreement(value, type, inferred);
  call.result()["outputs"] = Json::array();
  Expose(call, {&value, type});
}

void RunExposeValues(Call& call) {
  if (!call.Has("names") && !call.Has("nodes")) Refuse(Code::kBadArgument, "Give 'names', 'nodes' or both.");
  std::vector<Value*> values = call.GetValues("names");
  for (const Node* node : call.GetNodes("nodes"))
    values.insert(values.end(), node->outputs().begin(), node->outputs().end());
  std::vector<TypedValue> typed;
  std::set<Id> seen;
  ShapesInCalls shapes(call.model());
  for (Value* value : values) {
    if (value != nullptr && seen.insert(value->id()).second) typed.push_back({value, shapes.TypeOf(*value)});
  }
  call.result()["outputs"] = Json::array();
  for (const TypedValue& one : typed) Expose(call, one);
}

const Registration kAddOutput({
    .name = "addOutput",
    .group = "Inputs and outputs",
    .help = "Makes an inner value an output of the model.",
    .parameters =
        Concatenated({{Required("name", Kind::kValue, "The value.")}, PortTypeParameters(), {ScopeParameter()}}),
    .run = RunAddOutput,
    .result = "NewOutputs",
    .details = "A value in a Loop or Scan body comes out stacked, an entry for each step. One in an If branch is empty "
               "(a scalar: zero) when the other branch runs. One in a function passes through its only call. A type or "
               "shape that contradicts the graph is refused.",
});

const Registration kExposeValues({
    .name = "exposeValues",
    .group = "Inputs and outputs",
    .help = "Makes several inner values outputs, by name or by the nodes that make them.",
    .parameters =
        {
            Optional("names", Kind::kValues, "The values."),
            Optional("nodes", Kind::kNodes, "Nodes whose results are exposed, such as all of one operator."),
            ScopeParameter(),
        },
    .run = RunExposeValues,
    .result = "NewOutputs",
    .details = "As addOutput for each, with inferred types.",
});

}  // namespace
}  // namespace onnxsmith
