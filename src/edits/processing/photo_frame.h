// Scaling a photo of any size to a model's, and the way back for coordinates.
#pragma once

#include <optional>

#include "edits/processing/steps.h"

namespace onnxsmith {

struct Letterbox {
  double padding;
  // Else the photo lies in the top left corner.
  bool centred;
};

// `pixels` are floats of four axes, with the height on `height_axis` and the width after it. `shape` is the result's,
// but for its batch. Without a letterbox the photo is stretched. Needs opset 11.
Value& FitPhoto(StepBuilder& builder, Value& pixels, size_t height_axis, const Shape& shape,
                const std::optional<Letterbox>& letterbox);

// The nodes that FitPhoto left in a graph.
struct PhotoFrame {
  Node* resize;
  // Null if the photo is stretched.
  Node* pad;
  size_t height_axis;
  // The height and width that the model sees.
  Shape size;
};

// Refuses a graph with several.
std::optional<PhotoFrame> FindPhotoFrame(const Graph& graph);

// Corners [n,4] as x, y, x, y in the model's pixels become those in the photo, and are clipped to it.
Value& BoxesInPhoto(StepBuilder& builder, Value& corners, const PhotoFrame& frame);

}  // namespace onnxsmith
