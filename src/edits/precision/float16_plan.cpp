#include "edits/precision/float16_plan.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "analysis/signature.h"
#include "graph/constants.h"
#include "graph/schemas.h"
#include "operators/traits.h"

namespace onnxsmith {
namespace {

bool Lists(const std::vector<std::string>& names, const Node& node) {
  return std::find(names.begin(), names.end(), node.op_type()) != names.end();
}

bool IsOfFamily(const Node& node, Family family) {
  return OperatorOf(node) != nullptr && OperatorOf(node)->family == family;
}

bool IsDequantizedActivation(const Value* value) {
  const Node* source = value != nullptr ? value->producer() : nullptr;
  return source != nullptr && source->op_type() == "DequantizeLinear" && !ConstantOf(source->input(0));
}

class Float16Planner {
 public:
  Float16Planner(const Model& model, const Float16Options& options)
      : options_(&options), shapes_(model), magnitudes_(model, shapes_, options.ranges) {}

  Float16Plan Run(Model& model) {
    std::vector<Node*> nodes;
    Collect(model.graph(), nodes);
    for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) MarkDelicateOperands(**node);
    for (Node* node : nodes) Decide(*node);
    for (const auto& [id, weight] : readers_that_allow_halving_) {
      const auto& [value, reads] = weight;
      if (reads == value->uses().size() && !value->is_output() && kept_weights_.contains(value))
        plan_.stored_halved.push_back(value);
    }
    for (const auto* ports : {&model.graph().inputs(), &model.graph().outputs()}) {
      for (const Port& port : *ports) {
        if (IsFloat32(port.value) && HazardOf(magnitudes_.Of(*port.value), true)) plan_.wide_ports.insert(port.value);
      }
    }
    return std::move(plan_);
  }

 private:
  // In running order. The subgraphs of other domains have interfaces that their operators dictate down to the nodes.
  static void Collect(const Graph& graph, std::vector<Node*>& nodes) {
    for (Node* node : graph.Nodes()) {
      for (const Graph* subgraph : node->Subgraphs()) {
        if (IsDefaultDomain(node->domain())) Collect(*subgraph, nodes);
      }
      if (!node->Is("Constant")) nodes.push_back(node);
    }
  }

  bool IsFloat32(const Value* value) { return value != nullptr && shapes_.ElementTypeOf(*value) == kFloat32; }
  bool IsActivation(const Value* value) { return IsFloat32(value) && !magnitudes_.Of(*value).constant; }

  bool IsSensitive(const Node& node) const {
    const bool scatters_sums = HasTrait(node, trait::kKeepsShape) && node.String("reduction", "none") != "none";
    return (HasTrait(node, trait::kSensitive) || scatters_sums) && !Lists(options_->convert_operators, node);
  }

  bool GivesDelicate(const Node& node) const {
    return std::any_of(node.outputs().begin(), node.outputs().end(),
                       [&](const Value* output) { return delicate_.contains(output); });
  }

  // Whether the samples gave a positive result that float16 would round to little or nothing, as in a spectrogram.
  bool WasMeasuredNearZero(const Node& node) {
    const MeasuredRange* range = IsFloat32(node.output()) ? magnitudes_.Of(*node.output()).measured : nullptr;
    return range != nullptr && !range->has_negatives && range->smallest > 0 && range->smallest < kSmallestNormalHalf;
  }

  // Whether rounding an operand would spoil the relative precision of the result. A layer, a normalization or a sum of
  // activations has errors relative to its largest terms anyway.
  bool PassesDelicacy(const Node& node) {
    if (IsOfFamily(node, Family::kLayer)) return WasMeasuredNearZero(node);
    return HasTrait(node, trait::kPointwise | trait::kPassesRange | trait::kReduces);
  }

