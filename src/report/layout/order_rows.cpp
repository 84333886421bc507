// Barycentre sweeps and neighbour swaps, from a depth-first start. The order with the fewest crossings is kept.
// If that would move boxes past each other since an earlier drawing, the sweeps run again with those boxes held in
// order.
#include <algorithm>
#include <cstdint>

#include "report/layout/layers.h"

namespace onnxsmith::layout {
namespace {

constexpr int kOrderingSweeps = 8;
// Comparing two vertices costs the product of their degrees.
constexpr size_t kMostPairsToSwap = 256;
// What a steady picture may cost, beyond half as many crossings again.
constexpr int64_t kSpareCrossings = 12;

void NumberRow(Layers& layers, const std::vector<int>& row) {
  for (int position = 0; position < std::ssize(row); ++position) layers.vertices[row[position]].position = position;
}

// Weighty segments are followed first, so the main path starts on the left and side branches keep to one side of it.
void FillRowsDepthFirst(Layers& layers) {
  std::vector<bool> seen(layers.vertices.size());
  std::vector<int> stack;
  for (int root = 0; root < std::ssize(layers.vertices); ++root) {
    if (layers.vertices[root].above.empty()) stack.push_back(root);
    while (!stack.empty()) {
      const int index = stack.back();
      stack.pop_back();
      if (seen[index]) continue;
      seen[index] = true;
      Vertex& vertex = layers.vertices[index];
      layers.rows[vertex.layer].push_back(index);
      std::sort(vertex.below.begin(), vertex.below.end(), [&](int a, int b) {
        return std::pair(layers.segments[a].weight, b) < std::pair(layers.segments[b].weight, a);
      });
      for (const int segment : vertex.below) stack.push_back(layers.segments[segment].lower);
    }
  }
  for (const auto& row : layers.rows) NumberRow(layers, row);
}

// The place in its row of one end of a segment; a port moves it by less than half a place.
double EndPlace(const Layers& layers, int index, bool upper) {
  const Segment& segment = layers.segments[index];
  const Vertex& vertex = layers.vertices[upper ? segment.upper : segment.lower];
  return vertex.position +
         static_cast<double>((upper ? segment.upper_offset : segment.lower_offset) / (vertex.width + 1));
}

// Vertices with no neighbour on that side keep their places.
void SortByBarycentre(Layers& layers, std::vector<int>& row, bool look_up) {
  std::vector<std::pair<double, int>> movable;
  for (int position = 0; position < std::ssize(row); ++position) {
    const Vertex& vertex = layers.vertices[row[position]];
    const std::vector<int>& segments = look_up ? vertex.above : vertex.below;
    if (segments.empty()) continue;
    double sum = 0;
    for (const int segment : segments) sum += EndPlace(layers, segment, look_up);
    movable.emplace_back(sum / static_cast<double>(segments.size()), position);
  }
  std::sort(movable.begin(), movable.end());
  const std::vector<int> before = row;
  size_t next = 0;
  for (int& index : row) {
    const Vertex& vertex = layers.vertices[index];
    if (!(look_up ? vertex.above : vertex.below).empty()) index = before[movable[next++].second];
  }
  NumberRow(layers, row);
}

// The boxes that were drawn before change places among themselves. Returns whether any had to.
bool RestoreEarlierOrder(Layers& layers, std::vector<int>& row) {
  std::vector<std::pair<double, int>> known;
  for (const int index : row) {
    if (const std::optional<int> earlier = layers.vertices[index].earlier) known.emplace_back(*earlier, index);
  }
  if (std::is_sorted(known.begin(), known.end())) return false;
  std::sort(known.begin(), known.end());
  size_t next = 0;
  for (int& index : row) {
    if (layers.vertices[index].earlier) index = known[next++].second;
  }
  NumberRow(layers, row);
  return true;
}

// How many crossings would go if the two vertices that own these segments changed places.
int GainFromSwap(const Layers& layers, const std::vector<int>& left, const std::vector<int>& right, bool upper) {
  if (left.size() * right.size() > kMostPairsToSwap) return 0;
  int gain = 0;
  for (const int a : left) {
    for (const int b : right) {
      const double difference = EndPlace(layers, a, upper) - EndPlace(layers, b, upper);
      gain += static_cast<int>(difference > 0) - static_cast<int>(difference < 0);
    }
  }
  return gain;
}

void SwapNeighbours(Layers& layers, bool steady) {
  for (std::vector<int>& row : layers.rows) {
    for (size_t position = 1; position < row.size(); ++position) {
      Vertex& left = layers.vertices[row[position - 1]];
      Vertex& right = layers.vertices[row[position]];
      if (steady && left.earlier && right.earlier) continue;
      const int gain =
          GainFromSwap(layers, left.above, right.above, true) + GainFromSwap(layers, left.below, right.below, false);
      if (gain <= 0) continue;
      std::swap(left.position, right.position);
      std::swap(row[position - 1], row[position]);
    }
  }
}

// Counts inversions with a Fenwick tree.
int64_t CountCrossings(const Layers& layers) {
  int64_t crossings = 0;
  std::vector<int> tree;
  for (size_t layer = 0; layer + 1 < layers.rows.size(); ++layer) {
    const int size = static_cast<int>(layers.rows[layer + 1].size());
    tree.assign(static_cast<size_t>(size) + 1, 0);
    const auto from_right = [&](int segment) {
      return size - layers.vertices[layers.segments[segment].lower].position;
    };
    for (const int index : layers.rows[layer]) {
      for (const int segment : layers.vertices[index].below) {
        for (int at = from_right(segment) - 1; at > 0; at -= at & -at) crossings += tree[at];
      }
      for (const int segment : layers.vertices[index].below) {
        for (int at = from_right(segment); at <= size; at += at & -at) ++tree[at];
      }
    }
  }
  return crossings;
}

void SetRows(Layers& layers, std::vector<std::vector<int>> rows) {
  layers.rows = std::move(rows);
  for (const auto& row : layers.rows) NumberRow(layers, row);
}

// Leaves the best order that it finds, and returns its crossings.
int64_t Sweep(Layers& layers, bool steady) {
  std::vector<std::vector<int>> best;
  int64_t fewest = INT64_MAX;
  for (int sweep = 0; sweep < kOrderingSweeps && fewest > 0; ++sweep) {
    const bool downward = sweep % 2 == 0;
    for (size_t step = 0; step < layers.rows.size(); ++step) {
      std::vector<int>& row = layers.rows[downward ? step : layers.rows.size() - 1 - step];
      SortByBarycentre(layers, row, downward);
      if (steady) RestoreEarlierOrder(layers, row);
    }
    SwapNeighbours(layers, steady);
    const int64_t crossings = CountCrossings(layers);
    if (crossings >= fewest) continue;
    fewest = crossings;
    best = layers.rows;
  }
  SetRows(layers, std::move(best));
  return fewest;
}

}  // namespace

void OrderRows(Layers& layers) {
  FillRowsDepthFirst(layers);
  const int64_t fewest = Sweep(layers, false);
  std::vector<std::vector<int>> unheld = layers.rows;
  bool moved = false;
  for (auto& row : layers.rows) moved = RestoreEarlierOrder(layers, row) || moved;
  if (moved && Sweep(layers, true) > fewest + fewest / 2 + kSpareCrossings) SetRows(layers, std::move(unheld));
}

}  // namespace onnxsmith::layout
