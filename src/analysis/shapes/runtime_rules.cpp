// Operators that ONNX's library has no usable inference for: ONNX Runtime's own, and some of classical machine
// learning.
#include <algorithm>

#include "analysis/shapes/rules.h"

namespace onnxsmith {
namespace {

Dim SizeOfInputAxis(const Inference& node, size_t input, size_t axis) {
  const Dims* dims = node.DimsIn(input, axis + 1);
  return dims != nullptr ? (*dims)[axis] : Dim::Unknown();
}

// The first input's shape with another last axis.
void InferLastAxis(Inference& node, const Dim& size) {
  if (const Dims* input = node.DimsIn(0, 1)) node.Out().dims.emplace(*input).back() = size;
}

// A table of uint8 holds several levels in each byte of its last axis.
void InferBlockQuantizedGather(Inference& node) {
  node.Out().type = node.In(2).type;
  const Dims* table = node.DimsIn(0, 1);
  const Dims* indices = node.DimsIn(1);
  if (table == nullptr || indices == nullptr) return;
  Dims dims = *table;
  if (node.In(0).type == kUint8) dims.back() = dims.back() * (8 / std::clamp<int64_t>(node.Int("bits", 4), 1, 8));
  const auto axis = static_cast<std::ptrdiff_t>(NormalAxis(node.Int("gather_axis", 0), dims.size()));
  dims.insert(dims.erase(dims.begin() + axis), indices->begin(), indices->end());
  node.Out().dims = std::move(dims);
}

void InferPackedAttention(Inference& node) {
  const bool quantized = node.node().op_type() == "QAttention";
  if (quantized) node.Out(0).type = node.Out(1).type = node.In(2).type;
  const std::vector<int64_t> widths = node.Ints("qkv_hidden_sizes");
  const Dim width = widths.size() == 3 ? Dim(widths[2]) : FloorDivide(SizeOfInputAxis(node, 1, 1), 3);
  const Dim batch = SizeOfInputAxis(node, 0, 0);
  const Dim length = SizeOfInputAxis(node, 0, 1);
  node.Unify(SizeOfInputAxis(node, 0, 2), SizeOfInputAxis(node, 1, 0));
  node.Out(0).dims = Dims{batch, length, width};
  const size_t past = quantized ? 8 : 4;
  Dim total = node.Has(past) ? SizeOfInputAxis(node, past, 3) : Dim(0);
  if (node.Int("past_present_share_buffer", 0) == 0) total = total + length;
  if (node.Has(past)) node.Unify(batch, SizeOfInputAxis(node, past, 1));
  if (const Dims* mask = node.DimsIn(quantized ? 5 : 3); mask != nullptr && mask->size() == 2) {
    node.BroadcastDims({batch, total}, *mask);
  }
  const Dim heads = node.Int("num_heads", 0);
  node.Out(1).dims = Dims{2, batch, heads, total, FloorDivide(width, heads)};
}

void InferMultiHeadAttention(Inference& node) {
  const Dims* query = node.DimsIn(0, 3);
  if (query == nullptr) return;
  const Dim heads = node.Int("num_heads", 0);
  const Dims* value = node.DimsIn(2, 3);
  const Dim query_width = query->size() == 5 ? (*query)[2] * (*query)[4] : (*query)[2];
  Dim width = node.Has(2) ? Dim::Unknown() : query_width;
  Dim total = node.Has(1) ? Dim::Unknown() : (*query)[1];
  if (value != nullptr) {
    width = value->size() == 3 ? (*value)[2] : (*value)[1] * (*value)[3];
    total = (*value)[value->size() == 3 ? 1 : 2];
  }
  if (node.Has(6)) total = SizeOfInputAxis(node, 6, 2) + (node.Has(8) ? Dim(0) : total);
  node.Out(0).dims = Dims{(*query)[0], (*query)[1], width};
  node.Out(1).dims = Dims{(*query)[0], heads, total, FloorDivide(query_width, heads)};
  node.Out(2).dims = Dims{(*query)[0], heads, total, FloorDivide(width, heads)};
}

void InferGroupQueryAttention(Inference& node) {
  const Dim heads = node.Int("num_heads", 0);
  const Dim shared_heads = node.Int("kv_num_heads", 0);
  const Dim head_size = FloorDivide(SizeOfInputAxis(node, 0, 2), node.Has(1) ? heads : heads + shared_heads * 2);
  const Dim batch = SizeOfInputAxis(node, 0, 0);
  node.Out(0).dims = Dims{batch, SizeOfInputAxis(node, 0, 1), heads * head_size};
  // The cache is as long as the past buffer or as the total length, whichever is more.
  const auto& total = node.In(6).contents;
  const Dim past = node.Has(3) ? SizeOfInputAxis(node, 3, 2) : Dim(0);
  const Dim length = total && total->size() == 1 ? Max(past, AsSize(total->front())) : Dim::Unknown();
  node.Out(1).dims = node.Out(2).dims = Dims{batch, shared_heads, length, head_size};
  if (node.Has(3)) node.Out(1).type = node.Out(2).type = node.In(3).type;
}

void InferSkipNormalization(Inference& node) {
  node.Out(0).dims = node.Out(3).dims = node.In(0).dims;
  node.Out(1).type = node.Out(2).type = kFloat32;
  const Dims* input = node.DimsIn(0, 1);
  if (input == nullptr) return;
  if (const Dims* skip = node.DimsIn(1)) node.BroadcastDims(*input, *skip);
  node.Unify(input->back(), SizeOfInputAxis(node, 2, 0));
  node.Out(1).dims.emplace(*input).back() = 1;
  node.Out(2).dims = node.Out(1).dims;
}

void InferEmbedLayerNormalization(Inference& node) {
  const Dims dims = {SizeOfInputAxis(node, 0, 0), SizeOfInputAxis(node, 0, 1), SizeOfInputAxis(node, 2, 1)};
  node.Out(0) = node.Out(2) = {.type = node.In(2).type, .dims = dims};
  node.Out(1) = {.type = kInt32, .dims = Dims{dims[0]}};
}

void InferQuantizedConcat(Inference& node) {
  node.Out().type = node.In(1).type;
  if (node.DimsIn(2) == nullptr) return;
  Dims dims = *node.DimsIn(2);
  const size_t axis = NormalAxis(node.Int("axis", 0), dims.size());
  for (size_t i = 5; i < node.input_count(); i += 3) dims[axis] = dims[axis] + SizeOfInputAxis(node, i, axis);
  node.Out().dims = std::move(dims);
}

void InferSearch(Inference& node) {
  const bool beams = node.node().op_type().ends_with("BeamSearch");
  const auto scalar = [&node](size_t index) {
    const auto list = node.ListAt(index);
    return list && list->size() == 1 ? AsSize(list->front()) : Dim::Unknown();
  };
  const Dim batch = SizeOfInputAxis(node, 0, 0);
  for (Fact& output : node.outputs) output.type = kUndefined;
  node.Out(0) = {.type = kInt32, .dims = beams ? Dims{batch, scalar(4), scalar(1)} : Dims{batch, scalar(1)}};
  if (!beams) return;
  const ElementType score = node.Has(5) ? node.In(5).type : kFloat32;
  node.Out(1) = {.type = score, .dims = Dims{batch, scalar(4)}};
  node.Out(2) = {.type = score, .dims = UnknownDims(4)};
}

// A classifier or a regressor takes [features] as one row.
Dim RowCount(const Inference& node) {
  const Dims* input = node.DimsIn(0, 1);
  if (input == nullptr) return Dim::Unknown();
  return input->size() == 1 ? Dim(1) : input->front();
}

void InferClassifier(Inference& node) {
  const Attribute* names = node.FindAttribute("classlabels_strings");
  const int64_t named = names != nullptr ? names->proto.strings_size() : 0;
  const auto numbered = static_cast<int64_t>(node.Ints("classlabels_ints", node.Ints("classlabels_int64s")).size());
  const Dim rows = RowCount(node);
  // A support vector machine may give a score for each pair of classes, and one class may be scored as two.
  const bool known = node.node().op_type() != "SVMClassifier" && std::max(named, numbered) > 1;
  node.Out(0) = {.type = named > 0 ? kString : kInt64, .dims = Dims{rows}};
  node.Out(1) = {.type = kFloat32, .dims = Dims{rows, known ? Dim(std::max(named, numbered)) : Dim::Unknown()}};
}

void InferFeatureVectorizer(Inference& node) {
  Dim width;
  for (const int64_t size : node.Ints("inputdimensions")) width = width + size;
  node.Out() = {.type = kFloat32, .dims = Dims{RowCount(node), width}};
}

void InferFeatureExtractor(Inference& node) {
  const Dims* input = node.DimsIn(0, 1);
  if (input == nullptr) return;
  Dims& dims = node.Out().dims.emplace(input->size() == 1 ? Dims{1, 1} : *input);
  dims.back() = node.DimsIn(1) != nullptr ? Product(*node.DimsIn(1)) : Dim::Unknown();
}

void InferDictVectorizer(Inference& node) {
  const Attribute* words = node.FindAttribute("string_vocabulary");
  const int64_t count =
      words != nullptr ? words->proto.strings_size() : static_cast<int64_t>(node.Ints("int64_vocabulary").size());
  const auto& map = node.In(0).container;
  node.Out() = {.type = map ? FactOfType(map->map_type().value_type()).type : kUndefined, .dims = Dims{1, count}};
}

void InferCrop(Inference& node) {
  const Dims* input = node.DimsIn(0, 4);
  const std::vector<int64_t> border = node.Ints("border");
  const std::vector<int64_t> scale = node.Ints("scale");
  if (input == nullptr || border.size() != 4) return;
  Dims& dims = node.Out().dims.emplace(*input);
  dims[2] = scale.size() == 2 ? Dim(scale[0]) : dims[2] - border[1] - border[3];
  dims[3] = scale.size() == 2 ? Dim(scale[1]) : dims[3] - border[0] - border[2];
}

constexpr ShapeRule kRuntimeRules[] = {
    {"ms:Attention ms:QAttention", InferPackedAttention},
    {"ms:MultiHeadAttention", InferMultiHeadAttention},
    {"ms:GroupQueryAttention", InferGroupQueryAttention},
    {"ms:SkipLayerNormalization ms:SkipSimplifiedLayerNormalization", InferSkipNormalization},
    {"ms:EmbedLayerNormalization", InferEmbedLayerNormalization},
    {"ms:MatMulNBits ms:MatMulBnb4",
     [](Inference& node) {
       if (const Dims* input = node.DimsIn(0, 1)) node.Unify(input->back(), node.Int("K", 0));
       InferLastAxis(node, node.Int("N", 0));
     }},
    {"ms:GatherBlockQuantized", InferBlockQuantizedGather},
    {"ms:BiasSplitGelu", [](Inference& node) { InferLastAxis(node, FloorDivide(SizeOfInputAxis(node, 1, 0), 2)); }},
    {"ms:QuantizeLinear", InferQuantize},
    {"ms:DequantizeLinear", InferDequantize},
    {"ms:QLinearAdd ms:QLinearMul",
     [](Inference& node) {
       if (node.DimsIn(0) != nullptr && node.DimsIn(3) != nullptr)
         node.Out().dims = node.BroadcastDims(*node.DimsIn(0), *node.DimsIn(3));
     }},
    {"ms:QLinearAveragePool",
     [](Inference& node) {
       if (node.Int("channels_last", 0) == 0) InferPool(node);
     }},
    {"ms:QLinearGlobalAveragePool", InferGlobalPool},
    {"ms:QLinearConcat", InferQuantizedConcat},
    {"ms:BeamSearch ms:WhisperBeamSearch ms:GreedySearch ms:Sampling", InferSearch},
    {"ms:Tokenizer",
     [](Inference& node) {
       if (const Dims* input = node.DimsIn(0)) node.Out().dims.emplace(*input).push_back(Dim::Unknown());
     }},
    {"com.microsoft.extensions:DecodeImage ai.onnx.contrib:DecodeImage",
     [](Inference& node) { node.Out().dims = Dims{Dim::Unknown(), Dim::Unknown(), 3}; }},
    {"com.microsoft.extensions:EncodeImage ai.onnx.contrib:EncodeImage",
     [](Inference& node) { node.Out().dims = UnknownDims(1); }},
    {"ml:Scaler ml:Normalizer", [](Inference& node) { node.Out() = {.type = kFloat32, .dims = node.In(0).dims}; }},
    {"ml:LinearClassifier ml:SVMClassifier ml:TreeEnsembleClassifier", InferClassifier},
    {"ml:LinearRegressor ml:SVMRegressor ml:TreeEnsembleRegressor",
     [](Inference& node) {
       node.Out() = {.type = kFloat32, .dims = Dims{RowCount(node), node.Int("n_targets", node.Int("targets", 1))}};
     }},
    {"ml:FeatureVectorizer", InferFeatureVectorizer},
    {"ml:ArrayFeatureExtractor", InferFeatureExtractor},
    {"ml:DictVectorizer", InferDictVectorizer},
    {"Crop", InferCrop},
};

}  // namespace

std::span<const ShapeRule> RuntimeRules() { return kRuntimeRules; }

}  // namespace onnxsmith
