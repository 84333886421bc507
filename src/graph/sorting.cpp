#include "graph/sorting.h"

#include <unordered_map>

#include "support/error.h"

namespace onnxsmith {
namespace {

struct Ordering {
  std::vector<Node*> order;
  std::vector<Node*> cycle;
};

// The producer of `value` if it is a node of `graph`.
Node* LocalProducer(const Value* value, const Graph& graph) {
  return &value->graph() == &graph ? value->producer() : nullptr;
}

bool IsInOrder(const Graph& graph) {
  for (const Node* node = graph.first_node(); node != nullptr; node = node->next()) {
    for (const Value* value : node->Reads()) {
      const Node* producer = LocalProducer(value, graph);
      if (producer != nullptr && !producer->IsBefore(*node)) return false;
    }
  }
  return true;
}

// Depth-first from each node in file order, so a producer moves up to just before its first reader.
Ordering OrderNodes(const Graph& graph) {
  if (IsInOrder(graph)) return {graph.Nodes(), {}};
  struct Visit {
    Node* node;
    std::vector<Value*> reads;
    size_t next = 0;
  };
  Ordering ordering;
  std::unordered_map<const Node*, bool> finished;
  std::vector<Visit> path;
  for (Node* start : graph.Nodes()) {
    if (finished.emplace(start, false).second) path.push_back({start, start->Reads()});
    while (!path.empty()) {
      Visit& visit = path.back();
      if (visit.next == visit.reads.size()) {
        finished[visit.node] = true;
        ordering.order.push_back(visit.node);
        path.pop_back();
        continue;
      }
      Node* producer = LocalProducer(visit.reads[visit.next++], graph);
      if (producer == nullptr) continue;
      const auto [entry, is_new] = finished.emplace(producer, false);
      if (is_new) {
        path.push_back({producer, producer->Reads()});
      } else if (!entry->second) {
        for (; ordering.cycle.empty() || ordering.cycle.back() != producer; path.pop_back()) {
          ordering.cycle.push_back(path.back().node);
        }
        return ordering;
      }
    }
  }
  return ordering;
}

}  // namespace

std::vector<Node*> FindCycle(const Graph& graph) { return OrderNodes(graph).cycle; }

std::vector<Node*> TopologicalOrder(const Graph& graph) {
  Ordering ordering = OrderNodes(graph);
  if (ordering.cycle.empty()) return std::move(ordering.order);
  constexpr size_t kMostNamed = 6;
  std::vector<std::string> names;
  for (const Node* node : ordering.cycle) {
    if (names.size() < kMostNamed) names.push_back(Describe(*node));
  }
  if (ordering.cycle.size() > kMostNamed) names.push_back(Counted(ordering.cycle.size() - kMostNamed, "more node"));
  Refuse(Code::kCycle, "There is a cycle in ", Describe(graph), ": ", Join(names, " feeds "), ", which feeds ",
         names[0], ".");
}

bool SortNodes(Graph& graph) {
  bool moved = false;
  Node* place = graph.first_node();
  for (Node* node : TopologicalOrder(graph)) {
    if (node == place) {
      place = place->next();
    } else {
      node->MoveTo(graph, place);
      moved = true;
    }
  }
  return moved;
}

}  // namespace onnxsmith
