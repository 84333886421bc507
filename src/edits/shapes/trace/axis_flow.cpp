#include "edits/shapes/trace/axis_flow.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "analysis/shapes/rules.h"

namespace onnxsmith::tracing {
namespace {

constexpr int kMixed = AxisFlow::kMixed;
// Labels of axes that no output has start here.
constexpr int kHiddenLabel = 100;

// The labels of an input that the operator cannot do without.
std::vector<int>& Needed(AxisFlow& flow, size_t input, size_t rank = 0) {
  ExpectThat(input < flow.inputs.size() && flow.inputs[input].size() >= rank,
             "an input is missing or has too few axes");
  return flow.inputs[input];
}

// Counts from the right, as broadcasting does. Labels are the axes of the first output.
void AlignRight(AxisFlow& flow, size_t input) {
  if (input >= flow.inputs.size()) return;
  std::vector<int>& labels = flow.inputs[input];
  std::iota(labels.begin(), labels.end(), static_cast<int>(flow.outputs[0].size()) - static_cast<int>(labels.size()));
}

void NumberOutputs(AxisFlow& flow) {
  for (std::vector<int>& labels : flow.outputs) std::iota(labels.begin(), labels.end(), 0);
}

void MixAxes(AxisFlow& flow, size_t first, size_t end) {
  const auto mixed = [&](int label) { return label >= static_cast<int>(first) && label < static_cast<int>(end); };
  for (auto* side : {&flow.inputs, &flow.outputs}) {
    for (std::vector<int>& labels : *side) std::replace_if(labels.begin(), labels.end(), mixed, kMixed);
  }
}

void FlowOfFirstInput(const Inference&, AxisFlow& flow) {
  NumberOutputs(flow);
  AlignRight(flow, 0);
}

void FlowOfAllInputs(const Inference&, AxisFlow& flow) {
  NumberOutputs(flow);
  for (size_t i = 0; i < flow.inputs.size(); ++i) AlignRight(flow, i);
}

void FlowOfBroadcast(const Inference& node, AxisFlow& flow) {
  FlowOfAllInputs(node, flow);
  flow.broadcasts = true;
  // Before opset 7 the second operand lined up with a given axis.
  if (node.opset() < 7 && IsDefaultDomain(node.node().domain()) && node.FindAttribute("axis") != nullptr) {
    std::vector<int>& second = Needed(flow, 1);
    std::iota(second.begin(), second.end(), static_cast<int>(NormalAxis(node.Int("axis", 0), flow.outputs[0].size())));
  }
}

// Every axis of the first input passes, but for those along which the operator's row says that elements meet.
void FlowOfMixedAxes(const Inference& node, AxisFlow& flow) {
  const size_t rank = flow.inputs[0].size();
  const auto axes = MixedAxesOf(node, rank);
  if (!axes) return;
  const bool drops = HasTrait(node.node(), trait::kReduces) && flow.outputs[0].size() != rank;
  int next = 0;
  for (size_t axis = 0; axis < rank; ++axis) {
    const bool mixed = std::find(axes->begin(), axes->end(), axis) != axes->end();
    if (!mixed) flow.inputs[0][axis] = next;
    for (std::vector<int>& labels : flow.outputs) {
      if (!mixed && static_cast<size_t>(next) < labels.size()) labels[next] = next;
    }
    if (!mixed || !drops) ++next;
  }
}

// For an operator whose inputs all have the axes of its result.
void FlowOfJoin(const Inference& node, AxisFlow& flow) {
  const auto axis = node.Axis(flow.outputs[0].size());
  if (!axis) return;
  FlowOfAllInputs(node, flow);
  MixAxes(flow, *axis, *axis + 1);
}

void FlowOfGatherElements(const Inference& node, AxisFlow& flow) {
  FlowOfAllInputs(node, flow);
  flow.inputs[0][NormalAxis(node.Int("axis", 0), flow.inputs[0].size())] = kMixed;
}

void FlowOfQuantization(const Inference& node, AxisFlow& flow) {
  if (node.Int("block_size", 0) != 0) return FlowOfJoin(node, flow);
  FlowOfFirstInput(node, flow);
}

void FlowOfChannels(const Inference& node, AxisFlow& flow) {
  if (node.Int("training_mode", 0) != 0 || node.outputs.size() != 1) return;
  FlowOfFirstInput(node, flow);
  MixAxes(flow, 1, 2);
}

void FlowOfTriangle(const Inference& node, AxisFlow& flow) {
  const size_t rank = Needed(flow, 0, 2).size();
  FlowOfFirstInput(node, flow);
  MixAxes(flow, rank - 2, rank);
}

void FlowOfTranspose(const Inference& node, AxisFlow& flow) {
  FlowOfFirstInput(node, flow);
  const std::vector<int64_t> perm = node.Ints("perm");
  std::reverse(flow.outputs[0].begin(), flow.outputs[0].end());
  for (size_t axis = 0; axis < perm.size(); ++axis)
    flow.outputs[0][axis] = static_cast<int>(NormalAxis(perm[axis], perm.size()));
}

void FlowOfSlice(const Inference& node, AxisFlow& flow) {
  const auto ranges = SliceRangesOf(node, flow.inputs[0].size());
  if (!ranges) return;
  FlowOfFirstInput(node, flow);
  for (const SliceRange& range : *ranges) {
    const bool whole = range.start == 0 && range.step == 1 &&
                       (*node.DimsIn(0))[range.axis] == node.outputs[0].dims.value()[range.axis];
    if (!whole) MixAxes(flow, range.axis, range.axis + 1);
  }
}

void FlowOfPad(const Inference& node, AxisFlow& flow) {
  const auto padding = PaddingOf(node, flow.inputs[0].size());
  if (!padding) return;
  FlowOfFirstInput(node, flow);
  for (size_t axis = 0; axis < flow.inputs[0].size(); ++axis) {
    if (padding->before[axis] != 0 || padding->after[axis] != 0) MixAxes(flow, axis, axis + 1);
  }
}

// An axis that keeps its size passes through.
void FlowOfResampling(const Inference& node, AxisFlow& flow) {
  if (node.String("coordinate_transformation_mode") == "tf_crop_and_resize") return;
  FlowOfFirstInput(node, flow);
  for (size_t axis = 0; axis < flow.inputs[0].size(); ++axis) {
    if ((*node.DimsIn(0))[axis] != DimAt(node.outputs[0].dims, static_cast<int64_t>(axis)))
      MixAxes(flow, axis, axis + 1);
  }
}

void FlowOfGather(const Inference& node, AxisFlow& flow) {
  NumberOutputs(flow);
  std::vector<int>& data = flow.inputs[0];
  std::vector<int>& indices = Needed(flow, 1);
  const auto axis = static_cast<int>(NormalAxis(node.Int("axis", 0), data.size()));
  AlignRight(flow, 0);
  std::iota(data.begin(), data.begin() + axis, 0);
  data[axis] = kMixed;
  std::iota(indices.begin(), indices.end(), axis);
}

void FlowOfGatherND(const Inference& node, AxisFlow& flow) {
  FlowOfFirstInput(node, flow);
  const auto shared = static_cast<int>(node.Int("batch_dims", 0));
  std::iota(flow.inputs[0].begin(), flow.inputs[0].begin() + shared, 0);
  std::fill_n(flow.inputs[0].begin() + shared, node.DimsIn(1)->back().constant().value_or(0), kMixed);
  std::iota(flow.inputs[1].begin(), flow.inputs[1].end() - 1, 0);
}

void FlowOfScatterND(const Inference& node, AxisFlow& flow) {
  if (!node.Has(2) || Needed(flow, 1, 1).empty() || !node.DimsIn(1)->back().constant()) return;
  FlowOfFirstInput(node, flow);
  AlignRight(flow, 2);
  const size_t leading = flow.inputs[1].size() - 1;
  for (const size_t input : {1U, 2U})
    std::iota(flow.inputs[input].begin(), flow.inputs[input].begin() + static_cast<int>(leading), kHiddenLabel);
}

void FlowOfOneHot(const Inference& node, AxisFlow& flow) {
  NumberOutputs(flow);
  const size_t added = NormalAxis(node.Int("axis", -1), flow.outputs[0].size());
  for (size_t axis = 0; axis < flow.inputs[0].size(); ++axis)
    flow.inputs[0][axis] = static_cast<int>(axis < added ? axis : axis + 1);
}

void FlowOfProduct(const Inference& node, AxisFlow& flow) {
  std::vector<int>& left = Needed(flow, 0, 1);
  std::vector<int>& right = Needed(flow, WeightsIndex(node.node()), 1);
  const Factors factors = ProductOf(node, left.size(), right.size());
  const int rank = static_cast<int>(flow.outputs[0].size());
  const int stack = rank - (left.size() > 1 ? 1 : 0) - (right.size() > 1 ? 1 : 0);
  // An old Gemm flattens its first operand.
  if (static_cast<int>(std::max(left.size(), right.size())) - 2 > stack) return;
  NumberOutputs(flow);
  flow.broadcasts = true;
  for (size_t i = 0; i + 1 < left.size(); ++i) left[factors.left[i]] = stack + 2 - static_cast<int>(left.size() - i);
  for (size_t i = 0; i + 2 < right.size(); ++i)
    right[factors.right[i]] = stack + 2 - static_cast<int>(right.size() - i);
  if (right.size() > 1) right[factors.right.back()] = rank - 1;
  if (factors.bias_input) AlignRight(flow, *factors.bias_input);
}

void FlowOfEinsum(const Inference& node, AxisFlow& flow) {
  const auto ranks = node.Ranks();
  const auto labels = ranks ? EinsumLabelsOf(node, *ranks) : std::nullopt;
  if (!labels) return;
  flow.outputs[0] = labels->back();
  flow.inputs.assign(labels->begin(), labels->end() - 1);
  flow.broadcasts = true;
}

void LabelBatchAxes(std::vector<std::vector<int>>& side, std::string_view axes) {
  for (size_t i = 0; i < std::min(side.size(), axes.size()); ++i) {
    const auto axis = static_cast<size_t>(axes[i] - '0');
    if (axes[i] != '-' && axis < side[i].size()) side[i][axis] = 0;
  }
}

void FlowOfRecurrent(const Inference& node, AxisFlow& flow) {
  const bool batch_first = node.Int("layout", 0) != 0;
  LabelBatchAxes(flow.inputs, batch_first ? "0---000" : "1---011");
  LabelBatchAxes(flow.outputs, batch_first ? "000" : "211");
}

void FlowOfRotaryEmbedding(const Inference& node, AxisFlow& flow) {
  const bool standard = IsDefaultDomain(node.node().domain());
  // ONNX Runtime's form may be given one offset for all items.
  const std::string_view runtime_axes = Needed(flow, 1).size() == 2 ? "00" : "0";
  LabelBatchAxes(flow.inputs, !standard ? runtime_axes : node.Has(3) ? "0--0" : "000");
  LabelBatchAxes(flow.outputs, "0");
}

void FlowOfAttention(const Inference&, AxisFlow& flow) {
  LabelBatchAxes(flow.inputs, flow.inputs.size() > 3 && flow.inputs[3].size() == 4 ? "0000000" : "000-000");
  LabelBatchAxes(flow.outputs, "0000");
}

struct FlowRule {
  std::string_view operators;
  void (*label)(const Inference&, AxisFlow&) = nullptr;
  // Or, for an operator that keeps only a batch axis apart: that axis of each input and output, or '-'.
  std::string_view input_axes;
  std::string_view output_axes;
};

// For the operators whose traits do not say it.
constexpr FlowRule kFlowRules[] = {
    {"Expand RandomNormalLike RandomUniformLike Bernoulli onnx.brevitas:Quant qonnx.custom_op.general:Quant",
     FlowOfFirstInput},
    {"CastLike",
     [](const Inference& node, AxisFlow& flow) {
       FlowOfFirstInput(node, flow);
       std::vector<int>& like = Needed(flow, 1);
       std::fill(like.begin(), like.end(), AxisFlow::kExempt);
     }},
    {"QuantizeLinear DequantizeLinear ms:QuantizeLinear ms:DequantizeLinear", FlowOfQuantization},
    {"ms:QLinearAdd ms:QLinearMul", FlowOfBroadcast},
    {"ms:SkipLayerNormalization ms:SkipSimplifiedLayerNormalization", FlowOfJoin},
    {"BatchNormalization ImageScaler", FlowOfChannels},
    {"Trilu ms:Trilu", FlowOfTriangle},
    {"Concat Scatter ScatterElements ms:QLinearConcat", FlowOfJoin},
    {"GatherElements", FlowOfGatherElements},
    {"Transpose", FlowOfTranspose},
    {"Slice", FlowOfSlice},
    {"Pad", FlowOfPad},
    {"Resize Upsample Tile Crop", FlowOfResampling},
    {"Gather", FlowOfGather},
    {"GatherND", FlowOfGatherND},
    {"ScatterND", FlowOfScatterND},
    {"OneHot ml:OneHotEncoder", FlowOfOneHot},
    {"Einsum", FlowOfEinsum},
    {"RotaryEmbedding ms:RotaryEmbedding", FlowOfRotaryEmbedding},
    {"Attention", FlowOfAttention},
    {"DFT",
     [](const Inference& node, AxisFlow& flow) {
       const size_t rank = Needed(flow, 0, 2).size();
       const auto axis = node.opset() < 20 && !node.IsGiven("axis") ? 1 : node.Axis(rank);
       if (!axis) return;
       FlowOfFirstInput(node, flow);
       MixAxes(flow, *axis, *axis + 1);
       MixAxes(flow, rank - 1, rank);
     }},
    {"ms:FusedConv", nullptr, "0--0", "0"},
    {"GridSample ms:GridSample", nullptr, "00", "0"},
    {"DeformConv", nullptr, "0-0-0", "0"},
    {"ms:Attention", nullptr, "0--010", "01"},
    {"ms:MultiHeadAttention", nullptr, "000-0000", "000"},
    {"ms:GroupQueryAttention", nullptr, "000000---00", "000"},
    {"ms:EmbedLayerNormalization", nullptr, "00-----00", "000"},
    // All items share one quantization range.
    {"ms:DynamicQuantizeMatMul ms:DynamicQuantizeLSTM"},
};

// An operator of which nothing more is known mixes every axis.
FlowRule FlowRuleOf(const Node& node) {
  static const auto kRules = [] {
    std::unordered_map<std::string_view, const FlowRule*> rules;
    for (const FlowRule& rule : kFlowRules)
      for (const std::string_view name : Words(rule.operators)) rules[name] = &rule;
    return rules;
  }();
  if (const auto found = kRules.find(OperatorName(node)); found != kRules.end()) return *found->second;
  if (HasTrait(node, trait::kUnary)) return {"", FlowOfFirstInput};
  if (HasTrait(node, trait::kBroadcasts)) return {"", FlowOfBroadcast};
  if (HasTrait(node, trait::kAlongAxis | trait::kFromAxis | trait::kReduces)) return {"", FlowOfMixedAxes};
  if (HasTrait(node, trait::kProduct)) return {"", FlowOfProduct};
  if (HasTrait(node, trait::kRecurrent)) return {"", FlowOfRecurrent};
  // The indices of a MaxPool count through the whole batch.
  if (HasTrait(node, trait::kPerSample)) return {"", nullptr, "0", HasTrait(node, trait::kSlides) ? "0" : "00"};
  return {};
}

}  // namespace

std::optional<AxisFlow> AxisFlowOf(const Inference& node) {
  if (OperatorOf(node.node()) == nullptr || !node.Has(0) || node.outputs.empty()) return std::nullopt;
  AxisFlow flow;
  bool ranked = node.outputs[0].dims || node.outputs[0].container;
  for (size_t i = 0; i < node.input_count(); ++i) {
    flow.inputs.emplace_back(node.DimsIn(i) != nullptr ? node.DimsIn(i)->size() : 0, kMixed);
    ranked = ranked && (node.DimsIn(i) != nullptr || !node.Has(i));
  }
  for (const Fact& output : node.outputs) flow.outputs.emplace_back(output.dims ? output.dims->size() : 0, kMixed);
  if (!ranked) return std::nullopt;
  const FlowRule rule = FlowRuleOf(node.node());
  LabelBatchAxes(flow.inputs, rule.input_axes);
  LabelBatchAxes(flow.outputs, rule.output_axes);
  if (rule.label != nullptr) rule.label(node, flow);
  return flow;
}

}  // namespace onnxsmith::tracing
