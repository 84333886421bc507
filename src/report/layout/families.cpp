#include "report/layout/families.h"

#include <unordered_map>

#include "graph/model.h"

namespace onnxsmith {
namespace {

constexpr FamilyTraits kFamilies[] = {
    {"Layer", "#3563d4", 8,
     "Conv ConvTranspose ConvInteger DeformConv QLinearConv FusedConv Gemm FusedGemm QGemm MatMul MatMulInteger "
     "MatMulNBits QLinearMatMul FusedMatMul Einsum LSTM GRU RNN Attention MultiHeadAttention GroupQueryAttention "
     "QAttention LinearClassifier LinearRegressor SVMClassifier SVMRegressor TreeEnsemble TreeEnsembleClassifier "
     "TreeEnsembleRegressor DFT STFT "},
    {"Activation", "#c9472f", 3,
     "Relu LeakyRelu PRelu ThresholdedRelu Elu Selu Celu Gelu FastGelu BiasGelu QuickGelu Sigmoid HardSigmoid "
     "HardSwish Swish Mish Tanh Softmax LogSoftmax Hardmax Softplus Softsign Clip Erf Shrink "},
    {"Normalization", "#13836f", 3,
     "BatchNormalization InstanceNormalization LayerNormalization GroupNormalization RMSNormalization LRN "
     "LpNormalization MeanVarianceNormalization SkipLayerNormalization SimplifiedLayerNormalization "
     "SkipSimplifiedLayerNormalization EmbedLayerNormalization Normalizer Scaler Dropout "},
    {"Pooling", "#3f8632", 3,
     "MaxPool AveragePool LpPool GlobalAveragePool GlobalMaxPool GlobalLpPool MaxUnpool MaxRoiPool RoiAlign Resize "
     "Upsample GridSample ReduceMean ReduceSum ReduceMax ReduceMin ReduceProd ReduceL1 ReduceL2 ReduceLogSum "
     "ReduceLogSumExp ReduceSumSquare ArgMax ArgMin TopK NonMaxSuppression "},
    {"Arithmetic", "#7552c4", 2,
     "Add Sub Mul Div Pow Mod Sqrt Exp Log Neg Abs Reciprocal Floor Ceil Round Sign Min Max Sum Mean CumSum Sin Cos "
     "Tan Asin Acos Atan Sinh Cosh Asinh Acosh Atanh Equal Less LessOrEqual Greater GreaterOrEqual And Or Xor Not "
     "Where IsNaN IsInf BitShift BitwiseAnd BitwiseOr BitwiseXor BitwiseNot Det RotaryEmbedding "},
    {"Layout", "#96662a", 1,
     "Reshape Transpose Flatten Concat Split Pad Tile Expand DepthToSpace SpaceToDepth Col2Im Trilu ReverseSequence "},
    {"Indexing", "#66738a", 0.1F,
     "Shape Size Gather GatherElements GatherND Scatter ScatterElements ScatterND Slice Squeeze Unsqueeze Cast "
     "CastLike Identity Constant ConstantOfShape Range NonZero OneHot Compress EyeLike "},
    {"Quantization", "#1a7c9f", 1, "QuantizeLinear DequantizeLinear DynamicQuantizeLinear "},
    {"Control flow", "#bb3a7c", 8, "If Loop Scan SequenceMap BeamSearch GreedySearch "},
    {"Other", "#4a5160", 2, ""},
};

std::unordered_map<std::string_view, Family> IndexFamilies() {
  std::unordered_map<std::string_view, Family> index;
  for (size_t family = 0; family < std::size(kFamilies); ++family) {
    for (std::string_view rest = kFamilies[family].operators; !rest.empty();) {
      const size_t space = rest.find(' ');
      index.emplace(rest.substr(0, space), static_cast<Family>(family));
      rest.remove_prefix(space + 1);
    }
  }
  return index;
}

}  // namespace

std::span<const FamilyTraits> AllFamilies() { return kFamilies; }

Family FamilyOf(std::string_view op_type) {
  static const auto index = IndexFamilies();
  const auto found = index.find(op_type);
  return found == index.end() ? Family::kOther : found->second;
}

Family FamilyOf(const Node& node) {
  return node.model().FunctionCalledBy(node) != nullptr ? Family::kControl : FamilyOf(node.op_type());
}

}  // namespace onnxsmith
