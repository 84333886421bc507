#include "edits/precision/halving.h"

#include <algorithm>
#include <map>

#include "analysis/basics.h"
#include "edits/common/listed_initializers.h"
#include "graph/constants.h"
#include "graph/rewiring.h"
#include "tensor/transforms.h"

namespace onnxsmith {
namespace {

Node& AddCast(Value& from, Value& to, ElementType type) {
  Graph& graph = from.graph();
  Node* before = from.producer() != nullptr ? from.producer()->next() : graph.first_node();
  Node& cast = graph.AddNode(
      {.op_type = "Cast", .inputs = {&from}, .attributes = {IntAttribute("to", type)}, .output_count = 0}, before);
  cast.SetOutput(0, &to);
  return cast;
}

// Gives each float32 value that a halved node touches a float16 twin, with a Cast between them. In the end, values that
// only their Cast needed go, and the twins take their names.
class Halver {
 public:
  explicit Halver(const Float16Plan& plan) : plan_(&plan) {
    for (const HalvedNode& halved : plan.halved) {
      for (const size_t index : halved.inputs) ++halved_reads_[halved.node->input(index)];
    }
  }

  uint64_t Run() {
    for (Value* weight : plan_->stored_halved) StoreHalved(*weight);
    for (const HalvedNode& halved : plan_->halved) {
      for (const size_t index : halved.inputs) halved.node->SetInput(index, &TwinOf(*halved.node->input(index)));
      for (const size_t index : halved.outputs) HalveOutput(*halved.node, index);
    }
    for (const auto& [id, pair] : twins_) RetireIfUnread(*pair.first, *pair.second);
    return saved_bytes_;
  }

 private:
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

  // A small initializer that may be fed is taken to be meant as a default, and a large one to be a listed weight.
  static bool MayReplace(const Value& constant) {
    return !IsSparseConstant(constant) &&
           (!MayBeFed(constant) || ConstantOf(&constant)->byte_size() > kSmallTensorBytes);
  }

  // Readers that stay in float32 get the weight through a Cast.
  void StoreHalved(Value& weight) {
    if (!MayReplace(weight)) return;
    const Tensor tensor = *ConstantOf(&weight);
    saved_bytes_ += tensor.byte_size() / 2;
    Value& twin = NewTwin(weight);
    DefineAsConstant(twin, CastTensor(tensor, kFloat16).Replacing(tensor));
    RemoveConstant(weight);
    AddCast(twin, weight, kFloat32);
  }

  Value& TwinOf(Value& value) {
    if (const auto found = twins_.find(value.id()); found != twins_.end()) return *found->second.second;
    Value& twin = NewTwin(value);
    const auto tensor = ConstantOf(&value);
    const bool is_still_needed = value.is_output() || value.uses().size() > halved_reads_[&value];
    // A second copy of a large weight would make the file grow.
    if (!tensor || !MayReplace(value) || (is_still_needed && tensor->byte_size() > kSmallTensorBytes)) {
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

void DeclareFloat16(Value& value) {
  onnx::TypeProto type = *value.DeclaredType();
  type.mutable_tensor_type()->set_elem_type(kFloat16);
  UpdateDeclaredTypes(value, type);
}

void HalveInput(Value& input) {
  DeclareFloat16(input);
  Value& wide = input.graph().NewValue(input.name() + "_float32");
  for (const Use& use : std::vector(input.uses().begin(), input.uses().end())) {
    if (use.node->Is("Cast") && use.node->Int("to", 0) == kFloat16 && use.node->output() != nullptr) {
      Bypass(*use.node->output(), input);
      use.node->Remove();
    } else {
      use.node->SetInput(use.index, &wide);
    }
  }
  if (wide.is_read()) AddCast(input, wide, kFloat32);
}

// `half` is the float16 value that the output is cast from, if there is one.
void HalveOutput(Value& output, Value* half) {
  DeclareFloat16(output);
  Value& wide = output.graph().NewValue(output.name() + "_float32");
  output.producer()->SetOutput(output.output_index(), &wide);
  output.RedirectUses(wide);
  Node& cast = AddCast(wide, output, kFloat16);
  if (half == nullptr || half->is_output()) return;
  Bypass(output, *half);
  RemoveWithUnreadInputs(cast);
}

}  // namespace

uint64_t HalveNodes(const Float16Plan& plan) { return Halver(plan).Run(); }

std::vector<std::string> HalvePorts(Model& model, const Float16Plan& plan) {
  Graph& graph = model.graph();
  std::vector<std::string> left;
  const auto may_halve = [&](const Value& port) {
    if (port.DeclaredType() == nullptr || port.DeclaredType()->tensor_type().elem_type() != kFloat32) return false;
    // A subgraph that gives the value as its own output has declared its type.
    const bool is_shared = std::any_of(port.output_of().begin(), port.output_of().end(),
                                       [&graph](const Graph* other) { return other != &graph; });
    const bool may = !plan.wide_ports.contains(&port) && !is_shared && !port.is_initializer();
    if (!may) left.push_back(port.name());
    return may;
  };
  std::vector<std::pair<Value*, Value*>> outputs;
  Shapes shapes(model);
  for (const Port& port : graph.outputs()) {
    if (port.value->is_input() || !may_halve(*port.value) || port.value->producer() == nullptr) continue;
    const Node& maker = *port.value->producer();
    Value* source = maker.Is("Cast") ? maker.input(0) : nullptr;
    outputs.emplace_back(port.value, source != nullptr && shapes.ElementTypeOf(*source) == kFloat16 ? source : nullptr);
  }
  for (const auto& [output, half] : outputs) {
    // One value may be listed twice.
    if (output->is_output() && may_halve(*output)) HalveOutput(*output, half);
  }
  for (Value* input : graph.FedInputs()) {
    if (may_halve(*input)) HalveInput(*input);
  }
  return left;
}

}  // namespace onnxsmith
