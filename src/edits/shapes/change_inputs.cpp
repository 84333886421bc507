// A dynamic axis needs only a new declaration and a check. A fixed one is traced, and the graph is patched.
#include "edits/shapes/change_inputs.h"

#include <algorithm>
#include <map>
#include <memory>
#include <set>

#include "analysis/basics.h"
#include "analysis/shapes.h"
#include "analysis/shapes/declarations.h"
#include "edits/model/inline_functions.h"
#include "edits/shapes/consistency.h"
#include "edits/shapes/symbols.h"
#include "edits/shapes/trace/trace.h"
#include "graph/types.h"

namespace onnxsmith {
namespace {

constexpr std::string_view kForceAdvice = " With force, only the declaration changes.";

const onnx::TensorShapeProto::Dimension& DeclaredDimAt(const Model& model, const InputAxis& place) {
  return FedTensorType(model, place.input).shape().dim(static_cast<int>(place.axis));
}

void DeclareDim(Model& model, const InputAxis& place, const Dim& dim, bool stale) {
  Graph& graph = model.graph();
  for (size_t i = 0; i < graph.inputs().size(); ++i) {
    Value& value = *graph.inputs()[i].value;
    if (value.name() != place.input) continue;
    onnx::ValueInfoProto info = *graph.inputs()[i].info;
    WriteDim(dim,
             *info.mutable_type()->mutable_tensor_type()->mutable_shape()->mutable_dim(static_cast<int>(place.axis)));
    if (value.recorded_info() != nullptr) value.RecordType(info.type());
    graph.SetInput(i, Port(value, std::move(info)));
    if (stale) value.MarkStale();
  }
}

// The symbols of which every axis among the inputs is to become one and the same dimension.
SymbolValues SymbolsChangedEverywhere(const Model& model, const std::vector<DimRequest>& requests) {
  const auto key = [](const std::string& input, size_t axis) { return Text(axis, ' ', input); };
  std::map<std::string, Dim> asked;
  for (const DimRequest& request : requests) asked.emplace(key(request.place.input, request.place.axis), request.dim);
  SymbolValues changed;
  std::set<std::string> divided = {"", "?", "None"};
  for (const Port& port : model.graph().inputs()) {
    const auto& dims = port.info->type().tensor_type().shape().dim();
    for (int axis = 0; axis < dims.size(); ++axis) {
      const std::string& symbol = dims[axis].dim_param();
      const auto request = asked.find(key(port.value->name(), static_cast<size_t>(axis)));
      if (request == asked.end() || changed.emplace(symbol, request->second).first->second != request->second)
        divided.insert(symbol);
    }
  }
  for (const std::string& symbol : divided) changed.erase(symbol);
  return changed;
}

void ChangeDynamicAxes(Model& model, const std::vector<DimRequest>& requests) {
  const SymbolValues renamed = SymbolsChangedEverywhere(model, requests);
  std::vector<bool> stale;
  for (const DimRequest& request : requests) {
    const std::string& symbol = DeclaredDimAt(model, request.place).dim_param();
    stale.push_back(!symbol.empty() && !renamed.contains(symbol));
  }
  SubstituteSymbols(model, renamed);
  for (size_t i = 0; i < requests.size(); ++i) DeclareDim(model, requests[i].place, requests[i].dim, stale[i]);
  ReviseDeclarations(model, Revision::kAdoptInputSymbols);
}

std::vector<SizeChange> GroupFixedAxes(const Model& model, const std::vector<DimRequest>& requests) {
  std::vector<SizeChange> changes;
  std::vector<const DimRequest*> founders;
  for (const DimRequest& request : requests) {
    const int64_t from = DeclaredDimAt(model, request.place).dim_value();
    if (from == 0 || request.dim == 0) {
      Refuse(Code::kUnsupported, "Axis ", request.place.axis, " of ", Quoted(request.place.input),
             " cannot be traced to or from a size of 0.", kForceAdvice);
    }
    size_t group = 0;
    for (; group < changes.size(); ++group) {
      const bool both_fresh =
          request.fresh && founders[group]->fresh && founders[group]->place.axis == request.place.axis;
      if (changes[group].from == from && (changes[group].to == request.dim || both_fresh)) break;
    }
    if (group == changes.size()) {
      changes.push_back({from, request.dim, {}});
      founders.push_back(&request);
    }
    changes[group].axes.push_back(request.place);
  }
  return changes;
}

std::string DescribeChanges(const std::vector<SizeChange>& changes) {
  std::vector<std::string> parts;
  for (const SizeChange& change : changes) {
    parts.push_back(Text("axis ", change.axes[0].axis, " of ", Quoted(change.axes[0].input), " from ", change.from,
                         " to ", Printable(change.to.ToString())));
  }
  return Join(parts, " and ");
}

bool IsOnFirstAxis(const SizeChange& change) {
  return std::any_of(change.axes.begin(), change.axes.end(), [](const InputAxis& place) { return place.axis == 0; });
}

// An output as it was declared, with the traced sizes on the axes that vary.
struct ExpectedOutput {
  onnx::TypeProto type;
  std::vector<bool> varies;
};

std::vector<ExpectedOutput> ExpectOutputs(Call& call, Trace& trace) {
  std::vector<ExpectedOutput> outputs;
  for (const Port& port : call.model().graph().outputs()) {
    ExpectedOutput& expected = outputs.emplace_back(ExpectedOutput{port.info->type()});
    const Traced output = trace.Of(port.value);
    if (!output.FirstVaryingAxis() || !output.fact.dims) continue;
    if (output.lifted)
      call.Warn("Output ", Quoted(port.value->name()), " had its batch axis squeezed away, and now has it in front.");
    auto& shape = *expected.type.mutable_tensor_type()->mutable_shape();
    const bool same_rank = static_cast<size_t>(shape.dim_size()) == output.factors.size();
    if (!same_rank) shape.Clear();
    for (size_t axis = 0; axis < output.factors.size(); ++axis) {
      auto& dim = same_rank ? *shape.mutable_dim(static_cast<int>(axis)) : *shape.add_dim();
      expected.varies.push_back(!output.factors[axis].empty());
      if (!same_rank || expected.varies.back()) WriteDim(trace.sizes().New((*output.fact.dims)[axis]), dim);
    }
  }
  return outputs;
}

// The patched graph is inferred afresh, and must give the sizes that the trace expected.
void DeclareOutputs(Model& model, const std::vector<ExpectedOutput>& outputs) {
  RefreshStaleShapes(model);
  Graph& graph = model.graph();
  for (size_t i = 0; i < outputs.size(); ++i) {
    Value& value = *graph.outputs()[i].value;
    onnx::ValueInfoProto info = *graph.outputs()[i].info;
    const auto& expected = outputs[i].type.tensor_type().shape().dim();
    if (expected.empty() || info.type().tensor_type().shape().dim_size() != expected.size()) continue;
    for (int axis = 0; axis < expected.size(); ++axis) {
      auto& dim = *info.mutable_type()->mutable_tensor_type()->mutable_shape()->mutable_dim(axis);
      const bool varies = !outputs[i].varies.empty() && outputs[i].varies[axis];
      if (varies && dim.has_dim_value() &&
          (!expected[axis].has_dim_value() || dim.dim_value() != expected[axis].dim_value())) {
        Refuse(Code::kChangesResult, "Axis ", axis, " of output ", Quoted(value.name()), " did not follow the change.",
               kForceAdvice);
      }
      if (!dim.has_dim_value()) dim = expected[axis];
    }
    graph.SetOutput(i, Port(value, std::move(info)));
  }
}

class FixedAxisChanger {
 public:
  explicit FixedAxisChanger(Call& call) : call_(&call), allow_mixing_(call.Boolean("allowMixing")) {}

