// Before: past is [1,2,past_len,8] and mask is [1,total]. After past_len=127, seq=1: [1,2,127,8] and [1,128].
// Refused for a symbol that the model does not have, and for sizes at which a node could not run.
#include <algorithm>

#include "analysis/shapes.h"
#include "analysis/shapes/declarations.h"
#include "analysis/shapes/frame.h"
#include "edits/shapes/change_inputs.h"
#include "edits/shapes/consistency.h"
#include "edits/shapes/symbols.h"
#include "operation/alias.h"

namespace onnxsmith {
namespace {

SymbolValues ReadSymbolValues(Call& call) {
  std::vector<std::string> known = AllSymbols(call.model());
  const std::vector<std::string> declared = known;
  for (const std::string& text : declared) {
    for (const std::string& name : ParseDimParam(text).Symbols()) known.push_back(name);
  }
  SymbolValues values;
  for (const auto& [name, dim] : call.Argument("values").items()) {
    if (std::find(known.begin(), known.end(), name) == known.end()) {
      Refuse(Code::kNotFound, "The model has no symbol ", Quoted(name),
             declared.empty() ? ", nor any other." : Text(". It has ", QuotedList(declared), "."),
             Suggestion(name, known));
    }
    if (!dim.is_string() && dim.get<int64_t>() < 0)
      Refuse(Code::kBadArgument, "Give ", Quoted(name), " a size or a new name, not a negative number.");
    values.emplace(name, dim.is_string() ? Dim::Symbol(dim.get<std::string>()) : Dim(dim.get<int64_t>()));
  }
  return values;
}

// The sizes that the graph forces on symbols of the inputs: by a node that needs two sizes equal, or by an output that
// is declared with the symbol.
SymbolValues ForcedSymbols(const Model& model) {
  const std::vector<std::string> open = InputSymbols(model.graph());
  SymbolValues forced;
  const auto equate = [&](const Dim& left, const Dim& right) {
    const Dim difference = left - right;
    const std::vector<std::string> names = difference.Symbols();
    if (names.size() != 1 || std::find(open.begin(), open.end(), names[0]) == open.end()) return;
    const auto at = [&difference](int64_t size) {
      return difference.Substitute([size](const std::string&) { return Dim(size); });
    };
    const Dim slope = at(1) - at(0);
    if (difference != slope * Dim::Symbol(names[0]) + at(0)) return;
    const auto size = DivideExactly(Dim(0) - at(0), slope);
    if (size && size->constant().value_or(-1) >= 0) forced.emplace(names[0], *size);
  };
  Frame frame(model, false);
  for (const Node* node : model.graph().Nodes()) {
    for (const Requirement& pair : frame.RequirementsOf(*node)) equate(pair.left, pair.right);
  }
  for (const Port& port : model.graph().outputs()) {
    const std::optional<Dims> declared = FactOfType(port.info->type()).dims;
    const std::optional<Dims>& inferred = frame.Of(*port.value).dims;
    for (size_t axis = 0; declared && inferred && declared->size() == inferred->size() && axis < declared->size();
         ++axis) {
      if ((*declared)[axis].symbol() && (*inferred)[axis].constant()) equate((*declared)[axis], (*inferred)[axis]);
    }
  }
  return forced;
}

// What was forced before the edit does not depend on it, and is left alone.
void DeriveSymbols(Call& call, const SymbolValues& forced_before) {
  while (true) {
    SymbolValues derived = ForcedSymbols(call.model());
    std::erase_if(derived, [&forced_before](const auto& entry) { return forced_before.contains(entry.first); });
    if (derived.empty()) return;
    for (const auto& [name, size] : derived) call.Note("Derived ", Quoted(name), " = ", size.ToString(), ".");
    SubstituteSymbols(call.model(), derived);
  }
}

// A symbol that no input has cannot be made so by declaring it.
void CheckOutputSizes(const Model& model, const std::vector<Port>& outputs_before, const std::vector<std::string>& fed,
                      const SymbolValues& values) {
  Shapes shapes(model, Shapes::Trust::kElementTypes);
  for (const Port& port : outputs_before) {
    const auto& declared = port.info->type().tensor_type().shape().dim();
    const Dims inferred = shapes.DimsOf(*port.value).value_or(Dims());
    for (int axis = 0; static_cast<size_t>(declared.size()) == inferred.size() && axis < declared.size(); ++axis) {
      const auto given = values.find(declared[axis].dim_param());
      if (given == values.end() || !given->second.constant() || given->second == inferred[axis]) continue;
      // Exporters reuse an input's symbol for other sizes, and then the graph is right.
      const bool unknown = !inferred[axis].is_expressible() && inferred[axis].Symbols().empty();
      if (unknown || std::count(fed.begin(), fed.end(), given->first) > 0) continue;
      Refuse(Code::kShapeMismatch, Quoted(given->first), " cannot be ", given->second.ToString(),
             ": the graph makes output ", Quoted(port.value->name()), ' ', DimsText(inferred),
             ". Set the inputs' symbols.");
    }
  }
}

void ReportDynamicSizes(Call& call) {
  const Graph& graph = call.model().graph();
  const std::vector<std::string> symbols = InputSymbols(graph);
  if (!symbols.empty()) return call.Note("Still dynamic: ", QuotedList(symbols), ".");
  std::vector<std::string> names;
  for (const auto* ports : {&graph.inputs(), &graph.outputs()}) {
    for (const Port& port : *ports) {
      const Fact fact = FactOfType(port.info->type());
      if (!fact.dims || !ConstantsOf(*fact.dims)) names.push_back(port.value->name());
    }
  }
  if (names.empty()) return call.Note("Every input and output now has a fixed shape.");
  call.Note("Still dynamic: the shape of ", QuotedList(names), ".");
}

void RunSetSymbols(Call& call) {
  Model& model = call.model();
  RefreshStaleShapes(model);
  const SymbolValues values = ReadSymbolValues(call);
  const InterfaceReport report(model);
  const std::vector<Port> outputs_before = model.graph().outputs();
  const std::vector<std::string> fed = InputSymbols(model.graph());
  const ConsistencyCheck check(model);
  const SymbolValues forced_before = ForcedSymbols(model);
  SubstituteSymbols(model, values);
  DeriveSymbols(call, forced_before);
  check.Confirm("");
  CheckOutputSizes(model, outputs_before, fed, values);
  ReviseDeclarations(model, Revision::kAll);
  report.Write(call);
  ReportDynamicSizes(call);
}

const Registration kSetSymbols({
    .name = "setSymbols",
    .group = "Shapes",
    .help = "Fixes or renames symbolic dimensions by name, in every scope.",
    .parameters = {AlsoNamed("symbols", Required("values", Kind::kDimMap,
                                                 "A size or a new name for each symbol: past_len=127 seq=1."))},
    .run = RunSetSymbols,
    .details =
        "Symbols that follow from the given ones are derived, and the report says what stays dynamic. Sizes at which a "
        "node could not run are refused. `info` lists a model's symbols.",
});

}  // namespace
}  // namespace onnxsmith
