// What a trace finds must be rewritten. Sizes are in terms of the trace's variables.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/shapes/fact.h"
#include "edits/shapes/trace/variables.h"
#include "graph/model.h"

namespace onnxsmith {

// A list of sizes that is an input or, in old opsets, an attribute.
struct ListPatch {
  std::string attribute;
  Dims before;  // Empty if the node had none.
  Dims after;
};

// One axis of an input is split into `view`, broadcast to `factors` and merged again.
struct Widening {
  size_t axis;
  Dims view;
  Dims factors;
  // For index tables: entry i along the axis is the first one plus i times this. One number, or one for each column.
  Dims step;
  // For indices that were relative to the only item and may be negative.
  bool normalizes = false;
};

struct InputPatch {
  ElementType type = kUndefined;
  Dims dims;                     // Before the widenings.
  std::optional<Tensor> source;  // A constant cut down to one entry, which takes the input's place.
  std::vector<Widening> widenings;
};

struct Patch {
  Node* node = nullptr;
  std::string op_type;  // Another operator, which keeps only the first input.
  std::map<size_t, ListPatch> lists;
  std::map<size_t, InputPatch> inputs;
  // For a Reshape that must move the batch past other elements: its data as four axes, whose middle two change places.
  std::optional<Dims> exchange;
  std::optional<Dims> data_dims;    // Of the first input,
  std::optional<Dims> result_dims;  // and of the first output.

  bool empty() const { return op_type.empty() && lists.empty() && inputs.empty(); }
};

// Rewrites the nodes, once the inputs are declared at their new sizes. Gives a sentence for each change.
std::vector<std::string> ApplyPatches(Model& model, const Variables& sizes, const std::vector<Patch>& patches);

}  // namespace onnxsmith
