// Before: models in running order. After: one model, in which outputs feed later inputs. Names in its interface
// survive, and inner names give way. Refused: connected types that do not fit, opsets that cannot be brought together.
#include "compose/merge/merge.h"

#include <algorithm>
#include <array>

#include "analysis/shapes.h"
#include "compose/extract.h"
#include "edits/common/staleness.h"
#include "graph/sorting.h"
#include "graph/tensor_masks.h"
#include "operation/alias.h"
#include "operation/operation.h"

namespace onnxsmith {
namespace {

// A name that one member leaves undefined must not come to mean a value of another.
void RequireDefinitions(const Member& member) {
  const auto require = [&](const Value* value) {
    if (value == nullptr || value->is_defined()) return;
    Refuse(Code::kBadModel, Quoted(value->name()), " is read in ", member.label, ", but nothing there defines it.");
  };
  for (const Graph* graph : GraphsWithin(member.graph())) {
    for (const Port& output : graph->outputs()) require(output.value);
    for (const Node* node : graph->Nodes()) {
      for (const Value* input : node->inputs()) require(input);
    }
  }
}

std::string MergedGraphName(const Ensemble& ensemble) {
  if (ensemble.call.Has("graphName")) return ensemble.call.String("graphName");
  if (ensemble.split) return ensemble.split->graph_name;
  std::vector<std::string> names;
  for (const Member& member : ensemble.members) names.push_back(member.graph().name());
  return Join(names, "_");
}

// Restores the order that the whole had before it was split.
void OrderPorts(google::protobuf::RepeatedPtrField<onnx::ValueInfoProto>& ports,
                const std::vector<std::string>& order) {
  if (order.empty()) return;
  std::unordered_map<std::string, size_t> rank;
  for (const std::string& name : order) rank.emplace(name, rank.size());
  for (const onnx::ValueInfoProto& port : ports) rank.emplace(port.name(), rank.size());
  std::sort(ports.pointer_begin(), ports.pointer_end(),
            [&](const auto* left, const auto* right) { return rank[left->name()] < rank[right->name()]; });
}

// What a member declared follows from the types that it declared for its inputs.
void RefreshRetyped(const Ensemble& ensemble, Model& merged) {
  for (Value* retyped : ensemble.retyped) {
    const Value* value = merged.graph().Resolve(ensemble.Original(*retyped).name());
    if (value == nullptr) continue;
    for (const Node* reader : value->Consumers()) MarkResultsStale(*reader);
  }
  RefreshStaleShapes(merged);
}

std::vector<Value*> PortsNamed(const Call& call, std::string_view argument, const std::vector<Port>& ports) {
  std::unordered_map<std::string, Value*> by_name;
  std::vector<std::string> names;
  std::vector<Value*> values;
  for (const Port& port : ports) {
    if (!by_name.emplace(port.value->name(), port.value).second) continue;
    names.push_back(port.value->name());
    if (!call.Has(argument)) values.push_back(port.value);
  }
  for (const std::string& name : call.Strings(argument)) {
    if (!by_name.contains(name)) {
      Refuse(Code::kNotFound, Quoted(name), " is not among the ", argument, " of the merged model, which are ",
             QuotedList(names), ".");
    }
    values.push_back(by_name[name]);
  }
  return values;
}

void ChooseInterface(const Call& call, Model& merged) {
  if (!call.Has("inputs") && !call.Has("outputs")) return;
  std::vector<Value*> outputs = PortsNamed(call, "outputs", merged.graph().outputs());
  if (outputs.empty()) Refuse(Code::kBadArgument, "'outputs' lists no value.");
  const RegionTracer tracer(merged);
  const Region region = call.Has("inputs")
                            ? tracer.Between(PortsNamed(call, "inputs", merged.graph().inputs()), std::move(outputs))
                            : tracer.Trace(std::move(outputs), [](const Value&) { return false; });
  KeepOnly(merged, region, std::string(merged.graph().name()));
}

void RunMerge(Call& call) {
  std::vector<Member> members;
  for (std::unique_ptr<Model>& model : call.GetModels("models")) {
    members.push_back({.model = std::move(model), .label = Text("model ", members.size() + 1)});
  }
  if (members.empty()) Refuse(Code::kBadArgument, "There are no models to merge.");
  const std::array changers = {"connect",   "prefixes",  "inputs", "outputs",
                               "graphName", "docString", "opset",  "manifest"};
  const bool unchanged = members.size() == 1 && std::none_of(changers.begin(), changers.end(),
                                                             [&](const char* name) { return call.Has(name); });
  call.result()["connections"] = Json::array();
  call.Produce("merged.onnx", unchanged ? std::move(members.front().model)
                                        : MergeMembers(call, std::move(members), call.Boolean("sideBySide")));
  call.result()["changes"] = call.changes();
}

const Registration kMerge({
    .name = "merge",
    .kind = OperationKind::kUtility,
    .group = "Composing",
    .help = "Makes one model of several, in series or side by side.",
    .parameters = WithMergeParameters({
        Required("models", Kind::kModels, "The models, in running order."),
        Optional("sideBySide", Kind::kBoolean, "Connect nothing by name.", "false"),
        Optional("manifest", Kind::kAnything, "The split.json that the models came from, or its text."),
    }),
    .run = RunMerge,
    .internal = true,
});

}  // namespace

void PrepareMembers(Ensemble& ensemble) {
  const std::vector<std::string> prefixes = ensemble.call.Strings("prefixes");
  if (!prefixes.empty() && prefixes.size() != ensemble.members.size()) {
    Refuse(Code::kBadArgument, "'prefixes' needs one entry, which may be empty, for each of the ",
           ensemble.members.size(), " models.");
  }
  for (size_t index = 0; index < ensemble.members.size(); ++index) {
    Member& member = ensemble.members[index];
    if (!prefixes.empty()) member.prefix = prefixes[index];
    member.lists_weights = member.model->ir_version() < 4;
    RequireDefinitions(member);
    SortNodes(member.graph());
    if (member.model->header().training_info_size() == 0) continue;
    ensemble.call.Warn("The training information of ", member.label, " was dropped.");
    onnx::ModelProto header = member.model->header();
    header.clear_training_info();
    member.model->SetHeader(std::move(header));
  }
}

Value& Ensemble::Original(Value& value) const {
  const auto found = originals.find(&value);
  return found == originals.end() ? value : *found->second;
}

std::vector<Parameter> WithMergeParameters(std::vector<Parameter> own) {
  own.insert(
      own.end(),
      {
          {.name = "connect",
           .kind = Kind::kJson,
           .help = "Pairs OUTPUT=INPUT. Without it, an output feeds every later input of the same name.",
           .type = "Connections"},
          Optional("inputs", Kind::kStrings, "The result's inputs, in order. By default, all that are not connected."),
          Optional("outputs", Kind::kStrings, "The result's outputs, in order, which may include connected ones."),
          Optional("prefixes", Kind::kStrings, "For each model in running order, a prefix for all its names."),
          Optional("shareConstants", Kind::kBoolean, "Make one of constants with the same name and content.", "true"),
          Optional("constantPrefix", Kind::kString, "A prefix for constants that are kept apart from a namesake."),
          Optional("opset", Kind::kInteger, "The opset to convert to. By default, the newest that a model uses."),
          AlsoNamed("name", Optional("graphName", Kind::kString,
                                     "The graph's name. By default, the graphs' names joined by underscores.")),
          Optional("docString", Kind::kString, "The result's description. By default, the first model's."),
      });
  return own;
}

std::unique_ptr<Model> MergeMembers(Call& call, std::vector<Member> members, bool side_by_side) {
  Ensemble ensemble{.call = call, .members = std::move(members)};
  if (call.Has("manifest")) ensemble.split = ReadSplitManifest(call.Argument("manifest"));
  PrepareMembers(ensemble);
  onnx::ModelProto header = AlignVersions(ensemble);
  if (call.Has("docString")) header.set_doc_string(call.String("docString"));
  ConnectMembers(ensemble, side_by_side || ensemble.members.size() == 1);
  ShareFunctions(ensemble);
  if (call.Boolean("shareConstants")) ShareConstants(ensemble);
  SettleNames(ensemble);

  TensorMasks masks(TensorMasks::Mode::kAll);
  onnx::ModelProto proto = AssembleMembers(ensemble, std::move(header), masks.Writer());
  proto.mutable_graph()->set_name(MergedGraphName(ensemble));
  if (ensemble.split) {
    OrderPorts(*proto.mutable_graph()->mutable_input(), ensemble.split->inputs);
    OrderPorts(*proto.mutable_graph()->mutable_output(), ensemble.split->outputs);
  }
  std::unique_ptr<Model> merged = ImportModel(std::move(proto), masks.Reader());
  RefreshRetyped(ensemble, *merged);
  ChooseInterface(call, *merged);
  return merged;
}

}  // namespace onnxsmith
