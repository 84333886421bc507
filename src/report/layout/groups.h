// Nodes grouped by the name scopes that exporters leave: "/encoder/layer.0/attention/MatMul".
#pragma once

#include <string>
#include <vector>

#include "graph/graph.h"

namespace onnxsmith {

// No path leaves a group and comes back into it, so closing one never makes a cycle. Where a name scope would, it
// comes in several pieces.
struct Group {
  // A node, or else the index of a group.
  struct Member {
    Node* node = nullptr;
    size_t group = 0;
  };

  std::string key;  // Unique in the graph, and kept by edits elsewhere.
  std::string title;
  size_t parent = 0;
  std::vector<Member> members;  // In running order.
  std::vector<Node*> nodes;     // Those of nested groups too.
};

// `nodes` are of one graph, in running order. The first group is the whole, and parents come before their children.
std::vector<Group> GroupByNameScope(const std::vector<Node*>& nodes);

// Only that first group.
std::vector<Group> Ungrouped(const std::vector<Node*>& nodes);

}  // namespace onnxsmith
