#include "edits/shapes/trace/axis_flow.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "analysis/shapes/rules.h"

namespace onnxsmith {
namespace {

constexpr int kMixed = AxisFlow::kMixed;
// Labels of axes that no output has start here.
constexpr int kHiddenLabel = 100;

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

void MixAxis(AxisFlow& flow, int64_t axis) {
  const size_t index = NormalAxis(axis, flow.outputs[0].size());
  MixAxes(flow, index, index + 1);
}

void FlowOfFirstInput(const Inference&, AxisFlow& flow) {
  NumberOutputs(flow);
  AlignRight(flow, 0);
}

void FlowOfAllInputs(const Inference&, AxisFlow& flow) {
  NumberOutputs(flow);
  for (size_t i = 0; i < flow.inputs.size(); ++i) AlignRight(flow, i);
}

void FlowOfElementwise(const Inference& node, AxisFlow& flow) {
  FlowOfAllInputs(node, flow);
  flow.broadcasts = true;
  if (flow.inputs.size() != 2) return;
  std::vector<int>& second = flow.inputs[1];
  if (node.node().Is("CastLike")) std::fill(second.begin(), second.end(), AxisFlow::kExempt);
  // Before opset 7 the second operand lined up with a given axis.
  if (node.opset() < 7 && IsDefaultDomain(node.node().domain()) && node.FindAttribute("axis") != nullptr) {
    std::iota(second.begin(), second.end(), static_cast<int>(NormalAxis(node.Int("axis", 0), flow.outputs[0].size())));
  }
}

void FlowOfSoftmax(const Inference& node, AxisFlow& flow) {
  FlowOfFirstInput(node, flow);
  if (node.opset() >= 13) return MixAxis(flow, node.Int("axis", -1));
  MixAxes(flow, NormalAxis(node.Int("axis", 1), flow.outputs[0].size()), flow.outputs[0].size());
}

void FlowOfLastAxes(const Inference& node, AxisFlow& flow) {
  FlowOfFirstInput(node, flow);
  if (node.node().op_type().starts_with("Skip")) AlignRight(flow, 1);
  MixAxes(flow, NormalAxis(node.Int("axis", -1), flow.outputs[0].size()), flow.outputs[0].size());
}

template <int kDefaultAxis>
void FlowAlongAxis(const Inference& node, AxisFlow& flow) {
  FlowOfFirstInput(node, flow);
  MixAxis(flow, node.Int("axis", kDefaultAxis));
}

void FlowOfJoin(const Inference& node, AxisFlow& flow) {
  FlowOfAllInputs(node, flow);
  MixAxis(flow, node.Int("axis", 0));
}

void FlowOfGatherElements(const Inference& node, AxisFlow& flow) {
  FlowOfAllInputs(node, flow);
  flow.inputs[0].at(NormalAxis(node.Int("axis", 0), flow.inputs[0].size())) = kMixed;
}

void FlowOfReduction(const Inference& node, AxisFlow& flow) {
  const size_t rank = flow.inputs[0].size();
  const auto axes = MixedAxesOf(node, rank);
  if (!axes) return;
  NumberOutputs(flow);
  int next = 0;
  for (size_t axis = 0; axis < rank; ++axis) {
    const bool reduced = std::find(axes->begin(), axes->end(), axis) != axes->end();
    if (!reduced) flow.inputs[0][axis] = next;
    if (!reduced || flow.outputs[0].size() == rank) ++next;
  }
}

void FlowOfTranspose(const Inference& node, AxisFlow& flow) {
  FlowOfFirstInput(node, flow);
  const std::vector<int64_t> perm = node.Ints("perm");
  std::reverse(flow.outputs[0].begin(), flow.outputs[0].end());
  for (size_t axis = 0; axis < perm.size(); ++axis)
    flow.outputs[0].at(axis) = static_cast<int>(NormalAxis(perm[axis], perm.size()));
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
    if ((*node.DimsIn(0))[axis] != node.outputs[0].dims.value().at(axis)) MixAxes(flow, axis, axis + 1);
  }
}

void FlowOfCumSum(const Inference& node, AxisFlow& flow) {
  const auto axis = node.Axis(flow.inputs[0].size());
  if (!axis) return;
  FlowOfFirstInput(node, flow);
  MixAxes(flow, *axis, *axis + 1);
}

void FlowOfGather(const Inference& node, AxisFlow& flow) {
  NumberOutputs(flow);
  std::vector<int>& data = flow.inputs[0];
  std::vector<int>& indices = flow.inputs.at(1);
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
  if (!node.Has(1) || !node.Has(2) || !node.DimsIn(1)->back().constant()) return;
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

void FlowOfMatMul(const Inference& node, AxisFlow& flow) {
  for (const std::string_view flag : {"transA", "transBatchA", "transBatchB"}) {
    if (node.Int(flag, 0) != 0) return;
  }
  NumberOutputs(flow);
  flow.broadcasts = true;
  std::vector<int>& left = flow.inputs[0];
  std::vector<int>& right = flow.inputs.at(node.node().Is("QLinearMatMul") ? 3 : 1);
  const int rank = static_cast<int>(flow.outputs[0].size());
  const int stack = rank - (left.size() > 1 ? 1 : 0) - (right.size() > 1 ? 1 : 0);
  for (std::vector<int>* operand : {&left, &right}) {
    if (operand->size() > 2)
      std::iota(operand->begin(), operand->end() - 2, stack - static_cast<int>(operand->size() - 2));
  }
  if (left.size() > 1) left[left.size() - 2] = stack;
  if (right.size() > 1) right[right.size() - (node.Int("transB", 0) != 0 ? 2 : 1)] = rank - 1;
}

void FlowOfGemm(const Inference& node, AxisFlow& flow) {
  const bool quantized = node.node().op_type() == "QGemm";
  NumberOutputs(flow);
  flow.broadcasts = true;
  flow.inputs[0].at(node.Int("transA", 0) != 0 ? 1 : 0) = 0;
  flow.inputs.at(quantized ? 3 : 1).at(node.Int("transB", 0) != 0 ? 0 : 1) = 1;
  AlignRight(flow, quantized ? 6 : 2);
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
  const std::string_view runtime_axes = flow.inputs.at(1).size() == 2 ? "00" : "0";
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

constexpr FlowRule kFlowRules[] = {
    {"Expand RandomNormalLike RandomUniformLike Bernoulli ml:Binarizer ml:LabelEncoder "
     "ml:CategoryMapper onnx.brevitas:Quant qonnx.custom_op.general:Quant",
     FlowOfFirstInput},
    {"QuantizeLinear DequantizeLinear ms:QuantizeLinear ms:DequantizeLinear",
     [](const Inference& node, AxisFlow& flow) {
       FlowOfFirstInput(node, flow);
       if (node.Int("block_size", 0) == 0) return;
       FlowOfAllInputs(node, flow);
       MixAxis(flow, node.Int("axis", 1));
     }},
    {"ms:QLinearAdd ms:QLinearMul", FlowOfElementwise},
    {"Softmax LogSoftmax Hardmax", FlowOfSoftmax},
    {"LayerNormalization RMSNormalization SimplifiedLayerNormalization ms:SkipLayerNormalization "
     "ms:SkipSimplifiedLayerNormalization ms:MatMulNBits ms:MatMulBnb4 ms:BiasSplitGelu ml:Scaler "
     "ml:Normalizer ml:Imputer ml:ArrayFeatureExtractor",
     FlowOfLastAxes},
    {"TopK LpNormalization", FlowAlongAxis<-1>},
    {"Split", FlowAlongAxis<0>},
    {"LRN ImageScaler", FlowAlongAxis<1>},
    {"BatchNormalization",
     [](const Inference& node, AxisFlow& flow) {
       if (node.Int("training_mode", 0) == 0 && node.outputs.size() == 1) FlowAlongAxis<1>(node, flow);
     }},
    {"Trilu",
     [](const Inference& node, AxisFlow& flow) {
       FlowAlongAxis<-1>(node, flow);
       MixAxis(flow, -2);
     }},
    {"Concat Scatter ScatterElements ms:QLinearConcat", FlowOfJoin},
    {"GatherElements", FlowOfGatherElements},
    {"ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum "
     "ReduceSumSquare ArgMax ArgMin",
     FlowOfReduction},
    {"Transpose", FlowOfTranspose},
    {"Slice", FlowOfSlice},
    {"Pad", FlowOfPad},
    {"Resize Upsample Tile Crop", FlowOfResampling},
    {"CumSum", FlowOfCumSum},
    {"Gather", FlowOfGather},
    {"GatherND", FlowOfGatherND},
    {"ScatterND", FlowOfScatterND},
    {"OneHot ml:OneHotEncoder", FlowOfOneHot},
    {"MatMul MatMulInteger QLinearMatMul ms:FusedMatMul ms:MatMulIntegerToFloat ms:GemmFastGelu", FlowOfMatMul},
    {"Gemm ms:FusedGemm ms:QGemm", FlowOfGemm},
    {"Einsum", FlowOfEinsum},
    {"LSTM GRU RNN", FlowOfRecurrent},
    {"RotaryEmbedding ms:RotaryEmbedding", FlowOfRotaryEmbedding},
    {"Attention", FlowOfAttention},
    {"Conv ConvInteger QLinearConv ConvTranspose MaxPool AveragePool LpPool GlobalAveragePool GlobalMaxPool "
     "GlobalLpPool InstanceNormalization GroupNormalization DepthToSpace SpaceToDepth AffineGrid STFT DFT "
     "ms:QLinearAveragePool ms:QLinearGlobalAveragePool ms:GroupNorm ml:ZipMap",
     nullptr, "0", "0"},
    {"ml:LinearClassifier ml:SVMClassifier ml:TreeEnsembleClassifier ml:TreeEnsemble "
     "ml:LinearRegressor ml:SVMRegressor ml:TreeEnsembleRegressor",
     nullptr, "0", "00"},
    {"ms:FusedConv", nullptr, "0--0", "0"},
    {"GridSample ms:GridSample", nullptr, "00", "0"},
    {"DeformConv", nullptr, "0-0-0", "0"},
    {"ms:Attention", nullptr, "0--010", "01"},
    {"ms:MultiHeadAttention", nullptr, "000-0000", "000"},
    {"ms:GroupQueryAttention", nullptr, "000000---00", "000"},
    {"ms:EmbedLayerNormalization", nullptr, "00-----00", "000"},
    // Known, and no axis passes through them.
    {"ConstantOfShape Range DynamicQuantizeLinear MeanVarianceNormalization ReverseSequence EyeLike NonZero "
     "NonMaxSuppression Compress Unique RoiAlign ms:DynamicQuantizeMatMul ms:DynamicQuantizeLSTM ms:QLinearSoftmax"},
};

const FlowRule* FindFlowRule(const Node& node) {
  static const auto kRules = [] {
    std::unordered_map<std::string_view, const FlowRule*> rules;
    for (const FlowRule& rule : kFlowRules)
      for (const std::string_view name : Words(rule.operators)) rules[name] = &rule;
    return rules;
  }();
  static constexpr FlowRule kElementwise = {"", FlowOfElementwise};
  const auto found = kRules.find(OperatorName(node));
  if (found != kRules.end()) return found->second;
  return HasTrait(node, trait::kPointwise) ? &kElementwise : nullptr;
}

}  // namespace

std::optional<AxisFlow> AxisFlowOf(const Inference& node) {
  const FlowRule* rule = FindFlowRule(node.node());
  if (rule == nullptr || !node.Has(0) || node.outputs.empty()) return std::nullopt;
  AxisFlow flow;
  bool ranked = node.outputs[0].dims || node.outputs[0].container;
  for (size_t i = 0; i < node.input_count(); ++i) {
    flow.inputs.emplace_back(node.DimsIn(i) != nullptr ? node.DimsIn(i)->size() : 0, kMixed);
    ranked = ranked && (node.DimsIn(i) != nullptr || !node.Has(i));
  }
  for (const Fact& output : node.outputs) flow.outputs.emplace_back(output.dims ? output.dims->size() : 0, kMixed);
  if (!ranked) return std::nullopt;
  LabelBatchAxes(flow.inputs, rule->input_axes);
  LabelBatchAxes(flow.outputs, rule->output_axes);
  try {
    if (rule->label != nullptr) rule->label(node, flow);
  } catch (const std::exception&) {
    return std::nullopt;  // A malformed node.
  }
  return flow;
}

bool HasDataDependentShape(const Node& node) {
  return node.Is("NonZero") || node.Is("NonMaxSuppression") || node.Is("Compress") || node.Is("Unique");
}

}  // namespace onnxsmith
