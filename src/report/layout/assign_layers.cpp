#include <algorithm>
#include <limits>
#include <numeric>

#include "report/layout/layers.h"

namespace onnxsmith::layout {
namespace {

// Lanes could otherwise grow with the square of the boxes.
constexpr size_t kLaneVerticesPerBox = 12;
constexpr size_t kSpareLaneVertices = 20'000;

constexpr float kSpineWeight = 16;
constexpr float kLaneWeight = 6;

class LayerAssigner {
 public:
  explicit LayerAssigner(Diagram& diagram)
      : diagram_(diagram),
        order_(diagram.boxes.size()),
        layer_(diagram.boxes.size()),
        nets_in_(diagram.boxes.size()),
        nets_out_(diagram.boxes.size()),
        next_(diagram.boxes.size()) {}

  Layers Run() {
    Connect();
    PlaceEarly();
    PlaceLate();
    LiftJoins();
    PinEnds();
    CutLongestLinks();
    WeighPaths();
    return Build();
  }

 private:
  void Connect() {
    const auto stage = [&](int box) {
      const Pin pin = diagram_.boxes[box].pin;
      return std::pair(pin == Pin::kNone ? 1 : (pin == Pin::kTop ? 0 : 2), box);
    };
    std::iota(order_.begin(), order_.end(), 0);
    std::sort(order_.begin(), order_.end(), [&](int a, int b) { return stage(a) < stage(b); });
    for (int index = 0; index < std::ssize(diagram_.nets); ++index) {
      Net& net = diagram_.nets[index];
      ++nets_out_[net.source.box];
      for (Sink& sink : net.sinks) {
        sink.stub = stage(sink.box) <= stage(net.source.box);
        if (sink.stub) continue;
        next_[net.source.box].push_back(sink.box);
        nets_in_[sink.box].push_back(index);
      }
    }
  }

  // Layer 0 is kept for boxes pinned to the top.
  void PlaceEarly() {
    for (const int box : order_) {
      if (diagram_.boxes[box].pin != Pin::kTop) layer_[box] = std::max(layer_[box], 1);
      for (const int next : next_[box]) layer_[next] = std::max(layer_[next], layer_[box] + 1);
    }
  }

  // Side inputs then sit beside their readers, not at the top.
  void PlaceLate() {
    for (auto box = order_.rbegin(); box != order_.rend(); ++box) {
      if (next_[*box].empty() || diagram_.boxes[*box].pin != Pin::kNone) continue;
      int nearest = std::numeric_limits<int>::max();
      for (const int next : next_[*box]) nearest = std::min(nearest, layer_[next]);
      layer_[*box] = nearest - 1;
    }
  }

  // A box that ends more lanes than it starts shortens the drawing's lines by moving up.
  void LiftJoins() {
    for (const int box : order_) {
      int earliest = 1;
      int ended = 0;
      for (const int index : nets_in_[box]) {
        const Net& net = diagram_.nets[index];
        earliest = std::max(earliest, layer_[net.source.box] + 1);
        if (net.sinks.size() == 1) ++ended;
      }
      if (ended > nets_out_[box]) layer_[box] = earliest;
    }
  }

  void PinEnds() {
    int last = 0;
    for (const int box : order_) {
      if (diagram_.boxes[box].pin == Pin::kBottom) {
        layer_[box] = last + 1;
      } else {
        last = std::max(last, layer_[box]);
      }
    }
  }

  size_t LaneLength(const Net& net, int longest_link) const {
    int length = 0;
    for (const Sink& sink : net.sinks) {
      const int span = layer_[sink.box] - layer_[net.source.box];
      if (!sink.stub && span <= longest_link) length = std::max(length, span - 1);
    }
    return static_cast<size_t>(length);
  }

  void CutLongestLinks() {
    const size_t budget = kSpareLaneVertices + kLaneVerticesPerBox * order_.size();
    const auto fits = [&](int longest_link) {
      uint64_t total = 0;
      for (const Net& net : diagram_.nets) total += LaneLength(net, longest_link);
      return total <= budget;
    };
    int longest = static_cast<int>(order_.size()) + 2;
    while (!fits(longest)) longest /= 2;
    for (Net& net : diagram_.nets) {
      for (Sink& sink : net.sinks) sink.stub = sink.stub || layer_[sink.box] - layer_[net.source.box] > longest;
    }
  }

