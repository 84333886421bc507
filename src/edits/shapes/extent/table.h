// Constants that have the old size along some axes: grids, anchors, masks, tables of positions.
#pragma once

#include <functional>
#include <vector>

#include "edits/shapes/trace/trace.h"

namespace onnxsmith::tracing::extent {

// The part of a table that belongs to one part of a joined axis, or else all of it. Each factor has an axis of its own.
struct Block {
  Dims dims;  // As the table has them.
  Dims view;
  Shape old_view;
  Shape fixed;                // `old_view` with a 1 for each axis that varies.
  std::vector<size_t> ramps;  // The axes that vary.
  std::vector<double> numbers;

  size_t Stride(size_t axis) const;
  // Calls `visit` with each element's index, the index of its entry in `fixed`, and its position, until that gives
  // false.
  bool ForEach(const std::function<bool(size_t element, size_t entry, const Shape& position)>& visit) const;
  // For each entry, the element at which every varying axis starts.
  std::vector<size_t> Origins() const;
};

struct Table {
  ElementType type;
  std::vector<Block> blocks;
  size_t joined_axis = 0;
};

// Nothing if it is too large, or holds no real numbers.
std::optional<Table> ReadTable(const Trace& trace, const Tensor& tensor, const FactorsByAxis& axes);

// One way to make the table for the new size.
struct Rebuild {
  Reading reading;
  std::function<Value&(Builder&, size_t block)> build;  // Gives the block's view.
  Ties ties;
};
struct Rebuilds {
  Doubt doubt = Doubt::kNone;
  std::vector<Rebuild> ways;  // The likeliest comes first. None if the table follows no rule that is known.
};

// grids.cpp. Tables that are the same along the varying axes, rise evenly along them, or are sines of such.
Rebuilds AsGrid(const Table& table, const Variables& sizes);
// masks.cpp. Tables that change only near their diagonal, or near their edges.
Rebuilds AsMask(const Table& table, const Variables& sizes);
// interpolation.cpp
Rebuild Interpolated(const Table& table);

Value& BuildTable(Builder& builder, const Table& table, const Rebuild& rebuild);

}  // namespace onnxsmith::tracing::extent
