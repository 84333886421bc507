// The picture of one graph, ready to draw: the page and the SVG both start from it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "report/layout/cards.h"
#include "report/layout/groups.h"
#include "report/layout/layered_layout.h"

namespace onnxsmith {

enum class Direction : uint8_t { kDown, kUp, kRight, kLeft };

inline bool IsHorizontal(Direction direction) {
  return direction == Direction::kRight || direction == Direction::kLeft;
}

struct Scene {
  struct Item {
    Card card;
    layout::Point corner;
    int parent = -1;  // The open group that holds it, which comes earlier.
  };

  // A value that is drawn as a line. It has no wires if nothing reads it.
  struct Edge {
    const Value* value;
    int source;  // An item.
    layout::Point start;
  };

  // A piece of an edge, which forks for each reader and breaks at the border of an open group.
  struct Wire {
    int edge;
    int target;  // The item that it ends at; -1 if it goes on.
    int input;   // Which input of the target's node; -1 if it is none.
    bool stub;   // See layout::Sink.
    std::vector<layout::Point> points;
  };

  float width = 0;
  float height = 0;
  std::vector<Item> items;
  std::vector<Edge> edges;
  std::vector<Wire> wires;
  // By node id: the item that shows the node or hides it; -1 for those of other graphs and for constants.
  std::vector<int> item_of_node;
};

// The nodes that get a card, in running order; in file order if the graph has a cycle.
std::vector<Node*> DrawnNodes(const Graph& graph);

// A card's place from the left in an earlier scene of the same graph, by CardKey.
using EarlierPlaces = std::map<std::string, int>;

// `groups` hold DrawnNodes(graph), and `open` says of each whether its members show.
Scene BuildScene(const Graph& graph, const std::vector<Group>& groups, const std::vector<bool>& open,
                 Direction direction, const EarlierPlaces& earlier = {});

}  // namespace onnxsmith
