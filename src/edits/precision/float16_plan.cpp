#include "edits/precision/float16_plan.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <unordered_map>

#include "analysis/shapes.h"
#include "graph/constants.h"
#include "graph/schemas.h"
#include "support/progress.h"
#include "tensor/element_codec.h"
#include "tensor/statistics.h"

namespace onnxsmith {
namespace {

using OperatorSet = std::set<std::string_view>;

constexpr double kSmallestNormalHalf = 0x1p-14;

// They sum many numbers, have a steep slope, compute coordinates, or compare near-equal scores.
const OperatorSet& SensitiveOperators() {
  static const OperatorSet names = {"AffineGrid",
                                    "Ceil",
                                    "CumProd",
                                    "CumSum",
                                    "DFT",
                                    "DequantizeLinear",
                                    "Det",
                                    "DynamicQuantizeLinear",
                                    "Exp",
                                    "Floor",
                                    "GridSample",
                                    "GroupNormalization",
                                    "InstanceNormalization",
                                    "LRN",
                                    "LayerNormalization",
                                    "Log",
                                    "LogSoftmax",
                                    "LpNormalization",
                                    "MeanVarianceNormalization",
                                    "Mod",
                                    "NegativeLogLikelihoodLoss",
                                    "NonMaxSuppression",
                                    "Pow",
                                    "QLinearMatMul",
                                    "QuantizeLinear",
                                    "RMSNormalization",
                                    "Range",
                                    "Reciprocal",
                                    "ReduceL1",
                                    "ReduceL2",
                                    "ReduceLogSum",
                                    "ReduceLogSumExp",
                                    "ReduceMean",
                                    "ReduceProd",
                                    "ReduceSum",
                                    "ReduceSumSquare",
                                    "RoiAlign",
                                    "Round",
                                    "STFT",
                                    "Softmax",
                                    "SoftmaxCrossEntropyLoss",
                                    "Softplus",
                                    "Sqrt",
                                    "TopK"};
  return names;
}

// Their results may leave float16's range even if their inputs do not.
const OperatorSet& WideningOperators() {
  static const OperatorSet names = {"DFT", "Exp", "Pow", "ReduceProd", "ReduceSumSquare", "STFT"};
  return names;
}

// An operand out of range may put their results out of range, as a mask does on its way to Softmax.
const OperatorSet& RangePassingOperators() {
  static const OperatorSet names = {
      "Add",     "Cast", "Concat", "Expand",     "Flatten",   "Gather",    "Identity",  "Max",   "Min",
      "Mul",     "Neg",  "Pad",    "ReduceMean", "ReduceSum", "Reshape",   "ScatterND", "Slice", "Split",
      "Squeeze", "Sub",  "Tile",   "Transpose",  "Trilu",     "Unsqueeze", "Where"};
  return names;
}

bool FitsFloat16(const Tensor& tensor) {
  const Summary summary = Summarize(tensor);
  const double largest = summary.finite > 0 ? std::max(-summary.min, summary.max) : 0;
  // A few tiny weights among others do no harm; a tiny epsilon or scale does.
  return largest <= LargestFinite(kFloat16) && (largest == 0 || largest >= kSmallestNormalHalf);
}

class Float16Planner {
 public:
  Float16Planner(const Model& model, const Float16Options& options) : options_(&options), shapes_(model) {}

  void Visit(const Graph& graph) {
    for (Node* node : graph.Nodes()) {
      if (node->id() % 1024 == 1023) ReportProgress("Checking ranges", node->id(), 0);
      for (const Graph* subgraph : node->Subgraphs()) {
        if (IsDefaultDomain(node->domain())) Visit(*subgraph);
      }
      if (!node->Is("Constant")) Decide(*node);
    }
  }

  Float16Plan TakePlan() { return std::move(plan_); }

 private:
  struct Traits {
    bool wide = false;       // May lie outside float16's range.
    bool from_ints = false;  // Computed from sizes, positions or masks, which float16 holds exactly only to 2048.
    bool is_list = false;    // A constant with at most one axis that is not 1.
    bool is_constant = false;
    bool halved = false;
  };

  bool IsFloat32(const Value* value) { return value != nullptr && shapes_.ElementTypeOf(*value) == kFloat32; }

