// Each open group is laid out by itself, innermost first, and is then a box in its parent. An edge that crosses its
// border passes through a box pinned to that border, so the pieces meet exactly.
#include "report/layout/scene.h"

#include <algorithm>
#include <map>
#include <set>

#include "graph/model.h"
#include "graph/sorting.h"
#include "report/layout/series.h"
#include "support/error.h"

namespace onnxsmith {
namespace {

using layout::Point;

constexpr float kFramePadding = 16;
constexpr float kGroupImportance = 20;
constexpr float kLooseEndGap = 15;
// Sideways, labels lie along the edges and need room.
constexpr float kSidewaysLayerGap = 96;

// The whole graph or an open group.
struct Frame {
  struct End {
    int target = -1;  // As in Scene::Wire.
    int input = -1;
    int pin = -1;  // If the box is an open group: the pinned box in it that the line meets.
  };
  struct Link {
    int edge = 0;
    End source;
    std::vector<End> sinks;
  };

  int item = -1;
  layout::Diagram diagram;
  std::vector<int> item_of_box;  // Pinned boxes come later and have none.
  std::vector<Link> links;       // One for each net.
  std::map<int, size_t> net_of_edge;
  Point inset;   // From the group's corner to the diagram's.
  Point origin;  // Of the diagram, in the scene.
};

class SceneBuilder {
 public:
  SceneBuilder(const Graph& graph, const std::vector<Group>& groups, const std::vector<bool>& open, Direction direction,
               const EarlierPlaces& earlier)
      : graph_(graph), groups_(groups), open_(open), direction_(direction), earlier_(earlier) {}

  Scene Run() {
    scene_.item_of_node.assign(graph_.model().node_id_limit(), -1);
    edge_of_value_.assign(graph_.model().value_id_limit(), -1);
    frames_.emplace_back();
    FindShownNodes(groups_[0]);
    AddSources();
    AddMembers(groups_[0], 0);
    for (const Node* node : groups_[0].nodes) ConnectReads(*node);
    AddOutputs();
    for (size_t frame = frames_.size(); frame-- > 0;) LayOutFrame(frames_[frame]);
    const layout::Diagram& whole = frames_[0].diagram;
    scene_.width = IsHorizontal(direction_) ? whole.height : whole.width;
    scene_.height = IsHorizontal(direction_) ? whole.width : whole.height;
    for (const Frame& frame : frames_) Collect(frame);
    AddLooseEnds();
    return std::move(scene_);
  }

 private:
  struct Place {
    int frame;
    int box;
    int inner_frame = -1;
  };

  int AddItem(Card card, int frame_index) {
    Frame& frame = frames_[frame_index];
    layout::Box box;
    box.width = IsHorizontal(direction_) ? card.height : card.width;
    box.height = IsHorizontal(direction_) ? card.width : card.height;
    box.importance = card.group_key.empty() ? TraitsOf(card.family).importance : kGroupImportance;
    if (const auto found = earlier_.find(CardKey(card)); found != earlier_.end()) box.earlier = found->second;
    const int item = static_cast<int>(scene_.items.size());
    places_.push_back({frame_index, static_cast<int>(frame.diagram.boxes.size())});
    frame.diagram.boxes.push_back(box);
    frame.item_of_box.push_back(item);
    scene_.items.push_back({std::move(card), {}, frame.item});
    return item;
  }

  int AddEdge(const Value& value, int source) {
    edge_of_value_[value.id()] = static_cast<int>(scene_.edges.size());
    scene_.edges.push_back({&value, source, {}});
    return edge_of_value_[value.id()];
  }

  void FindShownNodes(const Group& group) {
    for (const Group::Member& member : group.members) {
      if (member.node != nullptr) {
        shown_.insert(member.node);
      } else if (open_[member.group]) {
        FindShownNodes(groups_[member.group]);
      }
    }
  }

