// Before: any model. After: the bytes of a copy whose outputs are the values asked for, inner ones too, and which
// holds only the nodes that they need. Its large weights are written apart, so that the runtime holds them only once.
// Refuses missing weights, and more of them than the runtime's 4 GiB of memory can hold.
#include <algorithm>
#include <unordered_set>

#include "analysis/basics.h"
#include "analysis/runtime/carriers.h"
#include "analysis/runtime/lift_value.h"
#include "analysis/runtime/twins.h"
#include "graph/proto_export.h"
#include "graph/rewiring.h"
#include "graph/types.h"
#include "operation/operation.h"
#include "operators/traits.h"
#include "support/limits.h"

namespace onnxsmith {
namespace {

constexpr uint64_t kMostRunnableBytes = uint64_t{7} << 29;
// Shape inference cannot read external data, so whatever it might need stays in the model.
constexpr uint64_t kLeastSeparateBytes = uint64_t{64} << 10;

struct WantedValue {
  Value* value;
  onnx::TypeProto type;
};

// Two models can then be compared even though they draw random numbers. Returns whether it has any such node.
bool SeedRandomNodes(Model& model) {
  bool found = false;
  for (Node* node : model.AllNodes()) {
    if (!HasTrait(*node, trait::kRandom)) continue;
    found = true;
    if (node->attribute("seed") == nullptr) node->SetAttribute(FloatAttribute("seed", 1));
  }
  return found;
}

std::vector<WantedValue> FindWantedValues(Call& call) {
  Shapes shapes(call.model());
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

Json ExposeWantedValues(Call& call) {
  Json fetches = Json::array();
  std::vector<Value*> outputs;
  for (const WantedValue& wanted : FindWantedValues(call)) {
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
  ReplaceMainOutputs(call.model().graph(), outputs);
  return fetches;
}

void RequireRunnableWeights(const Model& model) {
  uint64_t bytes = 0;
  std::string defect;
  ForEachTensor(model, [&](const Tensor& tensor, const std::string& label) {
    bytes += tensor.byte_size();
    if (defect.empty() && !tensor.readable()) defect = Text(label, ": ", tensor.Defect());
  });
  if (bytes > kMostRunnableBytes) {
    Refuse(Code::kLimit, "The model is too large to run: its weights take ", bytes >> 20,
           " MiB, and ONNX Runtime's WebAssembly build has room for ", kMostRunnableBytes >> 20, " MiB at most.");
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
  call.result()["fetches"] = ExposeWantedValues(call);
  CarryInputs(model);
  call.result()["seeded"] = call.Boolean("seedRandom") && SeedRandomNodes(model);
  RequireRunnableWeights(model);
  WriteRunnableModel(call);
}

const Registration kRunnableCopy({
    .name = "runnableCopy",
    .kind = OperationKind::kQuery,
    .group = "Running",
    .help = "Makes a copy for ONNX Runtime that returns the given values.",
    .parameters = {Optional("values", Kind::kValues, "The values to return"),
                   Optional("twins", Kind::kValues, "Further values to return, dequantized"),
                   Optional("seedRandom", Kind::kBoolean, "Give a seed to random nodes that have none", "false")},
    .run = RunRunnableCopy,
    .result = "RunnableCopy",
    .internal = true,
});

}  // namespace
}  // namespace onnxsmith