  // Extents go first and together, since a height and a width meet in the same nodes. Batches follow one by one.
  void Change(const std::vector<SizeChange>& changes) {
    std::vector<SizeChange> batches;
    std::vector<SizeChange> extents;
    std::optional<Error> batch_failure;
    for (const SizeChange& change : changes) {
      const std::optional<Error> failure =
          Attempt({change}, BatchRole(), changes.size() == 1 ? Outcome::kApply : Outcome::kTry);
      if (!failure && changes.size() == 1) return;
      (failure ? extents : batches).push_back(change);
      if (failure && (change.from == 1 || IsOnFirstAxis(change))) batch_failure = failure;
      // At size 1 the exporter may have dropped masks and axes without a trace.
      if (failure && change.from == 1 && IsOnFirstAxis(change) && !allow_mixing_) Fail({change}, *failure);
    }
    if (!extents.empty()) ChangeExtents(extents, batch_failure);
    for (const SizeChange& change : batches) {
      if (const auto failure = Attempt({change}, BatchRole(), Outcome::kApply)) Fail({change}, *failure);
    }
  }

 private:
  enum class Outcome { kTry, kApply, kApplyIfUnpatched };

  AxisRole BatchRole() const { return allow_mixing_ ? AxisRole::kLooseBatch : AxisRole::kBatch; }

