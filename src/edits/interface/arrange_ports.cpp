// After: inputs or outputs of the model, or of a function and its calls, are gone or in another order.
// Refused: removing an input that is read and has no initializer, or a function's output that a caller reads.
#include <algorithm>
#include <map>

#include "edits/common/listed_initializers.h"
#include "edits/common/parameters.h"
#include "edits/common/ports.h"
#include "edits/common/wiring.h"

namespace onnxsmith {
namespace {

struct PortChoice {
  std::vector<size_t> named;  // In the order given.
  std::vector<size_t> others;
};

PortChoice ChoosePorts(const Graph& graph, Side side, const std::vector<std::string>& names) {
  PortChoice choice;
  const std::vector<Port>& ports = PortsOn(graph, side);
  std::vector<bool> is_named(ports.size());
  std::map<std::string, uint64_t> places;
  for (size_t index = ports.size(); index-- > 0;) places[ports[index].value->name()] = index;
  for (const std::string& name : SplitNames(graph.model(), names)) {
    const auto place = places.find(name);
    const size_t index = place != places.end() ? static_cast<size_t>(place->second) : FindPort(graph, side, name);
    if (is_named[index]) Refuse(Code::kBadArgument, Quoted(name), " is named twice.");
    is_named[index] = true;
    choice.named.push_back(index);
  }
  for (size_t index = 0; index < is_named.size(); ++index) {
    if (!is_named[index]) choice.others.push_back(index);
  }
  return choice;
}

void RunRemoveInputs(Call& call) {
  Graph& graph = InterfaceScope(call);
  const PortChoice choice = ChoosePorts(graph, Side::kInput, call.Strings("names"));
  for (const size_t index : choice.named) {
    const Value& value = *graph.inputs()[index].value;
    if (!value.is_initializer()) RequireUnread(value);
    call.Note("Removed the input ", Quoted(value.name()), value.is_initializer() ? "; its initializer stays." : ".");
    if (value.is_initializer() && call.model().ir_version() < 4) {
      AllowUnlistedInitializers(call.model());
      call.Note("Raised the IR version to 4, the first that allows this.");
    }
  }
  RearrangePorts(graph, Side::kInput, choice.others);
}

void RunRemoveOutputs(Call& call) {
  Graph& graph = InterfaceScope(call);
  const std::string_view list = OneOf(call, {"names", "keep"});
  PortChoice choice = ChoosePorts(graph, Side::kOutput, call.Strings(list));
  if (list == "keep") std::swap(choice.named, choice.others);
  std::sort(choice.others.begin(), choice.others.end());
  std::vector<Value*> removed;
  for (const size_t index : choice.named) {
    removed.push_back(graph.outputs()[index].value);
    call.Note("Removed the output ", Quoted(removed.back()->name()), ".");
  }
  RearrangePorts(graph, Side::kOutput, choice.others);
  if (graph.outputs().empty()) call.Warn("No output is left in ", Describe(graph), ": add one with addOutput.");
  PruneOrReport(call, removed);
}

void Reorder(Call& call, Side side) {
  Graph& graph = InterfaceScope(call);
  PortChoice choice = ChoosePorts(graph, side, call.Strings("names"));
  choice.named.insert(choice.named.end(), choice.others.begin(), choice.others.end());
  if (std::is_sorted(choice.named.begin(), choice.named.end())) return;
  RearrangePorts(graph, side, choice.named);
  call.Note("The ", side == Side::kInput ? "inputs" : "outputs", " now start with ", QuotedList(call.Strings("names")),
            ".");
}

const Registration kRemoveInputs({
    .name = "removeInputs",
    .group = "Inputs and outputs",
    .help = "Removes inputs that nothing reads, or that have an initializer.",
    .parameters = {Required("names", Kind::kValues, "The inputs."), InterfaceScopeParameter()},
    .run = RunRemoveInputs,
    .details = "To remove an input that is read, give it a value with freezeInput.",
});

const Registration kRemoveOutputs({
    .name = "removeOutputs",
    .group = "Inputs and outputs",
    .help = "Removes outputs, by those to drop or those to keep.",
    .parameters =
        {
            Optional("names", Kind::kValues, "The outputs to remove."),
            Optional("keep", Kind::kValues, "The outputs to keep, in place of names."),
            PruneParameter(),
            InterfaceScopeParameter(),
        },
    .run = RunRemoveOutputs,
});

const Registration kReorderInputs({
    .name = "reorderInputs",
    .group = "Inputs and outputs",
    .help = "Puts the inputs in another order.",
    .parameters = {Required("names", Kind::kValues, "The inputs that come first; the rest keep their order."),
                   InterfaceScopeParameter()},
    .run = [](Call& call) { Reorder(call, Side::kInput); },
});

const Registration kReorderOutputs({
    .name = "reorderOutputs",
    .group = "Inputs and outputs",
    .help = "Puts the outputs in another order.",
    .parameters = {Required("names", Kind::kValues, "The outputs that come first; the rest keep their order."),
                   InterfaceScopeParameter()},
    .run = [](Call& call) { Reorder(call, Side::kOutput); },
});

}  // namespace
}  // namespace onnxsmith
