// A dynamic axis needs only a new declaration and a check. A fixed one is traced, and the graph is patched.
#include "edits/shapes/change_inputs.h"

#include <algorithm>
#include <bit>
#include <map>
#include <set>
#include <variant>

#include "analysis/basics.h"
#include "analysis/shapes.h"
#include "analysis/shapes/declarations.h"
#include "edits/common/listed_initializers.h"
#include "edits/shapes/conditions.h"
#include "edits/shapes/consistency.h"
#include "edits/shapes/fixed_axes.h"
#include "edits/shapes/nearest_sizes.h"
#include "edits/shapes/symbols.h"
#include "graph/types.h"

namespace onnxsmith {
namespace {

using tracing::SizeChange;

constexpr size_t kMostSizeWarnings = 8;

const onnx::TensorShapeProto::Dimension& DeclaredDimAt(const Model& model, const InputAxis& place) {
  return FedTensorType(model, place.input).shape().dim(static_cast<int>(place.axis));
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
  for (size_t i = 0; i < requests.size(); ++i) DeclareInputDim(model, requests[i].place, requests[i].dim, stale[i]);
  ReviseDeclarations(model, Revision::kAdoptInputSymbols);
}

std::vector<SizeChange> GroupFixedAxes(const Model& model, const std::vector<DimRequest>& requests) {
  std::vector<SizeChange> changes;
  std::vector<const DimRequest*> founders;
  for (const DimRequest& request : requests) {
    const int64_t from = DeclaredDimAt(model, request.place).dim_value();
    if (from == 0 || request.dim == 0) {
      Refuse(Code::kUnsupported, "Axis ", request.place.axis, " of ", Quoted(request.place.input),
             " cannot be traced to or from a size of 0.");
    }
    size_t group = 0;
    for (; group < changes.size(); ++group) {
      const bool both_fresh =
          request.fresh && founders[group]->fresh && founders[group]->place.axis == request.place.axis;
      if (changes[group].from == from && (changes[group].to == request.dim || both_fresh)) break;
    }
    if (group == changes.size()) {
      std::string name = NameOfAxis(FedTensorType(model, request.place.input).shape(), request.place.axis);
      const auto named_so = [&name](const SizeChange& change) { return change.name == name; };
      if (std::any_of(changes.begin(), changes.end(), named_so)) name += Text(group + 1);
      changes.push_back({from, request.dim, {}, name});
      founders.push_back(&request);
    }
    if (!changes[group].axes.empty() && changes[group].axes[0].input == request.place.input)
      changes[group].name = "side";
    changes[group].axes.push_back(request.place);
  }
  return changes;
}

bool IsUnchanged(const Model& model, const DimRequest& request) {
  const auto& declared = DeclaredDimAt(model, request.place);
  return IsFixedSize(declared) ? request.dim == declared.dim_value() : request.dim.symbol() == declared.dim_param();
}

// A size that became a symbol may not take every value.
void WarnOfConditions(const Model& model, const std::vector<SizeChange>& changes, tracing::Report& report) {
  SymbolSizes old_sizes;
  for (const SizeChange& change : changes) {
    if (change.to.symbol() && change.from > 1) old_sizes[*change.to.symbol()] = change.from;
  }
  if (old_sizes.empty()) return;
  const SizeConditions conditions(model);
  std::vector<std::string> warnings;
  for (const auto& entry : old_sizes) warnings.push_back(conditions.Describe(entry.first, old_sizes));
  std::erase(warnings, "");
  report.warnings.insert(report.warnings.begin(), warnings.begin(), warnings.end());
}

tracing::Report ApplyRequests(Model& model, const std::vector<DimRequest>& requests, const TraceOptions& options) {
  std::vector<DimRequest> fixed;
  std::vector<DimRequest> dynamic;
  for (const DimRequest& request : requests) {
    if (!IsUnchanged(model, request))
      (IsFixedSize(DeclaredDimAt(model, request.place)) ? fixed : dynamic).push_back(request);
  }
  tracing::Report report;
  const ConsistencyCheck check(model);
  if (!dynamic.empty()) ChangeDynamicAxes(model, dynamic);
  const std::vector<SizeChange> changes = GroupFixedAxes(model, fixed);
  const std::set<std::string> answered = ChangeFixedAxes(model, changes, options, report);
  check.Confirm("");
  WarnOfConditions(model, changes, report);
  for (const auto& entry : options.answers.by_id) {
    if (!answered.contains(entry.first))
      report.warnings.push_back(
          Text("The answer to ", Quoted(entry.first), " was not used: there is no such question."));
  }
  // Fresh symbols that were traced as one size still get their own names.
  for (const DimRequest& request : fixed) {
    if (request.fresh) DeclareInputDim(model, request.place, request.dim, false);
  }
  return report;
}

// Leaves the model as it was if the change is refused.
std::variant<tracing::Report, Error> TryRequests(Model& model, const std::vector<DimRequest>& requests,
                                                 const TraceOptions& options) {
  Transaction transaction(model.journal());
  try {
    tracing::Report report = ApplyRequests(model, requests, options);
    transaction.Commit();
    return report;
  } catch (const Error& error) {
    const Code code = error.code();
    if (code != Code::kShapeMismatch && code != Code::kChangesResult && code != Code::kUnsupported &&
        code != Code::kLimit && code != Code::kNeedsAnswer)
      throw;
    return error;
  }
}

bool Succeeded(const std::variant<tracing::Report, Error>& result) {
  return std::holds_alternative<tracing::Report>(result) || std::get<Error>(result).code() == Code::kNeedsAnswer;
}

// An input that was picked for having the same size may have it by chance. Tries to leave such inputs alone, as few as
// possible.
std::variant<tracing::Report, Error> TryWithoutBystanders(Model& model, const std::vector<DimRequest>& requests,
                                                          const TraceOptions& options) {
  constexpr size_t kMostBystanders = 4;
  auto result = TryRequests(model, requests, options);
  const size_t guessed = requests.size() - 1;
  if (Succeeded(result) || guessed > kMostBystanders || !requests.back().by_likeness ||
      DeclaredDimAt(model, requests[0].place).dim_value() < 2)
    return result;
  for (int count = 1; static_cast<size_t>(count) <= guessed; ++count) {
    for (unsigned left_alone = 1; left_alone < 1U << guessed; ++left_alone) {
      if (std::popcount(left_alone) != count) continue;
      std::vector<DimRequest> fewer = {requests[0]};
      std::vector<std::string> names;
      for (size_t i = 0; i < guessed; ++i) {
        if ((left_alone >> i & 1U) == 0) fewer.push_back(requests[i + 1]);
        if ((left_alone >> i & 1U) != 0) names.push_back(requests[i + 1].place.input);
      }
      auto other = TryRequests(model, fewer, options);
      if (auto* report = std::get_if<tracing::Report>(&other))
        report->notes.push_back(Text("Left ", QuotedList(names), " alone, whose size is the same only by chance."));
      if (Succeeded(other)) return other;
    }
  }
  return result;
}

TraceOptions ReadTraceOptions(const Call& call) {
  TraceOptions options{call.Boolean("allowMixing")};
  if (call.Has("sizeConstants")) options.answers.for_all = call.String("sizeConstants");
  if (!call.Has("sizeAnswers")) return options;
  for (const auto& [id, answer] : call.Argument("sizeAnswers").items())
    options.answers.by_id[id] = Lowercase(Trim(answer.get<std::string>()));
  return options;
}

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
  if (std::all_of(requests.begin(), requests.end(),
                  [&](const DimRequest& request) { return IsUnchanged(model, request); }))
    return;
  if (call.Boolean("force")) {
    for (const DimRequest& request : requests) DeclareInputDim(model, request.place, request.dim, true);
    return RefreshStaleShapes(model);
  }
  const TraceOptions options = ReadTraceOptions(call);
  const auto result = TryWithoutBystanders(model, requests, options);
  if (const auto* error = std::get_if<Error>(&result)) {
    if (error->code() == Code::kNeedsAnswer) throw Error(*error);
    const TraceOptions lenient = {options.allow_mixing, {"follow", options.answers.by_id}};
    const auto works = [&](const std::vector<DimRequest>& other) {
      return std::holds_alternative<tracing::Report>(TryRequests(model, other, lenient));
    };
    Refuse(error->code(), error->what(), error->code() == Code::kLimit ? "" : AdviseOnSizes(model, requests, works),
           " With `force`, only the declaration changes.");
  }
  const auto& [notes, warnings, built_in] = std::get<tracing::Report>(result);
  MakeFinal(call, built_in);
  for (const std::string& note : notes) call.Note(note);
  for (size_t i = 0; i < std::min(warnings.size(), kMostSizeWarnings); ++i) call.Warn(tracing::AsSentence(warnings[i]));
  if (warnings.size() > kMostSizeWarnings)
    call.Warn("The like holds in ", Counted(warnings.size() - kMostSizeWarnings, "more place"), ".");
}

std::vector<Parameter> WithTraceParameters(std::vector<Parameter> parameters, std::string_view force_help) {
  Parameter for_all =
      Optional("sizeConstants", Kind::kChoice,
               "Answers every question at once: whether numbers that match the old size follow the new one.");
  for_all.choices = {"follow", "keep"};
  parameters.insert(
      parameters.end(),
      {for_all, Optional("sizeAnswers", Kind::kStringMap, "Answers by the id of a question or a warning: ID=follow."),
       Optional("allowMixing", Kind::kBoolean,
                "Change an axis of size 1 even if its entries then affect each other, as time steps do.", "false"),
       Optional("force", Kind::kBoolean, force_help, "false")});
  return parameters;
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