  const Traits& TraitsOfValue(const Value* value) {
    const auto [entry, is_new] = traits_.try_emplace(value);
    if (const auto tensor = is_new ? ConstantOf(value) : std::nullopt) {
      const Shape& shape = tensor->shape();
      entry->second.is_constant = true;
      entry->second.wide = !FitsFloat16(*tensor);
      entry->second.is_list = std::count(shape.begin(), shape.end(), 1) + 1 >= std::ssize(shape);
    }
    return entry->second;
  }

  bool IsExcluded(const Node& node) const {
    const auto lists = [&](const std::vector<std::string>& names) {
      return std::find(names.begin(), names.end(), node.op_type()) != names.end();
    };
    return options_->keep_nodes.contains(&node) || lists(options_->keep_operators) || !IsDefaultDomain(node.domain()) ||
           !node.Subgraphs().empty() ||
           (SensitiveOperators().contains(node.op_type()) && !lists(options_->convert_operators));
  }

  // The float32 slots whose type follows a float32 input and may be float16. Nothing if some type is not known.
  std::optional<HalvedNode> HalvableSlots(Node& node) {
    const onnx::OpSchema* schema = SchemaOf(node);
    if (schema == nullptr || schema->inputs().empty() || schema->outputs().empty()) return std::nullopt;
    static const onnx::DataType half = onnx::Utils::DataTypeUtils::ToType("tensor(float16)");
    HalvedNode slots{&node};
    std::set<std::string> parameters;
    for (size_t index = 0; index < node.inputs().size(); ++index) {
      const auto& formal = schema->inputs()[std::min(index, schema->inputs().size() - 1)];
      if (node.input(index) != nullptr && shapes_.ElementTypeOf(*node.input(index)) == kUndefined) return std::nullopt;
      if (!IsFloat32(node.input(index)) || !formal.GetTypes().contains(half) || (node.Is("Resize") && index > 0))
        continue;
      slots.inputs.push_back(index);
      parameters.insert(formal.GetTypeStr());
    }
    for (size_t index = 0; index < node.outputs().size(); ++index) {
      if (node.output(index) == nullptr) continue;
      const bool follows =
          parameters.contains(schema->outputs()[std::min(index, schema->outputs().size() - 1)].GetTypeStr());
      if (follows) slots.outputs.push_back(index);
      if (!follows && shapes_.ElementTypeOf(*node.output(index)) == kUndefined) return std::nullopt;
    }
    return slots.inputs.empty() ? std::nullopt : std::optional(std::move(slots));
  }

  void Decide(Node& node) {
    std::vector<Traits> operands;
    for (const Value* input : node.inputs()) {
      if (IsFloat32(input)) operands.push_back(TraitsOfValue(input));
    }
    const auto any = [&](auto holds) { return std::any_of(operands.begin(), operands.end(), holds); };
    const bool reads_wide = any([](const Traits& each) { return each.wide; });
    Traits result;
    result.wide = WideningOperators().contains(node.op_type()) ||
                  (reads_wide && RangePassingOperators().contains(node.op_type()));
    if (const Attribute* fill = node.Is("ConstantOfShape") ? node.attribute("value") : nullptr) {
      result.wide = fill->tensors.size() == 1 && fill->tensors[0].type() == kFloat32 && !FitsFloat16(fill->tensors[0]);
    }
    result.from_ints = IsDefaultDomain(node.domain()) && node.Subgraphs().empty() && !node.Is("DequantizeLinear") &&
                       !any([](const Traits& each) { return !each.from_ints && !each.is_list; });
    auto slots = IsExcluded(node) || reads_wide || result.from_ints ? std::nullopt : HalvableSlots(node);
    // With no float result, as for Shape or Less, there is nothing to gain but a Cast.
    if (slots && slots->outputs.empty() && !any([](const Traits& each) { return each.halved; })) slots.reset();
    for (const Value* output : node.outputs()) traits_[output] = result;
    if (slots) {
      for (const size_t index : slots->outputs) traits_[node.output(index)] = {.halved = true};
      plan_.halved.push_back(std::move(*slots));
    } else if (!operands.empty()) {
      ++plan_.kept;
      if (any([](const Traits& each) { return each.wide && each.is_constant; })) plan_.out_of_range.push_back(&node);
    }
  }

  const Float16Options* options_;
  Shapes shapes_;
  std::unordered_map<const Value*, Traits> traits_;
  Float16Plan plan_;
};

}  // namespace

Float16Plan PlanFloat16(Model& model, const Float16Options& options) {
  Float16Planner planner(model, options);
  planner.Visit(model.graph());
  return planner.TakePlan();
}

}  // namespace onnxsmith
