// Before: a detector's thousands of candidates. After, for a batch of one: `boxes` [n,4] as corners, `scores` [n]
// falling and `classes` [n]. Each candidate counts for its best class alone. Refused: outputs that do not have the
// layout's shape, a fixed batch above one, and an unknown number of classes.
#include <array>
#include <numeric>

#include "edits/common/parameters.h"
#include "edits/processing/photo_frame.h"

namespace onnxsmith {
namespace {

constexpr auto kYoloxStrides = std::to_array<int64_t>({8, 16, 32});
// With more classes than this and fewer candidates than classes, the axes are surely the other way round.
constexpr int64_t kManyClasses = 500;
constexpr int64_t kMostClasses = 1 << 20;

struct Candidates {
  // [n,4] and [n,classes].
  Value* boxes;
  Value* scores;
  int64_t classes;
  std::vector<Value*> outputs;
};

Value& OnlyItem(StepBuilder& builder, const FloatOutput& output) {
  if (output.dims[0].constant().value_or(1) != 1) {
    Refuse(Code::kUnsupported, output.Text(), ", and boxes are given for a batch of one. Use setDim first.");
  }
  // Unlike a Gather, it fails on a larger batch.
  return builder.Squeeze(builder.Convert(*output.value, output.type, kFloat32), {0});
}

int64_t ClassCount(const Call& call, const FloatOutput& output, const Dim& columns, int64_t before) {
  const std::optional<int64_t> most = (columns - before).constant();
  if (!most && !call.Has("classes")) {
    Refuse(Code::kBadArgument, output.Text(), ", which does not tell the number of classes. Give 'classes'.");
  }
  const int64_t count = call.Has("classes") ? call.Integer("classes") : most.value_or(0);
  if (count >= 1 && count <= most.value_or(count) && count <= kMostClasses) return count;
  Refuse(Code::kShapeMismatch, output.Text(), ", which as ", call.String("layout"), " has no room for ",
         call.Has("classes") ? Text(count) : "any", " classes.");
}

// The height and width that the detector sees.
Shape DetectorSize(const Call& call, const std::optional<PhotoFrame>& frame) {
  if (call.Has("size")) return GivenImageSize(call);
  if (frame) return frame->size;
  Shapes shapes(call.model());
  const std::vector<Value*> inputs = call.model().graph().FedInputs();
  const std::optional<Dims> dims = inputs.size() == 1 ? shapes.DimsOf(*inputs[0]) : std::nullopt;
  if (dims && dims->size() == 4) {
    const bool channels_last = (*dims)[3].constant().value_or(INT64_MAX) <= 4;
    if (const auto size = ConstantsOf(std::span(*dims).subspan(channels_last ? 1 : 2, 2))) return *size;
  }
  Refuse(Code::kBadArgument, "The height and width that the detector sees are not fixed: give 'size'.");
}

// YOLOX gives each centre within its cell of a grid, and each size as a logarithm, both in units of the grid's stride.
Value& DecodeGrid(StepBuilder& builder, Value& raw, const Shape& size, const FloatOutput& output) {
  int64_t count = 0;
  for (const int64_t stride : kYoloxStrides) count += (size[0] / stride) * (size[1] / stride);
  if (output.dims[1].constant().value_or(count) != count || count > kMostClasses) {
    Refuse(Code::kShapeMismatch, output.Text(), ", but at ", size[0], " by ", size[1], " YOLOX has ", count,
           " candidates.");
  }
  std::vector<double> cells;
  std::vector<double> strides;
  for (const int64_t stride : kYoloxStrides) {
    for (int64_t row = 0; row < size[0] / stride; ++row) {
      for (int64_t column = 0; column < size[1] / stride; ++column) {
        cells.insert(cells.end(), {static_cast<double>(column), static_cast<double>(row)});
        strides.push_back(static_cast<double>(stride));
      }
    }
  }
  Value& centres = builder.Add("Add", {&builder.Slice(raw, 1, 0, 2), &builder.Floats("cells", {count, 2}, cells)});
  Value& sizes = builder.Add("Exp", {&builder.Slice(raw, 1, 2, 4)});
  return builder.Add("Mul", {&builder.Concat({&centres, &sizes}, 1), &builder.Floats("strides", {count, 1}, strides)});
}

Candidates YoloCandidates(Call& call, StepBuilder& builder, const std::optional<PhotoFrame>& frame) {
  const FloatOutput output = ChooseOutput(call, "output", "", 3);
  const std::string layout = call.String("layout");
  const bool in_columns = layout == "yolov8";
  const int64_t first = in_columns ? 4 : 5;
  const int64_t classes = ClassCount(call, output, output.dims[in_columns ? 1 : 2], first);
  if (classes > kManyClasses && output.dims[in_columns ? 2 : 1].constant().value_or(classes) < classes) {
    Refuse(Code::kShapeMismatch, output.Text(), ", and ", layout, " has ",
           in_columns ? "[1, 4 + classes, candidates]." : "[1, candidates, 5 + classes].");
  }
  Value& item = OnlyItem(builder, output);
  Value& rows = in_columns ? builder.Transpose(item, {1, 0}) : item;
  Value* scores = &builder.Slice(rows, 1, first, first + classes);
  if (!in_columns) scores = &builder.Add("Mul", {scores, &builder.Slice(rows, 1, 4, 5)});
  Value& boxes =
      layout == "yolox" ? DecodeGrid(builder, rows, DetectorSize(call, frame), output) : builder.Slice(rows, 1, 0, 4);
  return {&boxes, scores, classes, {output.value}};
}

Candidates PlainCandidates(Call& call, StepBuilder& builder) {
  const FloatOutput boxes = ChooseOutput(call, "output", "boxes", 3);
  if (boxes.dims[2].constant().value_or(4) != 4)
    Refuse(Code::kShapeMismatch, boxes.Text(), ", not [1, candidates, 4].");
  const FloatOutput scores = ChooseOutput(call, "scores", "scores");
  const Dim& count = boxes.dims[1];
  const auto may_count = [&count](const Dim& dim) { return dim == count || (!dim.constant() && !count.constant()); };
  const size_t rank = scores.dims.size();
  if (scores.value == boxes.value || rank < 2 || rank > 3 ||
      !(may_count(scores.dims[1]) || may_count(scores.dims.back()))) {
    Refuse(Code::kShapeMismatch, boxes.Text(), " and ", scores.Text(), ", which are no boxes and their scores. Name ",
           "those in 'output' and 'scores'.");
  }
  const bool in_rows = may_count(scores.dims[1]);
  const int64_t classes = ClassCount(call, scores, rank == 2 ? Dim(1) : scores.dims[in_rows ? 2 : 1], 0);
  Value& item = OnlyItem(builder, scores);
  Value& rows = rank == 2 ? builder.Unsqueeze(item, {1}) : in_rows ? item : builder.Transpose(item, {1, 0});
  return {&OnlyItem(builder, boxes),
          call.Has("classes") ? &builder.Slice(rows, 1, 0, classes) : &rows,
          classes,
          {boxes.value, scores.value}};
}

Value& CornersOf(StepBuilder& builder, Value& centred) {
  Value& centres = builder.Slice(centred, 1, 0, 2);
  Value& halves = builder.Add("Mul", {&builder.Slice(centred, 1, 2, 4), &builder.Number("half", 0.5)});
  return builder.Concat({&builder.Add("Sub", {&centres, &halves}), &builder.Add("Add", {&centres, &halves})}, 1);
}

// The first class then misses every threshold, and the others keep their numbers.
Value& WithoutBackground(StepBuilder& builder, const Candidates& found) {
  if (found.classes < 2) Refuse(Code::kBadArgument, "The detector has one class, so that cannot be the background.");
  std::vector<double> counts(found.classes, 1);
  counts.front() = 0;
  return builder.Add("Mul", {found.scores, &builder.Floats("foreground", {found.classes}, counts)});
}

double GivenShare(const Call& call, std::string_view name) {
  const double share = call.Number(name);
  if (share >= 0 && share <= 1) return share;
  Refuse(Code::kBadArgument, "'", name, "' must be from 0 to 1.");
}

// The places of the candidates that stay, the best first.
Value& Suppress(const Call& call, StepBuilder& builder, Value& corners, Value& best, Value& classes,
                int64_t class_count) {
  Value* scores = &builder.Unsqueeze(best, {0});
  if (!call.Boolean("acrossClasses") && class_count > 1) {
    // A row for each class, in which the candidates of the others score 0 and so miss the threshold.
    // The classes are compared as floats, since GPUs have no int64.
    std::vector<double> all(class_count);
    std::iota(all.begin(), all.end(), 0);
    Value& column = builder.Floats("classes", {class_count, 1}, all);
    Value& is_best = builder.Add("Equal", {&column, &builder.Cast(classes, kFloat32)});
    scores = &builder.Add("Mul", {&builder.Cast(is_best, kFloat32), scores});
  }
  const int64_t most = call.Integer("maxDetections");
  if (most < 1) Refuse(Code::kBadArgument, "'maxDetections' must be 1 or more.");
  Value& selected =
      builder.Add("NonMaxSuppression",
                  {&builder.Unsqueeze(corners, {0}), &builder.Unsqueeze(*scores, {0}), &builder.Ints("most", {most}),
                   &builder.Floats("iou_threshold", {1}, {GivenShare(call, "iouThreshold")}),
                   &builder.Floats("score_threshold", {1}, {GivenShare(call, "scoreThreshold")})});
  Value& places = builder.Pick(selected, 1, 2);
  Value& order = *builder.TopK(builder.Add("Gather", {&best, &places}), builder.Add("Shape", {&places})).second;
  return builder.Add("Gather", {&places, &builder.Slice(order, 0, 0, most)});
}

void RunAddNms(Call& call) {
  RaiseOpsetTo(call, 11);
  Graph& main = call.model().graph();
  const std::optional<PhotoFrame> frame = FindPhotoFrame(main);
  const std::string layout = call.String("layout");
  const bool plain = layout == "corners" || layout == "centres";
  if (!plain && call.Has("scores"))
    Refuse(Code::kBadArgument, "In the layout ", layout, " one output holds the scores too.");
  StepBuilder builder(main, nullptr, "nms");
  const Candidates found = plain ? PlainCandidates(call, builder) : YoloCandidates(call, builder, frame);
  Value& corners = layout == "corners" ? *found.boxes : CornersOf(builder, *found.boxes);
  Value& scores = call.Boolean("background") ? WithoutBackground(builder, found) : *found.scores;
  Value& best = builder.Reduce("ReduceMax", scores, 1, false);
  Value& classes = builder.Add("ArgMax", {&scores}, {IntAttribute("axis", 1), IntAttribute("keepdims", 0)});
  Value& kept = Suppress(call, builder, corners, best, classes, found.classes);
  Value* boxes = &builder.Add("Gather", {&corners, &kept});
  if (call.Boolean("relative")) {
    const Shape size = DetectorSize(call, frame);
    const std::vector<int64_t> sides = {size[1], size[0], size[1], size[0]};
    boxes = &builder.Add("Mul", {boxes, &builder.Floats("size", {4}, {sides.begin(), sides.end()})});
  }
  if (frame) boxes = &BoxesInPhoto(builder, *boxes, *frame);
  const Json list = Json::array({"detections"});
  ReplaceOutputs(call, found.outputs,
                 {{"boxes", boxes, kFloat32, Json::array({"detections", 4})},
                  {"scores", &builder.Add("Gather", {&best, &kept}), kFloat32, list},
                  {"classes", &builder.Add("Gather", {&classes, &kept}), kInt64, list}});
  call.Note("The boxes are corners in ",
            frame ? "the pixels of the photo." : "the coordinates of the detector's input.");
}

const Registration kAddNms({
    .name = "addNms",
    .group = "Pre- and post-processing",
    .help = "Replaces a detector's candidates with the boxes, scores and classes that non-maximum suppression leaves.",
    .parameters =
        {WithChoices(Required("layout", Kind::kChoice, "The form of the detector's output."),
                     {"yolov8", "yolov5", "yolox", "corners", "centres"}),
         Optional("scoreThreshold", Kind::kNumber, "A box must score more than this.", "0.25"),
         Optional("iouThreshold", Kind::kNumber, "A box that overlaps a better one more than this goes.", "0.45"),
         Optional("maxDetections", Kind::kInteger, "The most boxes to give.", "300"),
         Optional("acrossClasses", Kind::kBoolean, "A box suppresses those of other classes too.", "false"),
         Optional("background", Kind::kBoolean, "Class 0 is the background, as in SSD, and gives no boxes.", "false"),
         Optional("output", Kind::kValue, "The output with the candidates' boxes, where several could be."),
         Optional("scores", Kind::kValue, "For corners and centres: the output with their scores."),
         Optional("classes", Kind::kInteger, "The number of classes, if masks or key points follow them."),
         Optional("relative", Kind::kBoolean, "The detector's coordinates go from 0 to 1, not over its pixels.",
                  "false"),
         Optional("size", Kind::kDims, "For yolox and relative: the detector's height and width, if they are open.")},
    .run = RunAddNms,
    .details =
        "yolov8 is [1, 4 + classes, n] and yolov5 is [1, n, 5 + classes], with centres and sizes; yolox is yolov5 "
        "before its grid is applied. corners and centres are boxes [1, n, 4] beside scores from 0 to 1. After "
        "addImageInput has resized a photo, the boxes are in that photo's pixels. A model below opset 11 is "
        "converted.",
});

}  // namespace
}  // namespace onnxsmith