  void ChangeExtents(const std::vector<SizeChange>& extents, const std::optional<Error>& batch_failure) {
    const auto was_one = [](const SizeChange& change) { return change.from == 1; };
    const bool cautious = !allow_mixing_ && std::any_of(extents.begin(), extents.end(), was_one);
    const auto failure = Attempt(extents, AxisRole::kExtent, cautious ? Outcome::kApplyIfUnpatched : Outcome::kApply);
    if (failure) Fail(extents, batch_failure && failure->code() != Code::kShapeMismatch ? *batch_failure : *failure);
    call_->Warn(
        "Numbers that the exporter computed from the old size, such as a mean's divisor or \"same\" padding, look like "
        "any others and stay as they are. If the model has such parts, compare it with a second export.");
    if (batch_failure)
      call_->Warn("The entries along the changed axis are not independent: ", batch_failure->what(), ".");
  }

  [[noreturn]] void Fail(const std::vector<SizeChange>& changes, const Error& failure) const {
    const bool mixes = !allow_mixing_ && std::string_view(failure.what()).find("would mix") != std::string_view::npos &&
                       changes[0].from == 1;
    Refuse(failure.code(), "Cannot change ", DescribeChanges(changes), ": ", failure.what(), ".",
           mixes ? " If that is meant, pass allowMixing." : "", kForceAdvice);
  }

  std::optional<Error> Attempt(const std::vector<SizeChange>& changes, AxisRole role, Outcome outcome) {
    Model& model = call_->model();
    std::optional<Transaction> inlining;
    auto trace = std::make_unique<Trace>(model, Variables(changes), role);
    while (true) {
      try {
        trace->Run();
        break;
      } catch (const Obstacle& obstacle) {
        if (inlining || model.FunctionCalledBy(obstacle.node()) == nullptr)
          return Error(obstacle.code(), obstacle.what());
      }
      inlining.emplace(model.journal());
      InlineFunctions(model);
      trace = std::make_unique<Trace>(model, Variables(changes), role);
    }
    const std::vector<Patch> patches = trace->Patches();
    if (outcome == Outcome::kApplyIfUnpatched && !patches.empty()) {
      return Error(Code::kChangesResult, Text(Describe(*patches[0].node), " was written for a size of 1"));
    }
    if (outcome == Outcome::kTry) return std::nullopt;
    const std::vector<ExpectedOutput> outputs = ExpectOutputs(*call_, *trace);
    if (inlining && !patches.empty()) {
      inlining->Commit();
      call_->Note("Inlined the local functions, to rewrite sizes within them.");
    }
    inlining.reset();
    for (const SizeChange& change : changes) {
      for (const InputAxis& place : change.axes) DeclareDim(model, place, change.to, true);
    }
    for (const Patch& patch : patches) {
      if (patch.node->output() != nullptr) patch.node->output()->MarkStale();
    }
    for (const std::string& note : ApplyPatches(model, trace->sizes(), patches)) call_->Note(note);
    Summarize(trace->Warnings());
    DeclareOutputs(model, outputs);
    return std::nullopt;
  }

  void Summarize(const std::vector<std::string>& warnings) {
    constexpr size_t kMostWarnings = 4;
    for (size_t i = 0; i < std::min(warnings.size(), kMostWarnings); ++i) call_->Warn(warnings[i]);
    if (warnings.size() > kMostWarnings)
      call_->Warn("The like holds in ", Counted(warnings.size() - kMostWarnings, "more place"), ".");
  }

