// After: the model has a further input. If it names an inner value or a constant, the user now feeds that value, and
// its producer goes once none of its results is needed. A value in a function gets it through every call.
// Refused: an input that exists, and one whose type or rank is neither given nor inferable.
#include <algorithm>
#include <map>

#include "edits/common/node_builder.h"
#include "edits/common/parameters.h"
#include "edits/common/ports.h"
#include "edits/common/shapes_in_calls.h"
#include "edits/common/wiring.h"
#include "graph/constants.h"
#include "graph/rewiring.h"

namespace onnxsmith {
namespace {

// The value that carries the model's `input` where `graph` can read it. Functions see nothing but their own inputs.
Value& CarriedInto(Graph& graph, Value& input) {
  std::map<Id, Value*> formals;
  std::vector<Graph*> widened;
  const auto carrier_in = [&](Graph& function) -> Value& {
    if (!function.is_function()) return input;
    Value*& formal = formals[function.id()];
    if (formal != nullptr) return *formal;
    formal = &function.NewValue(input.name());
    function.InsertInput(function.inputs().size(), Port(*formal));
    widened.push_back(&function);
    return *formal;
  };
  Value& carrier = carrier_in(graph.Root());
  while (!widened.empty()) {
    const Graph& function = *widened.back();
    widened.pop_back();
    for (Node* call : CallsOf(function))
      call->SetInput(function.inputs().size() - 1, &carrier_in(call->graph().Root()));
  }
  return carrier;
}

// Returns what the removed producer read.
std::vector<Value*> Undefine(Call& call, Value& value) {
  if (value.is_initializer()) RemoveConstant(value);
  Node* producer = value.producer();
  if (producer == nullptr) return {};
  const auto is_needed = [&value](const Value* other) {
    return other != nullptr && other != &value && other->is_read();
  };
  if (std::any_of(producer->outputs().begin(), producer->outputs().end(), is_needed)) {
    producer->SetOutput(value.output_index(), &value.graph().NewValue(value.name() + "_unused"));
    return {};
  }
  std::vector<Value*> reads = producer->Reads();
  call.Note("Removed ", Describe(*producer), ".");
  producer->Remove();
  return reads;
}

// A value of the main graph that takes the name of `inner`, if no other scope has that too.
Value& TakeNameOutward(Value& inner) {
  Model& model = inner.graph().model();
  const std::string name = inner.name();
  inner.Rename(model.FreshValueName(name + "_fed"));
  return model.graph().NewValue(name);
}

void RunAddInput(Call& call) {
  Model& model = call.model();
  const std::string name = call.String("name");
  if (model.ValuesNamed(name).empty()) {
    Value& value = ClaimName(model.graph(), name);
    if (!call.Has("dtype") || !call.Has("shape")) {
      Refuse(Code::kBadArgument, "The model has no value ", Quoted(name),
             ", so the new input needs 'dtype' and 'shape'.");
    }
    return AddModelInput(call, value, WithGivenType(call, {}));
  }
  Value& value = call.GetValue("name");
  Graph& graph = value.graph();
  if (value.is_input() && !ConstantOf(&value)) {
    Refuse(Code::kNameTaken, Quoted(name), " is already an input of ", Describe(graph), ".");
  }
  const onnx::TypeProto type = RequirePortType(value, WithGivenType(call, ShapesInCalls(model).TypeOf(value)));
  const std::vector<Value*> reads = Undefine(call, value);
  Value& input = graph.is_main() ? value : TakeNameOutward(value);
  AddModelInput(call, input, type);
  if (!graph.is_main()) {
    Value& source = CarriedInto(graph, input);
    value.RedirectUses(source);
    if (value.is_output()) HandOver(NodeBuilder(graph, nullptr, name).Add("Identity", {&source}), value);
  } else if (value.is_output()) {
    UpdateDeclaredTypes(value, type);
  }
  input.MarkStale();
  PruneOrReport(call, reads);
}

const Registration kAddInput({
    .name = "addInput",
    .group = "Inputs and outputs",
    .help = "Adds an input, or makes an inner value or a constant one.",
    .parameters = Concatenated({
        {Required("name", Kind::kValue, "A new name, or the value that is to be fed.")},
        PortTypeParameters(),
        {PruneParameter(), ScopeParameter()},
    }),
    .run = RunAddInput,
    .details = "An inner value loses its producer, and a constant its data. The value may lie in a subgraph or a "
               "function; the input is always the model's.",
});

}  // namespace
}  // namespace onnxsmith
