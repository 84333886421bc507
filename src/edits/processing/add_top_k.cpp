// Before: a score for every class. After: `scores` and `indices` of the best k, falling.
// Refused: a k above the number of classes, and a softmax over what already is one.
#include <algorithm>

#include "edits/processing/steps.h"
#include "operators/traits.h"

namespace onnxsmith {
namespace {

// A convolutional classifier may end in [N,C,1,1].
bool EndsInUnitAxes(const Dims& dims) {
  return dims.size() > 2 && std::all_of(dims.begin() + 2, dims.end(), [](const Dim& dim) { return dim == Dim(1); });
}

void RefuseSecondSoftmax(const Value& output) {
  const Node* maker = output.producer();
  // The count ends the walk in a model with a cycle.
  for (int step = 0; step < 8 && maker != nullptr &&
                     (maker->Is("Identity") || maker->Is("Cast") || HasTrait(*maker, trait::kReshapes));
       ++step) {
    maker = maker->input(0) != nullptr ? maker->input(0)->producer() : nullptr;
  }
  if (maker == nullptr || !maker->Is("Softmax")) return;
  Refuse(Code::kBadArgument, Quoted(output.name()), " already comes from ", Describe(*maker), ". Leave 'softmax' out.");
}

void RunAddTopK(Call& call) {
  RaiseOpsetTo(call, 10);
  const FloatOutput output = ChooseOutput(call, "output", "logits");
  const bool flattens = EndsInUnitAxes(output.dims);
  const size_t axis = flattens ? 1 : output.dims.size() - 1;
  const int64_t count = call.Integer("k");
  if (count < 1 || count > output.dims[axis].constant().value_or(count)) {
    Refuse(Code::kBadArgument, "'k' must be from 1 to the number of classes, and ", output.Text(), ".");
  }
  StepBuilder builder(call.model().graph(), nullptr, "top_k");
  Value* scores = &builder.Convert(*output.value, output.type, kFloat32);
  if (flattens) scores = &builder.Add("Flatten", {scores});
  if (call.Boolean("softmax")) {
    RefuseSecondSoftmax(*output.value);
    scores = &builder.Add("Softmax", {scores}, {IntAttribute("axis", static_cast<int64_t>(axis))});
  }
  const auto [best, places] = builder.TopK(*scores, builder.Ints("k", {count}));
  Json dims = Json::array();
  for (size_t kept = 0; kept < axis; ++kept) dims.push_back(output.declared_dims[kept]);
  dims.push_back(count);
  ReplaceOutputs(call, {output.value}, {{"scores", best, kFloat32, dims}, {"indices", places, kInt64, dims}});
}

const Registration kAddTopK({
    .name = "addTopK",
    .group = "Pre- and post-processing",
    .help = "Replaces a classifier's output with the scores and indices of its best classes.",
    .parameters = {Optional("k", Kind::kInteger, "How many classes to give.", "5"),
                   Optional("softmax", Kind::kBoolean, "Turn logits into probabilities first.", "false"),
                   Optional("output", Kind::kValue, "The output; by default `logits`, or the only float one.")},
    .run = RunAddTopK,
    .details = "The classes lie on the last axis, or on the second of [N,C,1,1]. A model below opset 10 is converted.",
});

}  // namespace
}  // namespace onnxsmith