  Call* call_;
  bool allow_mixing_;
};

std::vector<std::string> PortTexts(const std::vector<Port>& ports) {
  std::vector<std::string> texts;
  texts.reserve(ports.size());
  for (const Port& port : ports) texts.push_back(Printable(TypeText(port.info->type())));
  return texts;
}

}  // namespace

DimRequest DimRequester::Make(const InputAxis& place, const Json& dim) {
  if (dim.is_string()) return {place, Dim::Symbol(dim.get<std::string>())};
  if (dim.get<int64_t>() >= 0) return {place, dim.get<int64_t>()};
  if (!taken_) {
    taken_.emplace();
    for (const std::string& symbol : AllSymbols(*model_)) taken_->insert(symbol);
  }
  std::string name = Text(place.input, '_', place.axis);
  while (taken_->contains(name)) name += '_';
  return {place, Dim::Symbol(name), true};
}

const onnx::TypeProto::Tensor& FedTensorType(const Model& model, const std::string& name) {
  for (const Port& port : model.graph().inputs()) {
    if (port.value->name() != name) continue;
    if (port.value->is_initializer())
      Refuse(Code::kBadArgument, "Input ", Quoted(name),
             " is a weight, whose data gives its shape. Change it with setConstant.");
    if (!port.info->type().has_tensor_type())
      Refuse(Code::kUnsupported, "Input ", Quoted(name), " is a ", TypeText(port.info->type()), ", not a tensor.");
    return port.info->type().tensor_type();
  }
  std::vector<std::string> names;
  for (const Value* input : model.graph().FedInputs()) names.push_back(input->name());
  Refuse(Code::kNotFound, "There is no input ", Quoted(name), ". The inputs are ", QuotedList(names), ".",
         Suggestion(name, names));
}

void ChangeInputDims(Call& call, const std::vector<DimRequest>& requests) {
  Model& model = call.model();
  RefreshStaleShapes(model);
  std::vector<DimRequest> fixed;
  std::vector<DimRequest> dynamic;
  for (const DimRequest& request : requests) {
    const auto& declared = DeclaredDimAt(model, request.place);
    if (IsFixedSize(declared) ? request.dim == declared.dim_value() : request.dim.symbol() == declared.dim_param())
      continue;
    (IsFixedSize(declared) ? fixed : dynamic).push_back(request);
  }
  if (fixed.empty() && dynamic.empty()) return;
  if (call.Boolean("force")) {
    for (const DimRequest& request : requests) DeclareDim(model, request.place, request.dim, true);
    return RefreshStaleShapes(model);
  }
  const ConsistencyCheck check(model);
  if (!dynamic.empty()) ChangeDynamicAxes(model, dynamic);
  if (!fixed.empty()) FixedAxisChanger(call).Change(GroupFixedAxes(model, fixed));
  check.Confirm(kForceAdvice);
  // Fresh symbols that were traced as one size still get their own names.
  for (const DimRequest& request : fixed) {
    if (request.fresh) DeclareDim(model, request.place, request.dim, false);
  }
}

Parameter AllowMixingParameter() {
  return Optional("allowMixing", Kind::kBoolean,
                  "Change an axis of size 1 even if its entries then affect each other, as time steps do.", "false");
}

InterfaceReport::InterfaceReport(const Model& model)
    : inputs_(PortTexts(model.graph().inputs())), outputs_(PortTexts(model.graph().outputs())) {}

void InterfaceReport::Write(Call& call) const {
  const auto compare = [&call](std::string_view kind, const std::vector<Port>& ports,
                               const std::vector<std::string>& before) {
    const std::vector<std::string> after = PortTexts(ports);
    for (size_t i = 0; i < std::min(before.size(), after.size()); ++i) {
      if (before[i] == after[i] || ports[i].value->is_initializer()) continue;
      call.Note(kind, ' ', Quoted(ports[i].value->name()), " is now ", after[i], " (was ", before[i], ").");
    }
  };
  compare("Input", call.model().graph().inputs(), inputs_);
  compare("Output", call.model().graph().outputs(), outputs_);
}

}  // namespace onnxsmith