  // The ports on each card: one, or those of a series that are not `apart`.
  static std::vector<Series> PortsByCard(const Series& ports, const std::set<const Value*>& apart) {
    std::map<const Value*, Series> by_first;
    std::set<const Value*> folded;
    for (Series& series : SeriesAmong(ports)) {
      std::erase_if(series, [&](const Value* value) { return apart.contains(value); });
      folded.insert(series.begin(), series.end());
      if (!series.empty()) by_first[series[0]] = series;
    }
    std::vector<Series> cards;
    for (const Value* port : ports) {
      if (!folded.contains(port)) cards.push_back({port});
      if (auto first = by_first.extract(port)) cards.push_back(std::move(first.mapped()));
    }
    return cards;
  }

  void AddSources() {
    Series sources;
    std::set<const Value*> listed;
    const auto list = [&](const Value* value) {
      const bool made_here = value->producer() != nullptr && &value->graph() == &graph_;
      if (!made_here && listed.insert(value).second) sources.push_back(value);
    };
    for (const Value* input : graph_.FedInputs()) list(input);
    const std::set<const Value*> inputs = listed;
    // One that nothing reads has no group whose opening would show it.
    std::set<const Value*> apart;
    for (const Value* input : inputs) {
      if (input->uses().empty()) apart.insert(input);
    }
    for (const Node* node : groups_[0].nodes) {
      for (const Value* value : node->Reads()) {
        if (!IsDrawnInsideReader(*value)) list(value);
        if (shown_.contains(node)) apart.insert(value);
      }
    }
    for (const Port& output : graph_.outputs()) {
      list(output.value);
      apart.insert(output.value);
    }
    for (const Series& values : PortsByCard(sources, apart)) {
      const CardKind kind = inputs.contains(values[0]) ? CardKind::kInput : CardKind::kSource;
      const int edge = AddEdge(*values[0], AddItem(ValueCard(kind, *values[0], values.size() - 1), 0));
      for (const Value* value : values) edge_of_value_[value->id()] = edge;
    }
  }

  void AddMembers(const Group& group, int frame) {
    for (const Group::Member& member : group.members) {
      if (member.node != nullptr) {
        scene_.item_of_node[member.node->id()] = AddItem(NodeCard(*member.node), frame);
        continue;
      }
      const Group& inner = groups_[member.group];
      const int item = AddItem(GroupCard(inner, open_[member.group]), frame);
      if (open_[member.group]) {
        places_[item].inner_frame = static_cast<int>(frames_.size());
        frames_.emplace_back().item = item;
        AddMembers(inner, places_[item].inner_frame);
      } else {
        for (const Node* node : inner.nodes) scene_.item_of_node[node->id()] = item;
      }
    }
  }

  void ConnectReads(const Node& node) {
    const int item = scene_.item_of_node[node.id()];
    if (scene_.items[item].card.node != nullptr) {
      for (int index = 0; index < std::ssize(node.inputs()); ++index) {
        const Value* input = node.inputs()[index];
        if (input != nullptr && !IsDrawnInsideReader(*input)) Connect(*input, item, index);
      }
    }
    for (const Value* value : node.Reads()) {
      if (!IsDrawnInsideReader(*value)) Connect(*value, item, -1);
    }
  }

  void AddOutputs() {
    const auto maker_of = [&](const Value& value) {
      return value.producer() != nullptr ? scene_.item_of_node[value.producer()->id()] : -1;
    };
    Series outputs;
    std::set<const Value*> apart;
    for (const Port& output : graph_.outputs()) {
      outputs.push_back(output.value);
      if (maker_of(*output.value) < 0 || shown_.contains(output.value->producer())) apart.insert(output.value);
    }
    for (const Series& values : PortsByCard(outputs, apart)) {
      const int item = AddItem(ValueCard(CardKind::kOutput, *values[0], values.size() - 1), 0);
      std::set<int> makers;
      for (const Value* value : values) {
        if (makers.insert(maker_of(*value)).second) Connect(*value, item, -1);
      }
    }
  }

  void Connect(const Value& value, int target, int input) {
    int edge = edge_of_value_[value.id()];
    if (edge < 0) {
      const int source = value.producer() != nullptr ? scene_.item_of_node[value.producer()->id()] : -1;
      if (source < 0 || (source == target && input < 0)) return;
      edge = AddEdge(value, source);
    }
    if (input < 0 && scene_.edges[edge].source == target) return;
    if (!connected_.emplace(edge, target).second && input < 0) return;
    AddSink(places_[target].frame, edge, places_[target].box, {target, input});
  }

