// A value with too many axes is folded: a value with fewer holds its elements in the same order. Each reader then takes
// the view that suits it, in which neighbouring axes that it treats alike are one.
#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "analysis/shapes.h"
#include "edits/common/node_builder.h"
#include "edits/common/size_builder.h"

namespace onnxsmith::lower {

// A division of a shape's axes into runs.
class AxisGroups {
 public:
  // An axis of this kind has size 1 everywhere, and joins any neighbour.
  static constexpr int64_t kIdle = -1;
  // A kind that no other axis has.
  static int64_t Alone(size_t axis) { return -2 - static_cast<int64_t>(axis); }

  // Neighbours of one kind form a group.
  explicit AxisGroups(const std::vector<int64_t>& kinds);

  size_t size() const { return kinds_.size(); }
  int64_t GroupOf(size_t axis) const { return groups_[axis]; }
  int64_t KindOf(size_t group) const { return kinds_[group]; }
  // A size for each group. A shorter shape is aligned at its end.
  Dims SizesOf(const Dims& dims) const;

 private:
  std::vector<int64_t> groups_;
  std::vector<int64_t> kinds_;
};

// Whatever cannot be done here is refused, for the caller to roll back.
class FoldedValues {
 public:
  FoldedValues(Shapes& shapes, SizeBuilder& sizes, size_t max_rank)
      : shapes_(&shapes), sizes_(&sizes), max_rank_(max_rank) {}

  size_t max_rank() const { return max_rank_; }
  Shapes& shapes() const { return *shapes_; }
  Dims DimsOf(const Value* value) const;

  // The elements of `value` in that shape.
  Value& View(NodeBuilder& builder, Value& value, const Dims& dims);
  // The same in any shape of few enough axes.
  Value& AnyView(NodeBuilder& builder, Value& value);
  // The sizes as an int64 list.
  Value& List(const Dims& sizes);

  // `holder` has the elements of `value`, whose producer is about to go or to make another.
  void Define(NodeBuilder& builder, Value& value, Value& holder);
  // For a node that now reads views: it makes holders in place of its results.
  void DefineResults(Node& node);

 private:
  Value& HolderOf(Value& value) const;
  Value& Reshape(NodeBuilder& builder, Value& holder, const Dims& dims);

  Shapes* shapes_;
  SizeBuilder* sizes_;
  size_t max_rank_;
  std::unordered_map<const Value*, Value*> holders_;
};

// Rewrites a node that reads or makes a value of too many axes. Its producers must have had their turn.
void FoldNode(Node& node, FoldedValues& values);

}  // namespace onnxsmith::lower