  // A value is delicate if a divisor, a logarithm, a phase or a rounding depends on its last digits or its tiny values.
  void MarkDelicateOperands(const Node& node) {
    const auto activations = std::count_if(node.inputs().begin(), node.inputs().end(),
                                           [this](const Value* input) { return IsActivation(input); });
    // A difference is no such sum: in a variance, its terms nearly cancel.
    const bool sums_activations = activations > 1 && (node.Is("Add") || node.Is("Sum"));
    const bool truncates =
        HasTrait(node, trait::kUnary) && node.output() != nullptr && IsInteger(shapes_.ElementTypeOf(*node.output()));
    const bool all = truncates || (IsSensitive(node) && HasTrait(node, trait::kPointwise)) ||
                     (GivesDelicate(node) && PassesDelicacy(node) && !sums_activations);
    // Coordinates and divisors come second.
    const bool second = node.Is("Div") || (IsSensitive(node) && IsOfFamily(node, Family::kPooling));
    for (size_t index = 0; index < node.inputs().size(); ++index) {
      if ((all || (second && index == 1)) && IsActivation(node.input(index))) delicate_.insert(node.input(index));
    }
  }

  static std::optional<KeepReason> HazardOf(const Magnitude& magnitude, bool is_port = false) {
    if (magnitude.WasMeasuredHuge()) return KeepReason::kMeasuredHuge;
    if (magnitude.WasMeasuredTiny()) return KeepReason::kMeasuredTiny;
    // The user who asks for a float16 port has the last word, unless the graph or the samples show harm.
    if (is_port && magnitude.measured != nullptr) return std::nullopt;
    if (magnitude.IsHuge())
      return magnitude.whole && magnitude.size <= INT32_MAX ? KeepReason::kWhole : KeepReason::kHuge;
    if (magnitude.IsTiny()) return KeepReason::kTiny;
    return magnitude.carried ? std::optional(KeepReason::kCarried) : std::nullopt;
  }

  // ONNX Runtime's CPU provider puts a Cast between the two, starts to fuse all three, finds that the ranks differ, and
  // leaves a half-made node that crashes its next pass.
  bool WouldCrashRuntime(const Node& node) {
    const std::vector<int64_t> perm = node.Is("Transpose") ? node.Ints("perm").value_or(Shape()) : Shape();
    if (perm.size() < 3 || perm.front() != 1 || node.output() == nullptr) return false;
    return std::any_of(node.output()->uses().begin(), node.output()->uses().end(), [&](const Use& use) {
      const Value* other = use.node->Is("MatMul") && use.index < 2 ? use.node->input(1 - use.index) : nullptr;
      return other != nullptr && shapes_.DimsOf(*other).value_or(Dims()).size() != perm.size();
    });
  }

  std::optional<KeepReason> ReasonToKeep(const Node& node) {
    if (options_->keep_nodes.contains(&node) || Lists(options_->keep_operators, node)) return KeepReason::kAsked;
    if (OperatorOf(node) == nullptr || !node.Subgraphs().empty()) return KeepReason::kUnsupported;
    if (IsSensitive(node)) return KeepReason::kSensitive;
    if (IsFloat32(node.output()) && magnitudes_.Of(*node.output()).whole) return KeepReason::kWhole;
    for (const auto* values : {&node.inputs(), &node.outputs()}) {
      for (const Value* value : *values) {
        if (const auto hazard = IsFloat32(value) ? HazardOf(magnitudes_.Of(*value)) : std::nullopt) return hazard;
      }
    }
    for (const Attribute& attribute : node.attributes()) {
      const Magnitude number = {.size = std::abs(attribute.proto.f()), .constant = true};
      if (number.IsHuge() && std::isfinite(number.size) && !node.Is("Clip")) return KeepReason::kHuge;
    }
    if (GivesDelicate(node) && PassesDelicacy(node)) return KeepReason::kDelicate;
    if (node.Is("Div") && IsActivation(node.input(1))) return KeepReason::kDelicate;
    // Runtimes run what lies between a DequantizeLinear and a QuantizeLinear on integers.
    if (std::any_of(node.inputs().begin(), node.inputs().end(), IsDequantizedActivation)) return KeepReason::kQuantized;
    return WouldCrashRuntime(node) ? std::optional(KeepReason::kRuntimeFault) : std::nullopt;
  }