  void AddSink(int frame, int edge, int box, Frame::End end) {
    const size_t net = NetIn(frame, edge);
    frames_[frame].diagram.nets[net].sinks.emplace_back().box = box;
    frames_[frame].links[net].sinks.push_back(end);
  }

  int AddPin(int frame, layout::Pin pin) {
    std::vector<layout::Box>& boxes = frames_[frame].diagram.boxes;
    boxes.emplace_back().pin = pin;
    return static_cast<int>(boxes.size()) - 1;
  }

  // Brings the edge into the frame, out of the groups around its source and into those around the frame.
  size_t NetIn(int frame_index, int edge) {
    Frame& frame = frames_[frame_index];
    if (const auto found = frame.net_of_edge.find(edge); found != frame.net_of_edge.end()) return found->second;
    int holder = scene_.edges[edge].source;
    while (holder >= 0 && places_[holder].frame != frame_index) holder = scene_.items[holder].parent;
    layout::Net net;
    Frame::Link link;
    link.edge = edge;
    if (holder < 0) {
      net.source.box = AddPin(frame_index, layout::Pin::kTop);
      AddSink(places_[frame.item].frame, edge, places_[frame.item].box, {-1, -1, net.source.box});
    } else {
      net.source.box = places_[holder].box;
      if (const int inner = places_[holder].inner_frame; inner >= 0) {
        link.source.pin = AddPin(inner, layout::Pin::kBottom);
        AddSink(inner, edge, link.source.pin, {});
      } else {
        link.source.target = holder;
      }
    }
    frame.diagram.nets.push_back(std::move(net));
    frame.links.push_back(std::move(link));
    return frame.net_of_edge[edge] = frame.links.size() - 1;
  }

  void FixPort(const Frame& frame, const Frame::End& end, layout::Terminal& terminal) const {
    if (end.pin < 0) return;
    const Frame& inner = frames_[places_[frame.item_of_box[terminal.box]].inner_frame];
    terminal.port = inner.inset.x + inner.diagram.boxes[end.pin].corner.x;
  }

  void LayOutFrame(Frame& frame) {
    layout::Diagram& diagram = frame.diagram;
    for (size_t net = 0; net < diagram.nets.size(); ++net) {
      const Frame::Link& link = frame.links[net];
      FixPort(frame, link.source, diagram.nets[net].source);
      for (size_t sink = 0; sink < link.sinks.size(); ++sink) {
        FixPort(frame, link.sinks[sink], diagram.nets[net].sinks[sink]);
      }
    }
    if (IsHorizontal(direction_)) diagram.layer_gap = kSidewaysLayerGap;
    layout::LayOut(diagram);
    if (frame.item >= 0) SizeGroup(frame);
  }

  // The gap beside a row of pins serves as padding; without one, the group needs its own.
  void SizeGroup(Frame& frame) {
    const layout::Diagram& diagram = frame.diagram;
    const auto padding = [&](layout::Pin pin) {
      const auto is_pinned = [&](const layout::Box& box) { return box.pin == pin; };
      return std::any_of(diagram.boxes.begin(), diagram.boxes.end(), is_pinned) ? 0 : diagram.layer_gap;
    };
    layout::Box& box = frames_[places_[frame.item].frame].diagram.boxes[places_[frame.item].box];
    box.width = std::max(box.width, diagram.width + 2 * kFramePadding);
    box.height = padding(layout::Pin::kTop) + diagram.height + padding(layout::Pin::kBottom);
    frame.inset = {(box.width - diagram.width) / 2, padding(layout::Pin::kTop)};
  }

  // From a frame's own top-down coordinates.
  Point InScene(const Frame& frame, Point point) const {
    const float across = frame.origin.x + point.x;
    float along = frame.origin.y + point.y;
    if (direction_ == Direction::kUp || direction_ == Direction::kLeft) along = frames_[0].diagram.height - along;
    return IsHorizontal(direction_) ? Point{along, across} : Point{across, along};
  }

