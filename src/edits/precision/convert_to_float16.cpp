// Before: float32 weights and arithmetic. After: float16, with Casts at the inputs and outputs of every scope and
// around the nodes that float16_plan.h keeps in float32. Refused: weights that cannot be read, and training
// information.
#include <algorithm>
#include <map>
#include <set>

#include "analysis/basics.h"
#include "edits/common/unused.h"
#include "edits/precision/float16_plan.h"
#include "graph/constants.h"
#include "graph/schemas.h"
#include "graph/sorting.h"
#include "operation/operation.h"
#include "tensor/transforms.h"

namespace onnxsmith {
namespace {

// Gives each float32 value that a halved node touches a float16 twin, with a Cast between them. In the end, values that
// only their Cast needed go, and the twins take their names.
class Halver {
 public:
  explicit Halver(const Float16Plan& plan) : plan_(&plan) {
    for (const HalvedNode& halved : plan.halved) {
      for (const size_t index : halved.inputs) ++halved_reads_[halved.node->input(index)];
    }
  }

  void Run() {
    for (const HalvedNode& halved : plan_->halved) {
      for (const size_t index : halved.inputs) halved.node->SetInput(index, &TwinOf(*halved.node->input(index)));
      for (const size_t index : halved.outputs) HalveOutput(*halved.node, index);
    }
    for (const auto& [id, pair] : twins_) RetireIfUnread(*pair.first, *pair.second);
  }

  uint64_t saved_bytes() const { return saved_bytes_; }

 private:
  static void AddCast(Value& from, Value& to, ElementType type) {
    Graph& graph = from.graph();
    Node* before = from.producer() != nullptr ? from.producer()->next() : graph.first_node();
    graph
        .AddNode({.op_type = "Cast", .inputs = {&from}, .attributes = {IntAttribute("to", type)}, .output_count = 0},
                 before)
        .SetOutput(0, &to);
  }

  Value& NewTwin(Value& value) {
    Value& twin = value.graph().NewValue(value.name() + "_float16");
    twins_[value.id()] = {&value, &twin};
    return twin;
  }

  void HalveOutput(Node& node, size_t index) {
    Value& value = *node.output(index);
    Value& twin = NewTwin(value);
    node.SetOutput(index, &twin);
    AddCast(twin, value, kFloat32);
  }

  Value& TwinOf(Value& value) {
    if (const auto found = twins_.find(value.id()); found != twins_.end()) return *found->second.second;
    Value& twin = NewTwin(value);
    const auto tensor = ConstantOf(&value);
    const bool is_still_needed = value.is_output() || value.uses().size() > halved_reads_[&value];
    // A second copy of a large weight would make the file grow.
    if (!tensor || IsSparseConstant(value) || (is_still_needed && tensor->byte_size() > kSmallTensorBytes)) {
      AddCast(value, twin, kFloat16);
    } else {
      DefineAsConstant(twin, CastTensor(*tensor, kFloat16).Replacing(*tensor));
      if (!is_still_needed) saved_bytes_ += tensor->byte_size() / 2;
    }
    return twin;
  }

  static void RetireIfUnread(Value& value, Value& twin) {
    if (value.is_read()) return;
    std::optional<onnx::ValueInfoProto> info;
    if (value.recorded_info() != nullptr) info = *value.recorded_info();
    RemoveConstant(value);  // Or the Cast that makes it.
    if (value.graph().model().ValuesNamed(value.name()).empty()) twin.Rename(value.name());
    if (!info || !info->type().has_tensor_type()) return;
    info->mutable_type()->mutable_tensor_type()->set_elem_type(kFloat16);
    twin.SetRecordedInfo(std::move(info));
  }

  const Float16Plan* plan_;
  std::map<const Value*, size_t> halved_reads_;
  std::map<Id, std::pair<Value*, Value*>> twins_;
  uint64_t saved_bytes_ = 0;
};

std::vector<std::string> OperatorNames(const Call& call, std::string_view argument) {
  std::vector<std::string> names = call.Strings(argument);
  for (const std::string& name : names) {
    if (FindSchema(name, "", LatestOpset()) != nullptr) continue;
    std::set<std::string> used;
    for (const Node* node : call.model().AllNodes()) used.insert(node->op_type());
    if (used.contains(name)) continue;
    Refuse(Code::kNotFound, "There is no operator ", Quoted(name), ".",
           Suggestion(name, std::vector(used.begin(), used.end())));
  }
  return names;
}

void RunConvertToFloat16(Call& call) {
  Model& model = call.model();
  RefuseTrainingModel(model);
  const std::vector<Node*> keep = call.GetNodes("keepNodes");
  const Float16Options options{
      OperatorNames(call, "keepOps"), OperatorNames(call, "convertOps"), {keep.begin(), keep.end()}};
  for (Graph* graph : GraphsWithin(model.graph())) SortNodes(*graph);
  const Float16Plan plan = PlanFloat16(model, options);
  if (!plan.halved.empty() && model.graph().Opset() < 7) {
    Refuse(Code::kUnsupported, "The model needs opset 7 or later: run convertOpset first.");
  }
  Halver halver(plan);
  halver.Run();
  if (!plan.halved.empty()) {
    call.Note("Converted ", Counted(plan.halved.size(), "node"), " to float16, saving ",
              Counted(halver.saved_bytes(), "byte"), " of weights; ", plan.kept, " stay in float32.");
  }
  if (!plan.out_of_range.empty()) {
    call.Warn("Constants outside float16's range keep ", Counted(plan.out_of_range.size(), "node"),
              " in float32, beginning with ", Describe(*plan.out_of_range.front()), ".");
  }
  if (!model.functions().empty())
    call.Warn("Local functions stay in float32: run inlineFunctions first to convert them.");
}

const Registration kConvertToFloat16({
    .name = "convertToFloat16",
    .group = "Model",
    .help = "Converts float32 weights and arithmetic to float16, keeping the types of inputs and outputs.",
    .parameters = {Optional("keepOps", Kind::kStrings, "Further operators to keep in float32."),
                   Optional("keepNodes", Kind::kNodes, "Nodes to keep in float32."),
                   Optional("convertOps", Kind::kStrings, "Sensitive operators to convert all the same.")},
    .run = RunConvertToFloat16,
    .details = "Sensitive operators (Softmax, normalizations, sums, Exp, Log, Pow and others), arithmetic on sizes and "
               "positions, and nodes whose constants float16 cannot hold stay in float32. Results change slightly, and "
               "activations beyond 65,504 overflow: compare with `verify` on real inputs.",
});

}  // namespace
}  // namespace onnxsmith
