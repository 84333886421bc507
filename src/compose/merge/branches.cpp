// Before: two models, such as a decoder with and without its cache. After: one model, in which an If on a new input
// runs the one or the other, and equal weights are stored once. Refused: namesakes whose types cannot agree, and a name
// that is both an input and an output.
#include <algorithm>
#include <set>

#include "analysis/shapes.h"
#include "compose/merge/branch_ports.h"
#include "edits/model/convert_opset.h"
#include "graph/constants.h"
#include "graph/tensor_masks.h"
#include "graph/types.h"
#include "operation/operation.h"
#include "operators/matching.h"

namespace onnxsmith {
namespace {

// Before it, the branches of an If must give the same shapes.
constexpr int64_t kLeastBranchOpset = 11;

bool MultipliesFloatInput(const Value* weights, bool may_transpose = true) {
  return weights != nullptr && std::ranges::any_of(weights->uses(), [&](const Use& use) {
           if (use.node->Is("Transpose")) return may_transpose && MultipliesFloatInput(use.node->output(), false);
           return use.index == 1 && IsOneOf(*use.node, "MatMul Gemm") &&
                  MadeBy(use.node->input(0), "DequantizeLinear") == nullptr;
         });
}

// ONNX Runtime cannot load a DequantizeLinear that reads an outer graph's constants for a product of float inputs.
const Node* DequantizerOf(const Value& value) {
  const auto found = std::ranges::find_if(value.uses(), [](const Use& use) {
    return use.node->Is("DequantizeLinear") && MultipliesFloatInput(use.node->output());
  });
  return found != value.uses().end() ? found->node : nullptr;
}

// Small constants stay in their branch, where shape inference can read them.
bool IsSharedWeight(const Value& value) {
  const std::optional<Tensor>& tensor = value.initializer();
  return value.graph().is_main() && tensor && tensor->byte_size() > kSmallTensorBytes &&
         DequantizerOf(value) == nullptr;
}

class BranchMerger {
 public:
  explicit BranchMerger(Call& call) : call_(call), ensemble_{.call = call}, condition_(call.String("condition")) {
    // The one that runs first in a decoder has the names and the order that the result takes.
    ensemble_.members.push_back({.model = call.GetModel("ifFalse"), .label = "the model for false"});
    ensemble_.members.push_back({.model = call.GetModel("ifTrue"), .label = "the model for true"});
  }

  std::unique_ptr<Model> Merge() {
    PrepareMembers(ensemble_);
    for (const Member& member : ensemble_.members) RaiseOpset(member);
    onnx::ModelProto proto = AlignVersions(ensemble_);
    proto.set_ir_version(std::max<int64_t>(proto.ir_version(), 4));
    ShareFunctions(ensemble_);
    ports_ = UnitePorts(ensemble_.members[0], ensemble_.members[1]);
    ReserveNames();
    WarnIfSwapped();
    for (const Member& member : ensemble_.members) GiveAllOutputs(member);
    for (const Member& member : ensemble_.members) NameWeights(member);
    for (const Member& member : ensemble_.members) NameInnerValues(member);
    Assemble(proto);
    std::unique_ptr<Model> merged = ImportModel(std::move(proto), masks_.Reader());
    StoreWeightsOnce(*merged);
    return merged;
  }

 private:
  void RaiseOpset(const Member& member) const {
    if (member.graph().Opset() == 0) return member.model->SetOpset("", kLeastBranchOpset);
    if (member.graph().Opset() >= kLeastBranchOpset) return;
    for (const std::string& warning : ConvertOpset(*member.model, kLeastBranchOpset)) call_.Warn(warning);
    RefreshStaleShapes(*member.model);
    call_.Note("Converted ", member.label, " to opset ", kLeastBranchOpset, ".");
  }

  void ReserveNames() {
    if (condition_.empty()) Refuse(Code::kBadArgument, "The condition needs a name.");
    outer_names_ = {condition_};
    for (const auto* ports : {&ports_.inputs, &ports_.outputs}) {
      for (const onnx::ValueInfoProto& port : *ports) {
        if (outer_names_.insert(port.name()).second) continue;
        Refuse(Code::kNameTaken, Quoted(port.name()),
               port.name() == condition_ ? " is an input or output already. Give the condition another name."
                                         : " is both an input and an output. Rename one of the two.");
      }
    }
  }

