// Before: a float input that the user scales, normalizes and lays out. After: an input of the same name that takes
// uint8 pixels as a camera, a canvas or an image library gives them, and nodes that do the rest. Refused: an input
// whose channels cannot be told, and resizing to a size that is not known.
#include <algorithm>
#include <cmath>

#include "edits/common/layouts.h"
#include "edits/common/parameters.h"
#include "edits/common/ports.h"
#include "edits/common/wiring.h"
#include "edits/processing/photo_frame.h"
#include "graph/types.h"

namespace onnxsmith {
namespace {

constexpr double kWhite = 255;

// The input as the model has it.
struct ImageInput {
  Value* value;
  ElementType type;
  Json dims;
  std::string layout;
  // A letter for each channel: "RGB", "BGR" or "Y".
  std::string channels;

  size_t channel_axis() const { return layout.find('C'); }
  size_t height_axis() const { return layout.find('H'); }
};

std::string LettersOf(const std::string& channels) { return channels == "grey" ? "Y" : channels; }

bool CountsChannels(const Json& dim) { return dim == 1 || dim == 3; }

std::string ModelLayout(const Call& call, const Value& input, const Json& dims) {
  if (call.Has("modelLayout")) return call.String("modelLayout");
  const bool first = CountsChannels(dims[1]) || (!dims[1].is_number() && !CountsChannels(dims[3]));
  if (first != CountsChannels(dims[3])) return first ? "NCHW" : "NHWC";
  Refuse(Code::kAmbiguous, Quoted(input.name()), " is ", TypeText(*input.DeclaredType()),
         ", which does not tell where its 1 or 3 channels are. Give 'modelLayout'.");
}

ImageInput DescribeImageInput(const Call& call) {
  Value& value = ChooseImageInput(call);
  if (value.is_output())
    Refuse(Code::kUnsupported, Quoted(value.name()), " is an output too, so it can have only one type.");
  ImageInput input{&value, ElementTypeOf(*value.DeclaredType()), DimsToJson(*value.DeclaredType())};
  for (Json& dim : input.dims) {
    if (dim.is_number() && dim.get<int64_t>() < 0) dim = nullptr;
  }
  input.layout = ModelLayout(call, value, input.dims);
  const Json& count = input.dims[input.channel_axis()];
  input.channels = call.Has("modelChannels") ? LettersOf(call.String("modelChannels")) : count == 1 ? "Y" : "RGB";
  if (count.is_number() && count != input.channels.size()) {
    Refuse(Code::kShapeMismatch, Quoted(value.name()), " has ", count.get<int64_t>(), " channels as ", input.layout,
           ", not ", input.channels.size(), ".");
  }
  return input;
}

std::vector<double> ForEachChannel(const Call& call, std::string_view name, size_t count, double usual) {
  std::vector<double> numbers;
  for (const std::string& item : call.Strings(name)) {
    for (const std::string& part : SplitAt(item, ',')) {
      if (part.empty()) continue;
      const Json number = Normalize(Kind::kNumber, part);
      if (!number.is_number()) Refuse(Code::kBadArgument, "'", name, "' must be finite.");
      numbers.push_back(number.get<double>());
    }
  }
  if (numbers.size() <= 1) numbers.resize(count, numbers.empty() ? usual : numbers.front());
  if (numbers.size() == count) return numbers;
  Refuse(Code::kBadArgument, "'", name, "' has ", numbers.size(), " numbers, and the model has ",
         Counted(count, "channel"), ".");
}

Shape AlongChannels(const ImageInput& input, size_t count) {
  Shape shape = {1, 1, 1, 1};
  shape[input.channel_axis()] = static_cast<int64_t>(count);
  return shape;
}

Value& PickChannels(StepBuilder& builder, Value& pixels, const std::string& given, const ImageInput& input) {
  if (given == input.channels) return pixels;
  const auto axis = static_cast<int64_t>(input.channel_axis());
  if (input.channels == "Y") {
    // The shares of the colours in grey, as in JPEG.
    std::vector<double> shares;
    for (const char letter : given)
      shares.push_back(letter == 'R' ? 0.299 : letter == 'G' ? 0.587 : letter == 'B' ? 0.114 : 0);
    Value& weighted =
        builder.Add("Mul", {&pixels, &builder.Floats("luma", AlongChannels(input, shares.size()), shares)});
    return builder.Reduce("ReduceSum", weighted, axis, true);
  }
  std::vector<int64_t> places;
  for (const char letter : input.channels)
    places.push_back(given == "Y" ? 0 : static_cast<int64_t>(given.find(letter)));
  return builder.Gather(pixels, axis, places);
}

Value& NormalizePixels(const Call& call, StepBuilder& builder, Value& pixels, const ImageInput& input) {
  const size_t count = input.channels.size();
  const double max = call.Has("max") ? call.Number("max") : 1;
  const std::vector<double> means = ForEachChannel(call, "mean", count, 0);
  const std::vector<double> deviations = ForEachChannel(call, "std", count, 1);
  std::vector<double> gains;
  std::vector<double> shifts;
  for (size_t channel = 0; channel < count; ++channel) {
    if (!(deviations[channel] > 0 && max > 0 && std::isfinite(max)))
      Refuse(Code::kBadArgument, "'std' and 'max' must be above 0.");
    if (!call.Has("max") && std::max(means[channel], deviations[channel]) > 1) {
      Refuse(Code::kBadArgument,
             "Pixels are scaled to go from 0 to 1, and 'mean' or 'std' is greater. If they should go ",
             "to 255, give that as 'max'.");
    }
    gains.push_back(max / kWhite / deviations[channel]);
    shifts.push_back(-means[channel] / deviations[channel]);
  }
  const Shape shape = AlongChannels(input, count);
  Value& scaled =
      gains == std::vector(count, 1.0) ? pixels : builder.Add("Mul", {&pixels, &builder.Floats("gain", shape, gains)});
  return shifts == std::vector(count, 0.0) ? scaled
                                           : builder.Add("Add", {&scaled, &builder.Floats("shift", shape, shifts)});
}

// With the batch left out.
Shape ResizedShape(const Call& call, const ImageInput& input) {
  Shape shape = AlongChannels(input, input.channels.size());
  for (const size_t side : {size_t{0}, size_t{1}}) {
    const size_t axis = input.height_axis() + side;
    const Json& declared = input.dims[axis];
    if (!call.Has("size") && !declared.is_number()) {
      Refuse(Code::kBadArgument, Quoted(input.value->name()), " has no fixed height and width: give 'size'.");
    }
    shape[axis] = call.Has("size") ? GivenImageSize(call)[side] : declared.get<int64_t>();
    if (declared.is_number() && declared != shape[axis]) {
      Refuse(Code::kShapeMismatch, Quoted(input.value->name()), " is ", TypeText(*input.value->DeclaredType()),
             ", which 'size' contradicts. Change that with setShapes first.");
    }
  }
  return shape;
}

std::optional<Letterbox> GivenLetterbox(const Call& call) {
  const std::string resize = call.String("resize");
  const double padding = call.Number("padding");
  if (!(padding >= 0 && padding <= kWhite)) Refuse(Code::kBadArgument, "'padding' is a grey from 0 to 255.");
  return resize == "stretch" ? std::nullopt : std::optional(Letterbox{padding, resize == "letterbox"});
}

onnx::TypeProto PixelsType(const Call& call, const ImageInput& input, size_t channels, bool resizes) {
  Json inner = input.dims;
  inner[input.channel_axis()] = channels;
  if (resizes) {
    inner[input.height_axis()] = "photo_height";
    inner[input.height_axis() + 1] = "photo_width";
  }
  Json dims = Json::array();
  for (const char letter : call.String("layout")) dims.push_back(inner[input.layout.find(letter)]);
  return TensorTypeFromDims(kUint8, dims);
}

void RunAddImageInput(Call& call) {
  const bool resizes = call.String("resize") != "none";
  if (!resizes && call.Has("size")) Refuse(Code::kBadArgument, "'size' is what to resize to: give 'resize' too.");
  RaiseOpsetTo(call, resizes ? 11 : 7);
  Graph& main = call.model().graph();
  const ImageInput input = DescribeImageInput(call);
  const Shape resized = resizes ? ResizedShape(call, input) : Shape();
  const std::string given = call.Has("channels")    ? LettersOf(call.String("channels"))
                            : input.channels == "Y" ? "Y"
                                                    : "RGB";
  const std::string name = input.value->name();
  const size_t index = FindPort(main, Side::kInput, name);
  onnx::ValueInfoProto info = *main.inputs()[index].info;
  *info.mutable_type() = PixelsType(call, input, given.size(), resizes);
  input.value->Rename(call.model().FreshValueName(name + "_inner"));
  Value& bytes = ClaimName(main, name);
  main.SetInput(index, Port(bytes, info));

  StepBuilder builder(main, main.first_node(), name);
  Value* pixels = &builder.Cast(bytes, kFloat32);
  if (call.String("layout") != input.layout) {
    pixels = &builder.Transpose(*pixels, LayoutPermutation(call.String("layout"), input.layout));
  }
  pixels = &PickChannels(builder, *pixels, given, input);
  if (resizes) pixels = &FitPhoto(builder, *pixels, input.height_axis(), resized, GivenLetterbox(call));
  HandOver(builder.Convert(NormalizePixels(call, builder, *pixels, input), kFloat32, input.type), *input.value);
  // The symbols of a height and a width that were open no longer come from an input.
  input.value->MarkStale();
  call.Note("The input ", Quoted(name), " now takes pixels as ", TypeText(info.type()), ", through ",
            Counted(builder.nodes().size(), "node"), ".");
}

Parameter ChoiceOf(std::string_view name, std::vector<std::string_view> choices, std::string_view help,
                   std::string_view fallback = "") {
  return WithChoices(Optional(name, Kind::kChoice, help, fallback), std::move(choices));
}

Parameter NumberForEachChannel(std::string_view name, std::string_view help) {
  return WithType(Optional(name, Kind::kStrings, help), "number | readonly number[]");
}

const Registration kAddImageInput({
    .name = "addImageInput",
    .group = "Pre- and post-processing",
    .help = "Makes an image input take uint8 pixels, and puts their preprocessing into the model.",
    .parameters = {Optional("input", Kind::kValue, "The input; by default the only float one of four axes."),
                   ChoiceOf("layout", {"NHWC", "NCHW"}, "The layout of the pixels.", "\"NHWC\""),
                   ChoiceOf("channels", {"RGB", "BGR", "RGBA", "BGRA", "grey"},
                            "The channels of the pixels: RGB, or grey for a model of one channel."),
                   NumberForEachChannel(
                       "mean",
                       "Subtracted from the scaled pixels: one number, or one for each of the model's channels."),
                   NumberForEachChannel("std", "What they are then divided by."),
                   Optional("max", Kind::kNumber,
                            "What white is scaled to before that: 1, unless the model wants 255."),
                   ChoiceOf("modelChannels", {"RGB", "BGR", "grey"},
                            "The channels that the model expects: RGB, or grey if it has one."),
                   ChoiceOf("modelLayout", {"NCHW", "NHWC"}, "The model's own layout, where its shape does not tell."),
                   ChoiceOf("resize", {"none", "stretch", "letterbox", "letterbox-corner"},
                            "How a photo of any size is fitted to the model's.", "\"none\""),
                   Optional("size", Kind::kDims, "The height and width to resize to, if the model leaves them open."),
                   Optional("padding", Kind::kNumber, "The grey around a letterbox.", "114")},
    .run = RunAddImageInput,
    .details = "The input keeps its name. Resizing is bilinear, as OpenCV's, and needs opset 11: an older model is "
               "converted. A letterbox keeps the photo's proportions, in the middle or in the top left corner.",
});

}  // namespace
}  // namespace onnxsmith
