// Lines run vertically through a row and bend only in the gaps between rows, so none passes through a box.
#include <algorithm>
#include <cmath>

#include "report/layout/layers.h"

namespace onnxsmith::layout {
namespace {

constexpr float kPortSpacing = 14;
constexpr float kPortMargin = 8;
constexpr float kStubLength = 18;
// A gap grows with the widest bend in it, so that the bend does not lie flat.
constexpr float kGapPerBendWidth = 0.07F;
constexpr float kMostExtraGap = 90;

// A port that the layout may choose, and the x that its line heads for.
struct FreePort {
  float heading;
  Terminal* terminal;
};

// The line that is nearest to straight keeps the centre, and the others line up on either side of it.
void SpreadPorts(const Box& box, std::vector<FreePort>& ports) {
  if (ports.empty()) return;
  std::stable_sort(ports.begin(), ports.end(),
                   [](const FreePort& a, const FreePort& b) { return a.heading < b.heading; });
  const float centre = box.corner.x + box.width / 2;
  const auto straightest = std::min_element(ports.begin(), ports.end(), [&](const FreePort& a, const FreePort& b) {
    return std::abs(a.heading - centre) < std::abs(b.heading - centre);
  });
  const auto widest_side = std::max<ptrdiff_t>({1, straightest - ports.begin(), ports.end() - straightest - 1});
  const float room = std::max(0.0F, box.width / 2 - kPortMargin);
  const float spacing = std::min(kPortSpacing, room / static_cast<float>(widest_side));
  for (auto port = ports.begin(); port != ports.end(); ++port) {
    port->terminal->port = box.width / 2 + spacing * static_cast<float>(port - straightest);
  }
}

class Router {
 public:
  Router(const Layers& layers, Diagram& diagram) : layers_(layers), diagram_(diagram) {}

  void Run() {
    MeasureRows();
    PlaceBoxes();
    ChoosePorts();
    for (size_t net = 0; net < diagram_.nets.size(); ++net) Route(diagram_.nets[net], layers_.first_lane[net]);
  }

 private:
  int LayerOf(const Terminal& terminal) const { return layers_.vertices[terminal.box].layer; }
  float XOf(int vertex) const { return layers_.vertices[vertex].x - left_; }
  float XOf(const Terminal& terminal) const {
    const Box& box = diagram_.boxes[terminal.box];
    return box.corner.x + terminal.port.value_or(box.width / 2);
  }

  void MeasureRows() {
    std::vector<float> heights(layers_.rows.size());
    std::vector<float> bends(layers_.rows.size());
    for (size_t box = 0; box < diagram_.boxes.size(); ++box) {
      float& height = heights[layers_.vertices[box].layer];
      height = std::max(height, diagram_.boxes[box].height);
    }
    for (const Segment& segment : layers_.segments) {
      const Vertex& upper = layers_.vertices[segment.upper];
      const float width = upper.x + segment.upper_offset - layers_.vertices[segment.lower].x - segment.lower_offset;
      bends[upper.layer] = std::max(bends[upper.layer], std::abs(width));
    }
    float y = 0;
    for (size_t layer = 0; layer < heights.size(); ++layer) {
      tops_.push_back(y);
      bottoms_.push_back(y + heights[layer]);
      if (layers_.rows[layer].empty()) continue;
      const float extra = std::min(kMostExtraGap, bends[layer] * kGapPerBendWidth);
      y += heights[layer] + diagram_.layer_gap + std::floor(extra / 10) * 10;
    }
    diagram_.height = bottoms_.back();
  }

  void PlaceBoxes() {
    left_ = layers_.vertices[0].x;
    for (const Vertex& vertex : layers_.vertices) left_ = std::min(left_, vertex.x - vertex.width / 2);
    for (const Vertex& vertex : layers_.vertices) {
      diagram_.width = std::max(diagram_.width, vertex.x + vertex.width / 2 - left_);
    }
    for (int index = 0; index < std::ssize(diagram_.boxes); ++index) {
      Box& box = diagram_.boxes[index];
      box.corner = {XOf(index) - box.width / 2, tops_[layers_.vertices[index].layer]};
    }
  }

  void ChoosePorts() {
    std::vector<std::vector<FreePort>> entries(diagram_.boxes.size());
    std::vector<std::vector<FreePort>> exits(diagram_.boxes.size());
    for (size_t index = 0; index < diagram_.nets.size(); ++index) {
      Net& net = diagram_.nets[index];
      const int lane = layers_.first_lane[index];
      float heading = XOf(net.source);
      for (Sink& sink : net.sinks) {
        const int steps = sink.stub ? 0 : LayerOf(sink) - LayerOf(net.source) - 1;
        if (!sink.stub) heading = steps == 0 ? XOf(sink) : XOf(lane);
        if (!sink.port) entries[sink.box].push_back({steps == 0 ? XOf(net.source) : XOf(lane + steps - 1), &sink});
      }
      if (!net.source.port) exits[net.source.box].push_back({heading, &net.source});
    }
    for (size_t box = 0; box < diagram_.boxes.size(); ++box) {
      SpreadPorts(diagram_.boxes[box], entries[box]);
      SpreadPorts(diagram_.boxes[box], exits[box]);
    }
  }

  // A point that carries a vertical run on takes the place of the last one.
  static void Extend(std::vector<Point>& route, Point point) {
    const auto in_line = [&](size_t back) { return std::abs(route[route.size() - back].x - point.x) < 0.01F; };
    if (route.size() >= 2 && in_line(1) && in_line(2)) route.pop_back();
    route.push_back(point);
  }

  // The furthest sink draws the whole lane, and the others branch from it.
  void Route(Net& net, int lane) {
    const Box& source = diagram_.boxes[net.source.box];
    const int first_layer = LayerOf(net.source);
    net.start = {XOf(net.source), source.corner.y + source.height};
    const Sink* furthest = nullptr;
    for (const Sink& sink : net.sinks) {
      if (!sink.stub && (furthest == nullptr || LayerOf(sink) > LayerOf(*furthest))) furthest = &sink;
    }
    for (Sink& sink : net.sinks) {
      const Point end = {XOf(sink), tops_[LayerOf(sink)]};
      const int steps = LayerOf(sink) - first_layer - 1;
      if (sink.stub) {
        sink.route = {{end.x, end.y - kStubLength}};
      } else if (&sink == furthest || steps == 0) {
        sink.route = {net.start};
        if (bottoms_[first_layer] > net.start.y) sink.route.push_back({net.start.x, bottoms_[first_layer]});
        for (int step = 0; step < steps; ++step) {
          Extend(sink.route, {XOf(lane + step), tops_[first_layer + 1 + step]});
          Extend(sink.route, {XOf(lane + step), bottoms_[first_layer + 1 + step]});
        }
      } else {
        sink.route = {{XOf(lane + steps - 1), bottoms_[first_layer + steps]}};
      }
      Extend(sink.route, end);
    }
  }

  const Layers& layers_;
  Diagram& diagram_;
  std::vector<float> tops_;
  std::vector<float> bottoms_;
  float left_ = 0;
};

}  // namespace

void RouteNets(const Layers& layers, Diagram& diagram) { Router(layers, diagram).Run(); }

}  // namespace onnxsmith::layout
