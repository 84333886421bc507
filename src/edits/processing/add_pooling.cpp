// Before: an encoder's vector for each token, [batch, tokens, width]. After: `embedding`, [batch, width].
// Refused: a mask that is not [batch, tokens], or several that could be meant.
#include "edits/common/parameters.h"
#include "edits/common/ports.h"
#include "edits/processing/steps.h"

namespace onnxsmith {
namespace {

// As in sentence-transformers: an empty text or a vector of zeros gives zeros, not NaN.
constexpr double kLeastCount = 1e-9;
constexpr double kLeastNorm = 1e-12;

// Null if the model has none.
Value* ChooseMask(const Call& call) {
  const Graph& main = call.model().graph();
  if (call.Has("mask")) return main.inputs()[FindPort(main, Side::kInput, call.String("mask"))].value;
  std::vector<Value*> masks;
  for (Value* input : main.FedInputs()) {
    if (input->name() == "attention_mask") return input;
    if (Lowercase(input->name()).find("mask") != std::string::npos) masks.push_back(input);
  }
  if (masks.size() > 1) Refuse(Code::kAmbiguous, "Say in 'mask' which input marks the tokens that count.");
  return masks.empty() ? nullptr : masks.front();
}

Value& MeanOfTokens(Call& call, StepBuilder& builder, Value& tokens, const FloatOutput& output) {
  Value* mask = ChooseMask(call);
  if (mask == nullptr) {
    call.Warn("No input is named as a mask, so every token counts, padding too. Name one in 'mask' if there is one.");
    return builder.Reduce("ReduceMean", tokens, 1, false);
  }
  Shapes shapes(call.model());
  const Dims dims = shapes.DimsOf(*mask).value_or(Dims(2, Dim::Unknown()));
  if (dims.size() != 2 || (dims[1] - output.dims[1]).constant().value_or(0) != 0) {
    Refuse(Code::kShapeMismatch, "The mask ", Quoted(mask->name()), " has shape ", DimsText(dims), ", and ",
           output.Text(), ".");
  }
  Value& weights = builder.Unsqueeze(builder.Convert(*mask, shapes.ElementTypeOf(*mask), kFloat32), {2});
  Value& sum = builder.Reduce("ReduceSum", builder.Add("Mul", {&tokens, &weights}), 1, false);
  Value& count = builder.Reduce("ReduceSum", weights, 1, false);
  return builder.Add("Div", {&sum, &builder.Add("Max", {&count, &builder.Number("least_count", kLeastCount)})});
}

void RunAddPooling(Call& call) {
  RaiseOpsetTo(call, 8);
  const FloatOutput output = ChooseOutput(call, "output", "last_hidden_state", 3);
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
         Optional("mask", Kind::kValue,
                  "The input that is 1 for tokens and 0 for padding; by default `attention_mask`.")},
    .run = RunAddPooling,
    .details = "The mean leaves out the padding. The result is `embedding`, in float32.",
});

}  // namespace
}  // namespace onnxsmith
