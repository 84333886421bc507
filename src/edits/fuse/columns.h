// Follows each column of a value, that is each place on its last axis, back through the nodes that only cut, join and
// reorder. So a rotation or a projection is recognised by what it does to the columns, however it is spelled.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/shapes.h"

namespace onnxsmith {

// The earliest value that holds a column, with all its rows first and its columns last.
struct Column {
  Value* source;
  // The traced value's other axes, in the order in which the source has them. Those of size 1 are left out.
  std::vector<size_t> rows;
  // Within a row of the source, which may span several axes.
  int64_t index;
  bool negated = false;

  bool operator==(const Column& other) const = default;
};

// Where a source may have its columns. Those found anywhere serve only to be compared with each other.
enum class ColumnPlace { kLast, kAnywhere };

// Empty unless the last axis has a fixed size.
std::vector<Column> TraceColumns(Value& value, Shapes& shapes, ColumnPlace place = ColumnPlace::kLast);

// Whether the node is one that the trace may pass.
bool MovesColumns(const Node& node);

}  // namespace onnxsmith