  void Collect(const Frame& frame) {
    for (size_t index = 0; index < frame.item_of_box.size(); ++index) {
      const layout::Box& box = frame.diagram.boxes[index];
      Scene::Item& item = scene_.items[frame.item_of_box[index]];
      const Point near = InScene(frame, box.corner);
      const Point far = InScene(frame, {box.corner.x + box.width, box.corner.y + box.height});
      item.corner = {std::min(near.x, far.x), std::min(near.y, far.y)};
      if (const int inner = places_[frame.item_of_box[index]].inner_frame; inner >= 0) {
        item.card.width = IsHorizontal(direction_) ? box.height : box.width;
        item.card.height = IsHorizontal(direction_) ? box.width : box.height;
        frames_[inner].origin = {frame.origin.x + box.corner.x + frames_[inner].inset.x,
                                 frame.origin.y + box.corner.y + frames_[inner].inset.y};
      }
    }
    for (size_t index = 0; index < frame.links.size(); ++index) {
      const layout::Net& net = frame.diagram.nets[index];
      const Frame::Link& link = frame.links[index];
      if (link.source.target >= 0) scene_.edges[link.edge].start = InScene(frame, net.start);
      for (size_t sink = 0; sink < net.sinks.size(); ++sink) {
        Scene::Wire wire{link.edge, link.sinks[sink].target, link.sinks[sink].input, net.sinks[sink].stub, {}};
        for (const Point point : net.sinks[sink].route) wire.points.push_back(InScene(frame, point));
        scene_.wires.push_back(std::move(wire));
      }
    }
  }

  // What nothing reads has no line, but still a place on its card from which one can be drawn.
  void AddLooseEnds() {
    std::vector<bool> has_wire(scene_.edges.size());
    std::vector<int> ends_of_item(scene_.items.size());
    for (const Scene::Wire& wire : scene_.wires) has_wire[wire.edge] = true;
    for (size_t edge = 0; edge < has_wire.size(); ++edge) {
      if (has_wire[edge]) ends_of_item[scene_.edges[edge].source] = 1;
    }
    for (int item = 0; item < std::ssize(scene_.items); ++item) {
      if (scene_.items[item].card.node == nullptr) continue;
      for (const Value* output : scene_.items[item].card.node->outputs()) {
        if (output != nullptr && edge_of_value_[output->id()] < 0) AddEdge(*output, item);
      }
    }
    has_wire.resize(scene_.edges.size());
    for (size_t index = 0; index < has_wire.size(); ++index) {
      if (has_wire[index]) continue;
      Scene::Edge& edge = scene_.edges[index];
      const Scene::Item& item = scene_.items[edge.source];
      const auto earlier = static_cast<float>(ends_of_item[edge.source]++);
      const float x = earlier == 0 ? item.card.width / 2 : item.card.width - kLooseEndGap * (earlier - 0.5F);
      edge.start = {item.corner.x + std::max(0.0F, x), item.corner.y + item.card.height};
    }
  }

  const Graph& graph_;
  const std::vector<Group>& groups_;
  const std::vector<bool>& open_;
  Direction direction_;
  const EarlierPlaces& earlier_;
  Scene scene_;
  std::vector<Frame> frames_;
  std::vector<Place> places_;  // One for each item.
  std::vector<int> edge_of_value_;
  std::set<const Node*> shown_;              // Those that no closed group hides.
  std::set<std::pair<int, int>> connected_;  // Edge and target.
};

}  // namespace

std::vector<Node*> DrawnNodes(const Graph& graph) {
  std::vector<Node*> nodes;
  try {
    nodes = TopologicalOrder(graph);
  } catch (const Error& error) {
    if (error.code() != Code::kCycle) throw;
    nodes = graph.Nodes();
  }
  std::erase_if(nodes, [](const Node* node) {
    return node->outputs().size() == 1 && node->output() != nullptr && IsDrawnInsideReader(*node->output());
  });
  return nodes;
}

Scene BuildScene(const Graph& graph, const std::vector<Group>& groups, const std::vector<bool>& open,
                 Direction direction, const EarlierPlaces& earlier) {
  return SceneBuilder(graph, groups, open, direction, earlier).Run();
}

}  // namespace onnxsmith
