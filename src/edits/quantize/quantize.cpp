// Before: float weights. After: weights of 4 or 8 bits, and in two of the modes integer arithmetic too. Local functions
// are inlined and the opset is raised where that is needed. Refused: a model with nothing to quantize, the static mode
// without statistics, and training information.
#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "edits/common/listed_initializers.h"
#include "edits/common/unused.h"
#include "edits/model/convert_opset.h"
#include "edits/model/inline_functions.h"
#include "edits/quantize/quantizer.h"
#include "edits/simplify/census.h"
#include "graph/constants.h"
#include "graph/sorting.h"
#include "operation/operation.h"
#include "operators/traits.h"
#include "tensor/npy.h"

namespace onnxsmith {
namespace {

int64_t OneOf(const Call& call, std::string_view name, const Shape& legal) {
  const int64_t given = call.Integer(name);
  if (std::find(legal.begin(), legal.end(), given) == legal.end())
    Refuse(Code::kBadArgument, Quoted(name), " must be one of ", ListText(legal), ", not ", given, ".");
  return given;
}

QuantizeOptions OptionsOf(const Call& call) {
  const std::string mode = call.String("mode");
  const QuantizeOptions options = {
      mode == "weights"   ? QuantizeMode::kWeights
      : mode == "dynamic" ? QuantizeMode::kDynamic
                          : QuantizeMode::kStatic,
      call.Has("bits") ? static_cast<int>(OneOf(call, "bits", mode == "weights" ? Shape{4, 8} : Shape{8})) : 4,
      static_cast<int>(OneOf(call, "embeddingBits", mode == "weights" ? Shape{4, 8} : Shape{8})),
      static_cast<int>(OneOf(call, "activationBits", mode == "static" ? Shape{8, 16} : Shape{8})),
      static_cast<size_t>(OneOf(call, "blockSize", {16, 32, 64, 128, 256})),
      call.String("operators") == "onnx",
      call.Boolean("symmetric"),
      call.Boolean("unsignedWeights"),
      call.Boolean("int8Products")};
  if (options.int8_products && (options.mode != QuantizeMode::kWeights || options.standard_operators))
    Refuse(Code::kBadArgument, "int8Products needs the weights mode and ONNX Runtime's operators.");
  if (options.symmetric && (options.unsigned_weights || options.mode == QuantizeMode::kDynamic))
    Refuse(Code::kBadArgument, "`symmetric` goes neither with the dynamic mode nor with unsignedWeights.");
  return options;
}

int64_t NeededOpset(const QuantizeOptions& options, const FoundLayers& found) {
  const auto any = [&found](auto holds) { return std::any_of(found.layers.begin(), found.layers.end(), holds); };
  const bool has_float16 = any([](const Layer& layer) { return layer.type() == kFloat16; });
  const int64_t for_channels = has_float16 ? 19 : 13;
  if (options.mode == QuantizeMode::kStatic) return options.activation_bits > 8 ? 21 : for_channels;
  if (options.standard_operators) return 21;
  if (any([](const Layer& layer) { return layer.tied; })) return for_channels;
  return options.mode == QuantizeMode::kDynamic ? 11 : 7;
}

// Measuring and quantizing both start with this, so that they see the same layers.
void Prepare(Call& call, const QuantizeOptions& options) {
  Model& model = call.model();
  RefuseTrainingModel(model);
  const std::vector<Node*> nodes = model.AllNodes();
  if (std::any_of(nodes.begin(), nodes.end(), [](const Node* node) {
        return node->graph().Root().is_function() &&
               (HasTrait(*node, trait::kProduct | trait::kConvolves) || node->Is("Gather"));
      })) {
    call.Note("Inlined ", Counted(InlineFunctions(model), "call"), " of local functions, to reach their weights.");
  }
  for (Graph* graph : GraphsWithin(model.graph())) SortNodes(*graph);
  Shapes shapes(model);
  const FoundLayers found = FindLayers(model, options.mode, shapes);
  const int64_t needed = NeededOpset(options, found);
  if (found.layers.empty() || model.graph().Opset() >= needed) return;
  call.Note("Raised the opset from ", model.graph().Opset(), " to ", needed, ", which the quantized form needs.");
  for (const std::string& warning : ConvertOpset(model, needed)) call.Warn(warning);
}

Calibration CalibrationOf(const Model& model, const FoundLayers& found, QuantizeMode mode, Shapes& shapes) {
  return {found, mode, mode == QuantizeMode::kStatic ? StaticActivations(model, found, shapes) : std::vector<Value*>(),
          shapes};
}

// A tied table is stored once only if its readers agree. So those that `follows` take the highest precision among them.
void AlignTiedLayers(FoundLayers& found, const std::function<bool(const Layer&)>& follows) {
  std::map<const Value*, Precision> highest;
  for (const Layer& layer : found.layers) {
    if (layer.tied) highest[layer.constant] = std::max(highest[layer.constant], layer.precision);
  }
  for (Layer& layer : found.layers) {
    if (layer.tied && follows(layer)) layer.precision = highest[layer.constant];
  }
}

void ChoosePrecisions(const Call& call, FoundLayers& found) {
  const std::vector<Node*> only = call.GetNodes("nodes");
  const std::vector<Node*> kept = call.GetNodes("keepNodes");
  const std::set<const Node*> included(only.begin(), only.end());
  const std::set<const Node*> excluded(kept.begin(), kept.end());
  const std::vector<std::string> operators = call.Strings("keepOps");
  for (const std::string& name : operators) {
    const std::vector<std::string> known = {"MatMul", "Gemm", "Conv", "Gather"};
    if (std::find(known.begin(), known.end(), name) == known.end())
      Refuse(Code::kNotFound, "Only ", Join(known), " are quantized, not ", Quoted(name), ".", Suggestion(name, known));
  }
  std::multimap<std::string, Layer*> by_output;
  for (Layer& layer : found.layers) by_output.emplace(layer.node->output()->name(), &layer);
  const Json precisions = call.Has("precisions") ? call.Argument("precisions") : Json::object();
  for (const auto& [output, precision] : precisions.items()) {
    if (!by_output.contains(output))
      Refuse(Code::kNotFound, "No layer that can be quantized makes ", Quoted(output), ".");
    if (precision != "wide" && precision != "float")
      Refuse(Code::kBadArgument, "The precision of ", Quoted(output), " must be 'wide' or 'float'.");
    for (auto [entry, end] = by_output.equal_range(output); entry != end; ++entry)
      entry->second->precision = precision == "wide" ? Precision::kWide : Precision::kFloat;
  }
  AlignTiedLayers(found, [](const Layer&) { return true; });
  for (Layer& layer : found.layers) {
    if (excluded.contains(layer.node) || (!included.empty() && !included.contains(layer.node)) ||
        std::find(operators.begin(), operators.end(), layer.node->op_type()) != operators.end()) {
      layer.precision = Precision::kFloat;
    }
  }
  // A product gains speed from levels of its own, and a lookup gains nothing.
  AlignTiedLayers(found, [&](const Layer& layer) {
    return layer.kind == Layer::Kind::kEmbedding && !included.contains(layer.node);
  });
  for (const Layer& layer : found.layers) {
    if (layer.precision == Precision::kFloat) found.skipped.push_back({layer.node, "it is to stay in float"});
  }
}

std::string SizeText(uint64_t bytes) {
  return bytes < 100'000 ? Counted(bytes, "byte") : Text(std::round(static_cast<double>(bytes) / 1e5) / 10, " MB");
}

double Decibels(double error) { return std::round(-100 * std::log10(std::max(error, 1e-15))) / 10; }

// A sentence for each reason.
std::vector<std::string> DescribeSkipped(const std::vector<SkippedNode>& skipped) {
  std::map<std::string, std::vector<const Node*>> by_reason;
  for (const auto& [node, reason] : skipped) by_reason[reason].push_back(node);
  std::vector<std::string> sentences;
  for (const auto& [reason, nodes] : by_reason) {
    sentences.push_back(Text("Left in float: ", Describe(*nodes.front()),
                             nodes.size() > 1 ? Text(" and ", nodes.size() - 1, " more") : "", "; ", reason, "."));
  }
  return sentences;
}

void ReportLayers(Call& call, std::vector<QuantizedLayer> layers, const std::vector<SkippedNode>& skipped) {
  Json rows = Json::array();
  for (const QuantizedLayer& layer : layers) {
    Json& row = rows.emplace_back();
    row["name"] = layer.name;
    row["opType"] = layer.op_type;
    row["output"] = layer.output;
    row["form"] = layer.form;
    row["weights"] = layer.weights;
    row["snr"] = Decibels(layer.error);
    row["canWiden"] = layer.can_widen;
  }
  call.result()["layers"] = std::move(rows);
  Json left = Json::array();
  for (const auto& [node, reason] : skipped) {
    Json& row = left.emplace_back();
    row["name"] = node->name();
    row["opType"] = node->op_type();
    row["output"] = node->output()->name();
    row["reason"] = reason;
  }
  call.result()["skipped"] = std::move(left);
  std::ranges::stable_sort(layers, std::greater(), &QuantizedLayer::error);
  std::vector<std::string> worst;
  for (size_t i = 0; i < std::min<size_t>(layers.size(), 3); ++i)
    worst.push_back(Text(Quoted(layers[i].name.empty() ? layers[i].output : layers[i].name), " (",
                         Decibels(layers[i].error), " dB)"));
  call.Note("The noisiest by their own rounding: ", Join(worst), ".");
  for (const std::string& sentence : DescribeSkipped(skipped)) call.Note(sentence);
}

void RefuseIfNothingIsChosen(const FoundLayers& found) {
  if (std::ranges::any_of(found.layers, [](const Layer& layer) { return layer.precision != Precision::kFloat; }))
    return;
  Refuse(Code::kUnsupported, "There is nothing to quantize. ",
         found.skipped.empty()
             ? "No MatMul, Gemm, Conv or Gather has float weights; the model may be quantized already."
             : Join(DescribeSkipped(found.skipped), " "));
}

void RunQuantize(Call& call) {
  Model& model = call.model();
  const QuantizeOptions options = OptionsOf(call);
  const uint64_t before = simplify::TensorBytes(model);
  Prepare(call, options);
  Shapes shapes(model);
  FoundLayers found = FindLayers(model, options.mode, shapes);
  Calibration calibration = CalibrationOf(model, found, options.mode, shapes);
  ChoosePrecisions(call, found);
  RefuseIfNothingIsChosen(found);
  if (call.Has("statistics")) calibration.Adopt(ReadNpy(call.GetFile("statistics")));
  if (options.mode == QuantizeMode::kStatic && !calibration.measured())
    Refuse(Code::kBadArgument, "The static mode needs samples, to find the range of each value.");
  std::vector<Value*> built_in;
  for (const Layer& layer : found.layers) {
    if (layer.precision == Precision::kFloat) continue;
    const bool has_bias = options.mode == QuantizeMode::kStatic && ConstantOf(layer.node->input(2));
    for (Value* constant : {layer.constant, has_bias ? layer.node->input(2) : nullptr}) {
      if (constant != nullptr && MayBeFed(*constant)) built_in.push_back(constant);
    }
  }
  Quantizer job(options, found, calibration);
  if (options.mode == QuantizeMode::kWeights) QuantizeWeights(job);
  if (options.mode == QuantizeMode::kDynamic) QuantizeDynamically(job);
  if (options.mode == QuantizeMode::kStatic) QuantizeStatically(job, model, shapes);
  job.RemoveUnreadZeros();
  MakeFinal(call, built_in);
  const uint64_t after = simplify::TensorBytes(model);
  call.result()["tensorBytes"] = Json::object({{"before", before}, {"after", after}});
  call.Note("Quantized ", Counted(job.done.size(), "layer"), ". The weights went from ", SizeText(before), " to ",
            SizeText(after), ".");
  ReportLayers(call, std::move(job.done), found.skipped);
  if (!job.saturating.empty()) {
    call.Warn("On x86 processors without VNNI, ONNX Runtime's sums can saturate in ", job.saturating,
              " and spoil the results. If the model is to run on those, give `unsignedWeights`.");
  }
}

void RunAddQuantizationProbes(Call& call) {
  const QuantizeOptions options = OptionsOf(call);
  Prepare(call, options);
  Shapes shapes(call.model());
  FoundLayers found = FindLayers(call.model(), options.mode, shapes);
  const Calibration calibration = CalibrationOf(call.model(), found, options.mode, shapes);
  ChoosePrecisions(call, found);
  RefuseIfNothingIsChosen(found);
  call.result()["statistics"] = calibration.AddProbes();
}

std::vector<Parameter> QuantizeParameters() {
  return {
      {.name = "mode",
       .kind = Kind::kChoice,
       .help = "Only the weights, or activations too: with ranges found in each run, or fixed from samples.",
       .fallback = "\"weights\"",
       .choices = {"weights", "dynamic", "static"}},
      Optional("bits", Kind::kInteger, "For the weights mode: 4, the default, or 8."),
      Optional("blockSize", Kind::kInteger, "How many weights share a scale: 16, 32, 64, 128 or 256.", "32"),
      Optional("embeddingBits", Kind::kInteger, "For embedding tables in the weights mode: 4 or 8.", "8"),
      {.name = "operators",
       .kind = Kind::kChoice,
       .help = "For weights in blocks: ONNX Runtime's MatMulNBits, or ONNX's own DequantizeLinear.",
       .fallback = "\"ort\"",
       .choices = {"ort", "onnx"}},
      Optional("int8Products", Kind::kBoolean,
               "For the weights mode: let the runtime round activations to 8 bits, which is faster on a CPU.", "false"),
      Optional("activationBits", Kind::kInteger, "For the static mode: 8 or 16.", "8"),
      Optional("symmetric", Kind::kBoolean, "Use no zero points, as TensorRT needs.", "false"),
      Optional("unsignedWeights", Kind::kBoolean, "Store int8 weights as uint8, which is safe on x86 without VNNI.",
               "false"),
      Optional("nodes", Kind::kNodes, "The only layers to quantize."),
      Optional("keepNodes", Kind::kNodes, "Layers to keep in float."),
      Optional("keepOps", Kind::kStrings, "Operators to keep in float."),
      Optional("precisions", Kind::kStringMap, "By a layer's output: 'wide' for 8-bit weights alone, or 'float'."),
      Optional("statistics", Kind::kFile, "What was measured on samples, as a .npy file.")};
}

const Registration kQuantize({
    .name = "quantize",
    .group = "Model",
    .help = "Shrinks the weights to 4 or 8 bits, and can make the arithmetic integer too.",
    .parameters = QuantizeParameters(),
    .run = RunQuantize,
    .result = "QuantizeResult",
    .details =
        "Samples lower the error in every mode, and the static mode needs them. Local functions are inlined, and "
        "the opset is raised where the quantized form needs it.",
});

const Registration kAddQuantizationProbes({
    .name = "addQuantizationProbes",
    .group = "Model",
    .help = "Adds the nodes that measure what quantize, with the same arguments, wants to know.",
    .parameters = QuantizeParameters(),
    .run = RunAddQuantizationProbes,
    .internal = true,
});

}  // namespace
}  // namespace onnxsmith
