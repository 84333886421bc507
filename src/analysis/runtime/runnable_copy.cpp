// Before: any model. After: the bytes of a copy whose outputs are the values asked for, inner ones too, and which
// holds only the nodes that they need. Its large weights are written apart, so that the runtime holds them only once.
// Refuses missing weights, and more of them than the runtime has room for.
#include <algorithm>
#include <unordered_set>

#include "analysis/basics.h"
#include "analysis/runtime/carriers.h"
#include "analysis/runtime/float16_rounding.h"
#include "analysis/runtime/lift_value.h"
#include "analysis/runtime/probe.h"
#include "analysis/runtime/twins.h"
#include "graph/proto_export.h"
#include "graph/rewiring.h"
#include "graph/types.h"
#include "operation/operation.h"
#include "operators/traits.h"
#include "support/limits.h"

namespace onnxsmith {
namespace {

constexpr uint64_t kMostBytesInWasm = uint64_t{7} << 29;
// Shape inference cannot read external data, so whatever it might need stays in the model.
constexpr uint64_t kLeastSeparateBytes = uint64_t{64} << 10;

struct WantedValue {
  Value* value;
  onnx::TypeProto type;
};

// With `give_seeds`, two models can be compared even though they draw random numbers. Returns whether any node draws
// from a seed.
bool SeedRandomNodes(Model& model, bool give_seeds) {
  bool seeded = false;
  for (Node* node : model.AllNodes()) {
    const bool may_train = node->Is("Dropout") && node->input(2) != nullptr;
    if (!may_train && !HasTrait(*node, trait::kRandom)) continue;
    if (give_seeds && node->attribute("seed") == nullptr) {
      node->SetAttribute(may_train ? IntAttribute("seed", 1) : FloatAttribute("seed", 1));
    }
    seeded = seeded || node->attribute("seed") != nullptr;
  }
  return seeded;
}

std::unordered_map<const Value*, Measurement> FindMeasurements(Call& call, Shapes& shapes) {
  std::unordered_map<const Value*, Measurement> wanted;
  if (!call.Has("statistic")) return wanted;
  const Statistic& statistic = FindStatistic(call.String("statistic"));
  for (const Graph* graph : call.model().AllGraphs()) {
    for (const Value* value : graph->Values()) {
      // An unread output, such as Dropout's mask, may never be filled in.
      if (!value->is_read() || value->is_initializer()) continue;
      if (value->producer() != nullptr && value->producer()->Is("Constant")) continue;
      const ElementType type = shapes.ElementTypeOf(*value);
      if (type == kFloat32 || type == kFloat16) wanted.emplace(value, Measurement{&statistic, type});
    }
  }
  return wanted;
}

Json DescribeProbe(const Probe& probe, const std::unordered_map<const Value*, Measurement>& measurements) {
  Json rows = Json::array();
  for (const auto& [value, offset] : probe.rows) {
    rows.push_back(
        Json::object({{"name", value->name()}, {"dtype", NameOf(measurements.at(value).type)}, {"offset", offset}}));
  }
  return Json::object({{"numbers", probe.numbers->name()}, {"rows", std::move(rows)}});
}

std::vector<WantedValue> FindWantedValues(Call& call, Shapes& shapes) {
  std::vector<WantedValue> wanted;
  for (Value* value : call.GetValues("values")) wanted.push_back({value, shapes.TypeOf(*value)});
  for (Value* value : call.GetValues("twins")) {
    Value& twin = Dequantized(*value);
    wanted.push_back({&twin, &twin == value ? shapes.TypeOf(twin) : onnx::TypeProto()});
  }
  return wanted;
}

// Makes these the only outputs. Those that were outputs before keep their declarations, for the runtime to check.
void ReplaceMainOutputs(Graph& graph, const std::vector<Value*>& outputs) {
  std::vector<Value*> candidates = graph.Values();
  const std::unordered_set<const Value*> wanted(outputs.begin(), outputs.end());
  for (size_t index = graph.outputs().size(); index-- > 0;) {
    if (!wanted.contains(graph.outputs()[index].value)) graph.RemoveOutput(index);
  }
  for (Value* value : outputs) {
    if (!value->is_output()) graph.InsertOutput(graph.outputs().size(), Port(*value));
  }
  RemoveIfUnread(std::move(candidates));
}

Json ExposeWantedValues(const std::vector<WantedValue>& values, std::vector<Value*>& outputs) {
  Json fetches = Json::array();
  for (const WantedValue& wanted : values) {
    const CarriedOutput carried = CarryOutput(LiftToMainGraph(*wanted.value, ElementTypeOf(wanted.type)), wanted.type);
    Json fetch = Json::object();
    fetch["elements"] = carried.elements->name();
    outputs.push_back(carried.elements);
    if (carried.item_dims != nullptr) {
      fetch["itemDims"] = carried.item_dims->name();
      outputs.push_back(carried.item_dims);
    }
    fetches.push_back(std::move(fetch));
  }
  return fetches;
}

// The runtime names a kernel after a node or a value that it came from, with additions of its own.
Json TagNodes(Model& model) {
  Json nodes = Json::array();
  for (Node* node : model.AllNodes()) {
    const std::string tag = Text("@node", nodes.size(), '@');
    const Value* first = node->output();
    nodes.push_back(Json::object({{"id", node->id()},
                                  {"name", node->name()},
                                  {"opType", node->op_type()},
                                  {"output", first != nullptr ? first->name() : ""}}));
    node->SetName(tag);
    for (Value* output : node->outputs()) {
      if (output != nullptr) output->Rename(model.FreshValueName(tag));
    }
  }
  return nodes;
}

void RequireRunnableWeights(const Model& model, bool native) {
  uint64_t bytes = 0;
  std::string defect;
  ForEachTensor(model, [&](const Tensor& tensor, const std::string& label) {
    bytes += tensor.byte_size();
    if (defect.empty() && !tensor.readable()) defect = Text(label, ": ", tensor.Defect());
  });
  if (!native && bytes > kMostBytesInWasm) {
    Refuse(Code::kLimit, "The model is too large to run: its weights take ", bytes >> 20,
           " MiB, and ONNX Runtime's WebAssembly build has room for ", kMostBytesInWasm >> 20,
           " MiB at most. In Node, install onnxruntime-node to run it.");
  }
  if (!defect.empty()) Refuse(Code::kMissingData, "The weights cannot be read. ", defect);
}

// The runtime looks on disk for the external data of some subgraphs, so only the main graph's weights are written
// apart.
bool IsWrittenApart(const Tensor& tensor, const std::string* name, const Model& model) {
  if (name == nullptr || tensor.type() == kString || tensor.byte_size() < kLeastSeparateBytes) return false;
  const Value* value = model.graph().Resolve(*name);
  return value != nullptr && value->initializer() && value->initializer()->IsSameObject(tensor);
}

void ReferToFile(const Tensor& tensor, const std::string& path, onnx::TensorProto& out) {
  out.set_data_type(tensor.type());
  out.mutable_dims()->Add(tensor.shape().begin(), tensor.shape().end());
  out.set_data_location(onnx::TensorProto::EXTERNAL);
  onnx::StringStringEntryProto& location = *out.add_external_data();
  location.set_key("location");
  location.set_value(path);
}

void WriteRunnableModel(Call& call) {
  Json files = Json::array();
  uint64_t held_bytes = 0;
  const TensorWriter write = [&](const Tensor& tensor, const std::string* name, onnx::TensorProto& out) {
    if (IsWrittenApart(tensor, name, call.model())) {
      const std::string path = Text("weights-", files.size());
      out.set_name(*name);
      ReferToFile(tensor, path, out);
      tensor.Data().ForEachPiece([&](std::string_view piece) { call.Write(piece); });
      files.push_back(Json::object({{"path", path}, {"size", tensor.byte_size()}}));
      return;
    }
    held_bytes += tensor.byte_size();
    if (held_bytes > limits::kHeldBytes) {
      Refuse(Code::kLimit, "The model is too large to run: its subgraphs and Constant nodes hold more than ",
             limits::kHeldBytes >> 20, " MiB of weights.");
    }
    WriteHeldTensor(tensor, name, out);
  };
  const std::string bytes = ExportModel(call.model(), write).SerializeAsString();
  call.result()["model"] = TypedArray(kUint8, bytes);
  call.result()["files"] = std::move(files);
}

void RunRunnableCopy(Call& call) {
  Model& model = call.model();
  // The runtime's JavaScript API feeds no input that has a default.
  for (Value* input : call.GetValues("overridden")) input->SetInitializer(std::nullopt);
  Shapes shapes(model);
  const std::vector<Value*> to_round = call.Boolean("round") ? ValuesToRound(model, shapes) : std::vector<Value*>();
  const auto measurements = FindMeasurements(call, shapes);
  std::vector<Value*> outputs;
  const std::vector<WantedValue> wanted = FindWantedValues(call, shapes);
  if (call.Boolean("tagNodes")) call.result()["nodes"] = TagNodes(model);
  call.result()["fetches"] = ExposeWantedValues(wanted, outputs);
  if (const Probe probe = measurements.empty() ? Probe() : AddProbe(model, measurements); probe.numbers != nullptr) {
    call.result()["probe"] = DescribeProbe(probe, measurements);
    outputs.push_back(probe.numbers);
  }
  for (Value* value : to_round) ForceRounding(*value);
  // A probe that finds nothing to measure leaves the outputs, so that the model still loads.
  if (!outputs.empty()) ReplaceMainOutputs(model.graph(), outputs);
  CarryInputs(model);
  if (call.Has("irVersion")) model.SetIrVersion(call.Integer("irVersion"));
  call.result()["seeded"] = SeedRandomNodes(model, call.Boolean("seedRandom"));
  RequireRunnableWeights(model, call.Boolean("native"));
  WriteRunnableModel(call);
}

const Registration kRunnableCopy({
    .name = "runnableCopy",
    .kind = OperationKind::kQuery,
    .group = "Running",
    .help = "Makes a copy for ONNX Runtime that returns the given values.",
    .parameters = {Optional("values", Kind::kValues, "The values to return"),
                   Optional("twins", Kind::kValues, "Further values to return, dequantized"),
                   Optional("overridden", Kind::kValues, "Inputs with a default that will be fed all the same"),
                   Optional("seedRandom", Kind::kBoolean, "Give a seed to random nodes that have none", "false"),
                   Optional("round", Kind::kBoolean, "Make the runtime round each float16 value", "false"),
                   Optional("statistic", Kind::kString, "What to measure of each float32 or float16 value"),
                   Optional("tagNodes", Kind::kBoolean, "Name each node and its outputs after its place", "false"),
                   Optional("irVersion", Kind::kInteger, "The IR version to declare"),
                   Optional("native", Kind::kBoolean, "The runtime's memory has no fixed limit", "false")},
    .run = RunRunnableCopy,
    .result = "RunnableCopy",
    .internal = true,
});

}  // namespace
}  // namespace onnxsmith
