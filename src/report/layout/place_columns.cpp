// Between each two rows, the weightiest set of segments that neither cross nor share an end is made vertical. That
// joins vertices into rigid columns, which then slide towards their neighbours as far as the gaps allow.
#include <algorithm>
#include <limits>

#include "report/layout/layers.h"

namespace onnxsmith::layout {
namespace {

constexpr float kGapBetweenBoxes = 26;
constexpr float kGapBesideLane = 18;
constexpr float kGapBetweenLanes = 12;
constexpr int kSlidingSweeps = 40;
constexpr float kFar = std::numeric_limits<float>::max();

// Another column, and a distance from it.
struct Relation {
  int column;
  float distance;
};

struct Column {
  float x = 0;
  std::vector<Relation> left;   // At least this far right of each.
  std::vector<Relation> right;  // At least this far left of each.
  std::vector<Relation> pulls;  // Ideally this far right of each.
};

// A segment that was vertical in an earlier drawing outweighs any that was not.
float WeightOf(const Layers& layers, const Segment& segment) {
  constexpr float kSteadyWeight = 64;
  const std::optional<int> upper = layers.vertices[segment.upper].earlier;
  return segment.weight + (upper && upper == layers.vertices[segment.lower].earlier ? kSteadyWeight : 0);
}

// The heaviest increasing subsequence, found with a Fenwick tree of best chains.
void ChooseVerticalSegments(const Layers& layers, size_t layer, std::vector<int>& chosen_above) {
  struct Chain {
    float weight;
    int segment;
    int previous;
  };
  std::vector<Chain> chains = {{0, -1, 0}};
  const int size = static_cast<int>(layers.rows[layer + 1].size());
  std::vector<int> tree(static_cast<size_t>(size) + 1);
  const auto lower_position = [&](int segment) { return layers.vertices[layers.segments[segment].lower].position; };
  const auto best_before = [&](int position) {
    int best = 0;
    for (int at = position; at > 0; at -= at & -at) {
      if (chains[tree[at]].weight > chains[best].weight) best = tree[at];
    }
    return best;
  };
  for (const int vertex : layers.rows[layer]) {
    const int first = static_cast<int>(chains.size());
    for (const int segment : layers.vertices[vertex].below) {
      const int previous = best_before(lower_position(segment));
      chains.push_back({chains[previous].weight + WeightOf(layers, layers.segments[segment]), segment, previous});
    }
    for (int chain = first; chain < std::ssize(chains); ++chain) {
      for (int at = lower_position(chains[chain].segment) + 1; at <= size; at += at & -at) {
        if (chains[chain].weight > chains[tree[at]].weight) tree[at] = chain;
      }
    }
  }
  for (int chain = best_before(size); chain != 0; chain = chains[chain].previous) {
    chosen_above[layers.segments[chains[chain].segment].lower] = chains[chain].segment;
  }
}

class ColumnPlacer {
 public:
  explicit ColumnPlacer(Layers& layers) : layers_(layers), column_of_(layers.vertices.size()) {}

  void Run() {
    FormColumns();
    Relate();
    SortLeftToRight();
    PackLeft();
    for (int sweep = 0; sweep < kSlidingSweeps; ++sweep) {
      for (const int column : order_) Slide(columns_[column]);
      std::reverse(order_.begin(), order_.end());
    }
    for (size_t index = 0; index < column_of_.size(); ++index) {
      layers_.vertices[index].x += columns_[column_of_[index]].x;
    }
  }

 private:
  // Until Run ends, a vertex's x is measured from its column's.
  void FormColumns() {
    std::vector<int> chosen_above(layers_.vertices.size(), -1);
    for (size_t layer = 0; layer + 1 < layers_.rows.size(); ++layer)
      ChooseVerticalSegments(layers_, layer, chosen_above);
    for (const auto& row : layers_.rows) {
      for (const int index : row) {
        if (chosen_above[index] < 0) {
          column_of_[index] = static_cast<int>(columns_.size());
          columns_.emplace_back();
          continue;
        }
        const Segment& segment = layers_.segments[chosen_above[index]];
        column_of_[index] = column_of_[segment.upper];
        layers_.vertices[index].x = layers_.vertices[segment.upper].x + segment.upper_offset - segment.lower_offset;
      }
    }
  }

  static float GapBetween(const Vertex& left, const Vertex& right) {
    if (left.is_lane && right.is_lane) return kGapBetweenLanes;
    return left.is_lane || right.is_lane ? kGapBesideLane : kGapBetweenBoxes;
  }

  void Relate() {
    for (const auto& row : layers_.rows) {
      for (size_t position = 1; position < row.size(); ++position) {
        const Vertex& left = layers_.vertices[row[position - 1]];
        const Vertex& right = layers_.vertices[row[position]];
        const float distance = left.x - right.x + (left.width + right.width) / 2 + GapBetween(left, right);
        columns_[column_of_[row[position]]].left.push_back({column_of_[row[position - 1]], distance});
        columns_[column_of_[row[position - 1]]].right.push_back({column_of_[row[position]], distance});
      }
    }
    for (const Segment& segment : layers_.segments) {
      const int upper = column_of_[segment.upper];
      const int lower = column_of_[segment.lower];
      if (upper == lower) continue;
      const float distance = layers_.vertices[segment.upper].x + segment.upper_offset -
                             layers_.vertices[segment.lower].x - segment.lower_offset;
      columns_[lower].pulls.push_back({upper, distance});
      columns_[upper].pulls.push_back({lower, -distance});
    }
  }

  // Columns never cross, so "left of" has no cycle.
  void SortLeftToRight() {
    std::vector<size_t> waiting(columns_.size());
    for (int column = 0; column < std::ssize(columns_); ++column) {
      waiting[column] = columns_[column].left.size();
      if (waiting[column] == 0) order_.push_back(column);
    }
    for (size_t done = 0; done < order_.size(); ++done) {
      for (const Relation& right : columns_[order_[done]].right) {
        if (--waiting[right.column] == 0) order_.push_back(right.column);
      }
    }
  }

  // The main path is mostly leftmost, so this starts its side branches close beside it.
  void PackLeft() {
    for (const int index : order_) {
      Column& column = columns_[index];
      for (const Relation& left : column.left) column.x = std::max(column.x, columns_[left.column].x + left.distance);
    }
  }

  void Slide(Column& column) {
    if (column.pulls.empty()) return;
    float low = -kFar;
    float high = kFar;
    for (const Relation& left : column.left) low = std::max(low, columns_[left.column].x + left.distance);
    for (const Relation& right : column.right) high = std::min(high, columns_[right.column].x - right.distance);
    double sum = 0;
    for (const Relation& pull : column.pulls) sum += columns_[pull.column].x + pull.distance;
    column.x = std::max(low, std::min(high, static_cast<float>(sum / static_cast<double>(column.pulls.size()))));
  }

  Layers& layers_;
  std::vector<int> column_of_;
  std::vector<Column> columns_;
  std::vector<int> order_;
};

}  // namespace

void PlaceColumns(Layers& layers) { ColumnPlacer(layers).Run(); }

}  // namespace onnxsmith::layout
