// Before: an encoder's vector for each token, [batch, tokens, width]. After: `embedding`, [batch, width].
// Refused: a mask that is not [batch, tokens], several that could be meant, and one that may mark the padding.
#include <algorithm>

#include "edits/common/parameters.h"
#include "edits/common/ports.h"
#include "edits/processing/steps.h"
#include "operators/matching.h"

namespace onnxsmith {
namespace {

// As in sentence-transformers: an empty text or a vector of zeros gives zeros, not NaN.
constexpr double kLeastCount = 1e-9;
constexpr double kLeastNorm = 1e-12;
constexpr int kMostNodesPassed = 6;

// Null if the model has none. Of several, an encoder's and a decoder's, the length tells which is meant.
Value* ChooseMask(const Call& call, const FloatOutput& output, Shapes& shapes) {
  const Graph& main = call.model().graph();
  if (call.Has("mask")) return main.inputs()[FindPort(main, Side::kInput, call.String("mask"))].value;
  std::vector<Value*> masks = main.FedInputs();
  // An image model's `bool_masked_pos` marks the patches that are hidden, and they count like the others.
  std::erase_if(masks, [](const Value* input) {
    const std::string name = Lowercase(input->name());
    return name.find("mask") == std::string::npos || name.find("masked") != std::string::npos;
  });
  const auto prefer = [&masks](const auto& suits) {
    if (std::ranges::any_of(masks, suits)) std::erase_if(masks, [&](const Value* mask) { return !suits(mask); });
  };
  prefer([&](const Value* mask) { return DimAt(shapes.DimsOf(*mask), 1) == output.dims[1]; });
  prefer([](const Value* mask) { return mask->name().ends_with("attention_mask"); });
  prefer([](const Value* mask) { return mask->name() != "global_attention_mask"; });
  if (masks.size() > 1) Refuse(Code::kAmbiguous, "Say in `mask` which input marks the tokens that count.");
  return masks.empty() ? nullptr : masks.front();
}

// Two symbols may be one size. A length that is computed from the mask's, as a speech model's frames are, is another.
void RequireEntryForEachToken(const Value& mask, const FloatOutput& output, Shapes& shapes) {
  const Dims dims = shapes.DimsOf(mask).value_or(Dims(2, Dim::Unknown()));
  const auto differs = [&](const Dim& length, const Dim& tokens) {
    const bool is_computed = length.symbol() && tokens.Symbols() == length.Symbols() && tokens != length;
    const auto at_large_size = [](const std::string& /*symbol*/) { return std::optional(Dim(1000)); };
    const Dim gap = is_computed ? (length - tokens).Substitute(at_large_size) : length - tokens;
    return gap.constant().value_or(0) != 0;
  };
  if (dims.size() != 2 || differs(dims[1], output.dims[1])) {
    Refuse(Code::kShapeMismatch, "The mask ", Quoted(mask.name()), " has shape ", DimsText(dims), ", and ",
           output.Text(), ", so it has no entry for each token.");
  }
}

// Such a mask has 0 for a token, and a large negative number for padding.
bool IsAddedToScores(const Value& mask, int steps = kMostNodesPassed) {
  return steps > 0 && std::ranges::any_of(mask.uses(), [&](const Use& use) {
           const Node& node = *use.node;
           const bool passes = HasTrait(node, trait::kReshapes) || IsOneOf(node, "Expand Cast");
           if (passes) return use.index == 0 && node.output() != nullptr && IsAddedToScores(*node.output(), steps - 1);
           if (!node.Is("Add") || node.output() == nullptr) return false;
           return std::ranges::any_of(node.output()->uses(), [](const Use& next) { return next.node->Is("Softmax"); });
         });
}

bool MarksPadding(const Call& call, const Value& mask) {
  if (call.Has("maskMarks")) return call.String("maskMarks") == "padding";
  if (IsAddedToScores(mask)) return true;
  if (Lowercase(mask.name()).find("pad") == std::string::npos) return false;
  Refuse(Code::kAmbiguous, "A mask named like ", Quoted(mask.name()),
         " marks the padding in PyTorch, and the tokens in Keras. Say in `maskMarks` which this one marks.");
}

// The patches of an image are not, nor a fixed number of frames.
bool MayBePadded(const Graph& main, const FloatOutput& output, Shapes& shapes) {
  return std::ranges::any_of(main.FedInputs(), [&](const Value* input) {
    const bool is_image = shapes.DimsOf(*input).value_or(Dims()).size() > 3;
    return !is_image && (!IsFloat(shapes.ElementTypeOf(*input)) || !output.dims[1].constant());
  });
}

Value& MeanOfTokens(Call& call, StepBuilder& builder, Value& tokens, const FloatOutput& output) {
  Shapes shapes(call.model());
  Value* mask = ChooseMask(call, output, shapes);
  if (mask == nullptr) {
    if (MayBePadded(call.model().graph(), output, shapes))
      call.Warn("No input is named as a mask, so every token counts, padding too. Name one in `mask` if there is one.");
    return builder.Reduce("ReduceMean", tokens, 1, false);
  }
  RequireEntryForEachToken(*mask, output, shapes);
  const bool marks_padding = MarksPadding(call, *mask);
  call.Note("The mean takes the tokens at which ", Quoted(mask->name()), marks_padding ? " is 0." : " is not 0.");
  const ElementType type = shapes.ElementTypeOf(*mask);
  Value& column = builder.Unsqueeze(*mask, {2});
  Value* counts = &builder.Convert(column, type, kBool);
  if (marks_padding) counts = &builder.Add("Not", {counts});
  Value& weights = marks_padding ? builder.Cast(*counts, kFloat32) : builder.Convert(column, type, kFloat32);
  // A model may give NaN where everything is masked, and a weight of 0 would not remove that.
  Value& kept = builder.Add("Where", {counts, &builder.Add("Mul", {&tokens, &weights}), &builder.Number("zero", 0)});
  Value& sum = builder.Reduce("ReduceSum", kept, 1, false);
  Value& count = builder.Reduce("ReduceSum", weights, 1, false);
  return builder.Add("Div", {&sum, &builder.Add("Max", {&count, &builder.Number("least_count", kLeastCount)})});
}

void RunAddPooling(Call& call) {
  RaiseOpsetTo(call, 9);
  const FloatOutput output = ChooseTokenOutput(call, "last_hidden_state");
  StepBuilder builder(call.model().graph(), nullptr, "pooling");
  Value& tokens = builder.Convert(*output.value, output.type, kFloat32);
  Value* pooled =
      call.String("method") == "mean" ? &MeanOfTokens(call, builder, tokens, output) : &builder.Pick(tokens, 1, 0);
  if (call.Boolean("normalize")) {
    Value& norm = builder.Add("Sqrt", {&builder.Reduce("ReduceSum", builder.Add("Mul", {pooled, pooled}), 1, true)});
    pooled = &builder.Add("Div", {pooled, &builder.Add("Max", {&norm, &builder.Number("least_norm", kLeastNorm)})});
  }
  const Json dims = Json::array({output.declared_dims[0], output.declared_dims[2]});
  ReplaceOutputs(call, {output.value}, {{"embedding", pooled, kFloat32, dims}});
}

const Registration kAddPooling({
    .name = "addPooling",
    .group = "Pre- and post-processing",
    .help = "Replaces an encoder's vectors for each token with one embedding for each text.",
    .parameters =
        {WithChoices(Optional("method", Kind::kChoice, "The mean of the tokens, or the first alone.", "\"mean\""),
                     {"mean", "first"}),
         Optional("normalize", Kind::kBoolean, "Give the embedding a length of 1.", "false"),
         Optional("output", Kind::kValue, "The output; by default `last_hidden_state`, or the only one of three axes."),
         Optional("mask", Kind::kValue, "The input that tells tokens from padding; by default `attention_mask`."),
         WithChoices(Optional("maskMarks", Kind::kChoice,
                              "What the mask's entries other than 0 stand for; by default the tokens."),
                     {"tokens", "padding"})},
    .run = RunAddPooling,
    .details = "The mean leaves out the padding. The result is `embedding`, in float32.",
});

}  // namespace
}  // namespace onnxsmith
