// A top-down layered layout of boxes joined by nets. It knows nothing of models, and its cost is near linear.
//
// All the sinks of a net share one lane, so a value that a hundred blocks read costs one line, not a hundred.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace onnxsmith::layout {

struct Point {
  float x = 0;
  float y = 0;
};

// A pinned box is a point on the drawing's top or bottom edge, where a net enters or leaves.
enum class Pin : uint8_t { kNone, kTop, kBottom };

struct Box {
  float width = 0;
  float height = 0;
  // The path with the most importance is drawn straight.
  float importance = 1;
  Pin pin = Pin::kNone;
  // Its place from the left in an earlier drawing. Rows keep that order, unless it costs many crossings.
  std::optional<int> earlier;
  Point corner;  // Result: top left.
};

struct Terminal {
  int box = 0;
  // From the box's left side. Without it, the layout chooses.
  std::optional<float> port;
};

struct Sink : Terminal {
  // Result: points joined by curves that leave and arrive vertically. It starts at the source or on another sink's
  // route.
  std::vector<Point> route;
  // Result: the link runs backwards or is too long to draw, so the route is only a short stub at the sink.
  bool stub = false;
};

struct Net {
  Terminal source;
  std::vector<Sink> sinks;
  Point start;  // Result: where it leaves its source.
};

struct Diagram {
  // Unpinned boxes come in running order: a link to an earlier one becomes a stub.
  std::vector<Box> boxes;
  std::vector<Net> nets;
  float layer_gap = 40;
  float width = 0;   // Result.
  float height = 0;  // Result.
};

void LayOut(Diagram& diagram);

}  // namespace onnxsmith::layout