  void WarnIfSwapped() const {
    const auto takes_cache = [](const Member& member) {
      return std::ranges::any_of(member.graph().FedInputs(),
                                 [](const Value* input) { return input->name().starts_with("past"); });
    };
    if (!condition_.starts_with("use_cache") || !takes_cache(ensemble_.members[0]) || takes_cache(ensemble_.members[1]))
      return;
    call_.Warn("The model that takes the cache runs when ", Quoted(condition_),
               " is false. Clients expect the opposite: swap the two models.");
  }

  // A name that neither model has.
  std::string FreshName(const std::string& stem) {
    const auto is_taken = [&](const std::string& name) {
      return outer_names_.contains(name) || std::ranges::any_of(ensemble_.members, [&](const Member& member) {
               return !member.model->ValuesNamed(name, 1).empty();
             });
    };
    std::string name = stem;
    for (size_t number = 1; is_taken(name); ++number) name = Text(stem, "_", number);
    return name;
  }

  // In the result's order, and each made by a node: a branch cannot hand out a weight of the graph around it.
  void GiveAllOutputs(const Member& member) {
    Graph& graph = member.graph();
    std::vector<Port> outputs;
    std::vector<std::string> lacking;
    for (const onnx::ValueInfoProto& output : ports_.outputs) {
      Value* value = graph.Resolve(output.name());
      onnx::TypeProto type = output.type();
      if (value == nullptr || !value->is_output()) {
        const Tensor empty = EmptyTensorFor(output);
        type = TypeOfTensor(empty);
        const NewNode constant = {.op_type = "Constant", .attributes = {TensorAttribute("value", empty)}};
        value = graph.AddNode(constant, nullptr).output();
        lacking.push_back(output.name());
      } else if (value->producer() == nullptr || value->producer()->Is("Constant")) {
        value = graph.AddNode({.op_type = "Identity", .inputs = {value}}, nullptr).output();
      }
      outputs.emplace_back(*value, type);
    }
    while (!graph.outputs().empty()) graph.RemoveOutput(graph.outputs().size() - 1);
    for (Port& output : outputs) graph.InsertOutput(graph.outputs().size(), std::move(output));
    if (!lacking.empty())
      call_.Note("Outputs that ", member.label, " lacks are empty there: ", QuotedList(lacking, 3), ".");
  }

  void NameWeights(const Member& member) {
    for (const Node* node : member.graph().Nodes()) {
      const std::optional<Tensor> tensor = node->Is("Constant") ? ConstantOf(node->output()) : std::nullopt;
      const bool is_dense = node->attribute("value") != nullptr;
      if (tensor && is_dense && tensor->byte_size() > kSmallTensorBytes) DefineAsConstant(*node->output(), *tensor);
    }
    std::vector<std::string> defaults;
    const Node* dequantizer = nullptr;
    for (Value* value : member.graph().Initializers()) {
      if (dequantizer == nullptr) dequantizer = DequantizerOf(*value);
      if (value->is_input() && !member.lists_weights) defaults.push_back(value->name());
      if (!IsSharedWeight(*value)) continue;
      if (outer_names_.contains(value->name())) value->Rename(FreshName(value->name()));
      outer_names_.insert(value->name());
    }
    if (dequantizer != nullptr) {
      call_.Warn("In ", member.label, ", ", Describe(*dequantizer),
                 " and its like keep their own weights, which ONNX Runtime ",
                 "cannot read from outside a branch. To store them once, merge the float models and then quantize.");
    }
    if (!defaults.empty())
      call_.Warn("These inputs of ", member.label, " had defaults, and can no longer be fed: ", QuotedList(defaults),
                 ".");
  }

