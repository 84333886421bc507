#include "edits/processing/photo_frame.h"

#include <array>

namespace onnxsmith {
namespace {

// The ends of the names by which a later edit finds these nodes again. A prefix may have been added.
constexpr auto kResizeNames = std::to_array<std::string_view>({"/fit_channels_last", "/fit_channels_first"});

// A list of four: `first`, and then the two `sides` and the `channels` in the order of the layout.
Value& AmongAxes(StepBuilder& builder, Value& first, Value& sides, size_t height_axis, int64_t channels) {
  Value& rest = builder.Ints("channels", {channels});
  return builder.Concat(height_axis == 1 ? std::vector{&first, &sides, &rest} : std::vector{&first, &rest, &sides}, 0);
}

Value& ResizeTo(StepBuilder& builder, Value& pixels, Value& sizes, size_t height_axis) {
  Value* none = builder.graph().Opset() < 13 ? &builder.Floats("none", {0}, {}) : nullptr;
  Value& resized = builder.Add("Resize", {&pixels, none, none, &sizes}, {StringAttribute("mode", "linear")});
  resized.producer()->SetName(Text(resized.producer()->name(), kResizeNames[height_axis - 1]));
  return resized;
}

}  // namespace

Value& FitPhoto(StepBuilder& builder, Value& pixels, size_t height_axis, const Shape& shape,
                const std::optional<Letterbox>& letterbox) {
  const auto axis = static_cast<int64_t>(height_axis);
  const int64_t channels = shape[height_axis == 1 ? 3 : 1];
  Value& own = builder.Add("Shape", {&pixels});
  Value& batch = builder.Slice(own, 0, 0, 1);
  Value& target = builder.Ints("size", {shape[height_axis], shape[height_axis + 1]});
  Value* fitted = nullptr;
  if (letterbox) {
    Value& sides = builder.Cast(builder.Slice(own, 0, axis, axis + 2), kFloat32);
    Value& room = builder.Floats(
        "room", {2}, {static_cast<double>(shape[height_axis]), static_cast<double>(shape[height_axis + 1])});
    Value& ratio = builder.Reduce("ReduceMin", builder.Add("Div", {&room, &sides}), 0, true);
    Value& rounded = builder.Add("Round", {&builder.Add("Mul", {&sides, &ratio})});
    Value& scaled = builder.Cast(builder.Add("Max", {&rounded, &builder.Number("least", 1)}), kInt64);
    Value& resized = ResizeTo(builder, pixels, AmongAxes(builder, batch, scaled, height_axis, channels), height_axis);
    Value& spare = builder.Add("Sub", {&target, &scaled});
    Value& before =
        letterbox->centred ? builder.Add("Div", {&spare, &builder.Ints("two", {2})}) : builder.Ints("corner", {0, 0});
    Value& zero = builder.Ints("zero", {0});
    Value& pads = builder.Concat({&AmongAxes(builder, zero, before, height_axis, 0),
                                  &AmongAxes(builder, zero, builder.Add("Sub", {&spare, &before}), height_axis, 0)},
                                 0);
    fitted = &builder.Add("Pad", {&resized, &pads, &builder.Number("padding", letterbox->padding)});
  } else {
    fitted = &ResizeTo(builder, pixels, AmongAxes(builder, batch, target, height_axis, channels), height_axis);
  }
  // Inference cannot follow those sums, and the rest of the model should keep its fixed sizes.
  return builder.Reshape(*fitted, {0, shape[1], shape[2], shape[3]});
}

std::optional<PhotoFrame> FindPhotoFrame(const Graph& graph) {
  std::optional<PhotoFrame> frame;
  for (Node* node : graph.Nodes()) {
    const bool last = node->name().ends_with(kResizeNames[0]);
    if (!node->Is("Resize") || !(last || node->name().ends_with(kResizeNames[1]))) continue;
    if (frame) Refuse(Code::kAmbiguous, "The model resizes several photos, and boxes can lie in only one.");
    frame = {.resize = node, .pad = nullptr, .height_axis = last ? size_t{1} : size_t{2}};
  }
  if (!frame) return frame;
  for (Node* reader : frame->resize->output()->Consumers()) {
    if (reader->Is("Pad")) frame->pad = reader;
  }
  const Value& fitted = *(frame->pad != nullptr ? frame->pad : frame->resize)->output();
  const Node* reader = fitted.SoleConsumer();
  const std::optional<Dims> dims =
      Shapes(graph.model()).DimsOf(reader != nullptr && reader->Is("Reshape") ? *reader->output() : fitted);
  const auto size =
      dims && dims->size() == 4 ? ConstantsOf(std::span(*dims).subspan(frame->height_axis, 2)) : std::nullopt;
  if (!size)
    Refuse(Code::kUnsupported, "The nodes after ", Describe(*frame->resize),
           " are no longer as addImageInput made them.");
  frame->size = *size;
  return frame;
}

Value& BoxesInPhoto(StepBuilder& builder, Value& corners, const PhotoFrame& frame) {
  const auto axis = static_cast<int64_t>(frame.height_axis);
  const auto as_corners = [&](Value& list) -> Value& {
    return builder.Cast(builder.Gather(list, 0, {axis + 1, axis, axis + 1, axis}), kFloat32);
  };
  Value& photo = as_corners(builder.Add("Shape", {frame.resize->input(0)}));
  Value& scale = builder.Add("Div", {&photo, &as_corners(*frame.resize->input(3))});
  Value& unpadded = frame.pad != nullptr ? builder.Add("Sub", {&corners, &as_corners(*frame.pad->input(1))}) : corners;
  return builder.Add("Min", {&builder.Add("Relu", {&builder.Add("Mul", {&unpadded, &scale})}), &photo});
}

}  // namespace onnxsmith