  // Each box prefers the neighbours through which the most important path runs.
  void WeighPaths() {
    std::vector<double> up(order_.size());
    std::vector<double> down(order_.size());
    best_previous_.assign(order_.size(), -1);
    best_next_.assign(order_.size(), -1);
    for (const int box : order_) {
      up[box] += diagram_.boxes[box].importance;
      for (const int next : next_[box]) {
        if (best_previous_[next] >= 0 && up[box] <= up[next]) continue;
        up[next] = up[box];
        best_previous_[next] = box;
      }
    }
    for (auto box = order_.rbegin(); box != order_.rend(); ++box) {
      for (const int next : next_[*box]) {
        if (best_next_[*box] < 0 || down[next] > down[best_next_[*box]]) best_next_[*box] = next;
      }
      down[*box] = diagram_.boxes[*box].importance + (best_next_[*box] < 0 ? 0 : down[best_next_[*box]]);
    }
  }

  float LinkWeight(int from, int to) const {
    const bool best_out = best_next_[from] == to;
    const bool best_in = best_previous_[to] == from;
    if (best_out && best_in) return kSpineWeight;
    return best_out || best_in ? 2 : 1;
  }

  float OffsetOf(const Terminal& terminal) const {
    return terminal.port ? *terminal.port - diagram_.boxes[terminal.box].width / 2 : 0;
  }

  static void AddSegment(Layers& layers, const Segment& segment) {
    layers.vertices[segment.upper].below.push_back(static_cast<int>(layers.segments.size()));
    layers.vertices[segment.lower].above.push_back(static_cast<int>(layers.segments.size()));
    layers.segments.push_back(segment);
  }

  void AddNet(Layers& layers, const Net& net) const {
    const int source = net.source.box;
    const int first = static_cast<int>(layers.vertices.size());
    const int length = static_cast<int>(LaneLength(net, std::numeric_limits<int>::max()));
    layers.first_lane.push_back(first);
    float start_weight = 1;
    for (const Sink& sink : net.sinks) {
      if (sink.stub) continue;
      if (layer_[sink.box] > layer_[source] + 1) start_weight = std::max(start_weight, LinkWeight(source, sink.box));
    }
    for (int step = 0; step < length; ++step) {
      Vertex& lane = layers.vertices.emplace_back();
      lane.layer = layer_[source] + 1 + step;
      lane.is_lane = true;
      AddSegment(layers, step == 0 ? Segment{source, first, OffsetOf(net.source), 0, start_weight}
                                   : Segment{first + step - 1, first + step, 0, 0, kLaneWeight + start_weight});
    }
    for (const Sink& sink : net.sinks) {
      if (sink.stub) continue;
      const int steps = layer_[sink.box] - layer_[source] - 1;
      AddSegment(layers, {steps == 0 ? source : first + steps - 1, sink.box, steps == 0 ? OffsetOf(net.source) : 0,
                          OffsetOf(sink), LinkWeight(source, sink.box)});
    }
  }

  Layers Build() const {
    Layers layers;
    layers.vertices.resize(order_.size());
    for (const int box : order_) {
      layers.vertices[box].layer = layer_[box];
      layers.vertices[box].width = diagram_.boxes[box].width;
      layers.vertices[box].earlier = diagram_.boxes[box].earlier;
      layers.vertices[box].is_lane = diagram_.boxes[box].pin != Pin::kNone;
    }
    layers.rows.resize(static_cast<size_t>(*std::max_element(layer_.begin(), layer_.end())) + 1);
    for (const Net& net : diagram_.nets) AddNet(layers, net);
    return layers;
  }

  Diagram& diagram_;
  std::vector<int> order_;
  std::vector<int> layer_;
  std::vector<std::vector<int>> nets_in_;
  std::vector<int> nets_out_;
  std::vector<std::vector<int>> next_;
  std::vector<int> best_previous_;
  std::vector<int> best_next_;
};

}  // namespace

Layers AssignLayers(Diagram& diagram) { return LayerAssigner(diagram).Run(); }

}  // namespace onnxsmith::layout