  // A subgraph's inputs may hide an outer name, and custom operators find theirs by name.
  void NameInnerValues(const Member& member) {
    for (const Graph* graph : GraphsWithin(member.graph())) {
      for (Value* value : graph->Values()) {
        const bool stays = IsSharedWeight(*value) || (value->is_input() && !value->is_initializer());
        if (!stays && outer_names_.contains(value->name())) value->Rename(FreshName(value->name()));
      }
    }
  }

  void AddBranch(const Member& member, const std::string& name, onnx::NodeProto& choice, onnx::ModelProto& proto) {
    onnx::GraphProto branch = ExportGraph(member.graph(), masks_.Writer());
    branch.set_name(name);
    branch.clear_input();
    google::protobuf::RepeatedPtrField<onnx::TensorProto> tensors;
    tensors.Swap(branch.mutable_initializer());
    for (onnx::TensorProto& tensor : tensors) {
      onnx::GraphProto& home = outer_names_.contains(tensor.name()) ? *proto.mutable_graph() : branch;
      *home.add_initializer() = std::move(tensor);
    }
    google::protobuf::RepeatedPtrField<onnx::ValueInfoProto> infos;
    infos.Swap(branch.mutable_value_info());
    for (onnx::ValueInfoProto& info : infos) {
      if (!outer_names_.contains(info.name())) *branch.add_value_info() = std::move(info);
    }
    onnx::AttributeProto& attribute = *choice.add_attribute();
    attribute.set_name(name);
    attribute.set_type(onnx::AttributeProto::GRAPH);
    *attribute.mutable_g() = std::move(branch);
    for (const Graph* function : member.model->functions()) {
      if (!ensemble_.repeated_functions.contains(function))
        *proto.add_functions() = ExportFunction(*function, masks_.Writer());
    }
  }

  void Assemble(onnx::ModelProto& proto) {
    onnx::GraphProto& graph = *proto.mutable_graph();
    graph.set_name(ensemble_.members[0].graph().name());
    for (const onnx::ValueInfoProto& input : ports_.inputs) *graph.add_input() = input;
    onnx::ValueInfoProto& condition = *graph.add_input();
    condition.set_name(condition_);
    *condition.mutable_type() = TensorType(kBool, {1});
    onnx::NodeProto& choice = *graph.add_node();
    choice.set_name("choose_branch");
    choice.set_op_type("If");
    choice.add_input(condition_);
    for (const onnx::ValueInfoProto& output : ports_.outputs) {
      *graph.add_output() = output;
      choice.add_output(output.name());
    }
    AddBranch(ensemble_.members[0], "else_branch", choice, proto);
    AddBranch(ensemble_.members[1], "then_branch", choice, proto);
  }

  void StoreWeightsOnce(Model& merged) const {
    const Operation& dedupe = FindOperation("dedupeInitializers");
    const Surroundings none;
    Call call(dedupe, Json::object(), &merged, none);
    dedupe.run(call);
    for (const std::string& change : call.changes()) call_.Note(change);
  }

  Call& call_;
  Ensemble ensemble_;
  std::string condition_;
  BranchPorts ports_;
  std::set<std::string> outer_names_;
  TensorMasks masks_{TensorMasks::Mode::kAll};
};

void RunMergeBranches(Call& call) {
  call.Produce("merged.onnx", BranchMerger(call).Merge());
  call.result()["changes"] = call.changes();
}

const Registration kMergeBranches({
    .name = "mergeBranches",
    .kind = OperationKind::kUtility,
    .group = "Composing",
    .help = "Makes one model that runs either of two, and stores their shared weights once.",
    .parameters = {Required("ifTrue", Kind::kModel, "The model that runs if the condition is true."),
                   Required("ifFalse", Kind::kModel, "The model that runs if it is false."),
                   Optional("condition", Kind::kString, "The name of the new bool input of shape [1].",
                            "\"use_cache_branch\"")},
    .run = RunMergeBranches,
    .details = "Inputs and outputs of one name become one. All inputs must be fed, and a branch ignores those that it "
               "lacks. An output that a branch lacks is an empty tensor there.",
    .internal = true,
});

}  // namespace
}  // namespace onnxsmith