  // The float32 slots that may be float16. Nothing if a type is unknown, or a float32 result would not follow them.
  std::optional<HalvedNode> HalvableSlots(Node& node) {
    const bool uniform = HasTrait(node, trait::kTakesFloat16);
    const onnx::OpSchema* schema = uniform ? nullptr : SchemaOf(node);
    if (!uniform && schema == nullptr) return std::nullopt;
    HalvedNode slots{&node};
    std::set<std::string> parameters;
    for (size_t index = 0; index < node.inputs().size(); ++index) {
      if (node.input(index) != nullptr && shapes_.ElementTypeOf(*node.input(index)) == kUndefined) return std::nullopt;
      if (!IsFloat32(node.input(index))) continue;
      if (!uniform) {
        const FormalParameter* formal = FormalAt(schema->inputs(), index);
        if (formal == nullptr) return std::nullopt;
        if (!AllowsType(*formal, kFloat16) || (node.Is("Resize") && index > 0)) continue;
        parameters.insert(formal->GetTypeStr());
      }
      slots.inputs.push_back(index);
    }
    for (size_t index = 0; index < node.outputs().size(); ++index) {
      if (node.output(index) == nullptr) continue;
      const ElementType type = shapes_.ElementTypeOf(*node.output(index));
      if (type != kFloat32 && type != kUndefined) continue;
      const FormalParameter* formal = uniform ? nullptr : FormalAt(schema->outputs(), index);
      // The statistics of a normalization stay float32.
      const bool follows = uniform ? type == kFloat32 && (index == 0 || !IsOfFamily(node, Family::kNormalization))
                                   : formal != nullptr && parameters.contains(formal->GetTypeStr());
      if (!follows) return std::nullopt;
      slots.outputs.push_back(index);
    }
    return slots.inputs.empty() ? std::nullopt : std::optional(std::move(slots));
  }

  void Decide(Node& node) {
    const auto any_input = [&node](auto holds) {
      return std::any_of(node.inputs().begin(), node.inputs().end(), holds);
    };
    if (!any_input([this](const Value* input) { return IsFloat32(input); })) return;
    // A Cast computes nothing, and what it takes may matter to the last digit.
    if (node.Is("Cast") || node.Is("CastLike")) return;
    const std::optional<KeepReason> reason = ReasonToKeep(node);
    std::optional<HalvedNode> slots = reason ? std::nullopt : HalvableSlots(node);
    // With no float result, as for Shape or Less, there is nothing to gain but a Cast.
    if (slots && slots->outputs.empty() && !any_input([this](const Value* input) { return halves_.contains(input); }))
      return;
    if (!slots) {
      plan_.kept.push_back({&node, reason.value_or(KeepReason::kUnsupported)});
      if (reason) NoteWeightsOf(node, *reason);
      return;
    }
    for (const size_t index : slots->inputs) AllowHalving(*node.input(index));
    for (const size_t index : slots->outputs) halves_.insert(node.output(index));
    plan_.halved.push_back(std::move(*slots));
  }

  void AllowHalving(Value& value) {
    if (!magnitudes_.Of(value).constant) return;
    ++readers_that_allow_halving_.try_emplace(value.id(), &value, 0).first->second.second;
  }

  // A layer that stays for the sake of its activations loses no more by rounded weights than any other.
  void NoteWeightsOf(const Node& node, KeepReason reason) {
    const bool is_normalization = IsOfFamily(node, Family::kNormalization);
    if (reason == KeepReason::kAsked || reason == KeepReason::kWhole || reason == KeepReason::kUnsupported ||
        (reason == KeepReason::kSensitive && !is_normalization) ||
        !(is_normalization || IsOfFamily(node, Family::kLayer) || HasTrait(node, trait::kMoves))) {
      return;
    }
    for (Value* input : node.inputs()) {
      if (!IsFloat32(input)) continue;
      const Magnitude& weight = magnitudes_.Of(*input);
      if (!weight.constant || weight.list || HazardOf(weight) || ConstantOf(input)->byte_size() <= kSmallTensorBytes)
        continue;
      AllowHalving(*input);
      kept_weights_.insert(input);
    }
  }

  const Float16Options* options_;
  Shapes shapes_;
  Magnitudes magnitudes_;
  std::unordered_set<const Value*> delicate_;
  std::unordered_set<const Value*> halves_;
  std::unordered_set<const Value*> kept_weights_;
  std::map<Id, std::pair<Value*, size_t>> readers_that_allow_halving_;
  Float16Plan plan_;
};

}  // namespace

Float16Plan PlanFloat16(Model& model, const Float16Options& options) {
  return Float16Planner(model, options).Run(model);
}

}  // namespace onnxsmith
