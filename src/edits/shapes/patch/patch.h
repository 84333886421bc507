// What a trace finds must be rewritten. Sizes are in terms of the trace's variables.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "edits/shapes/patch/builder.h"

namespace onnxsmith::tracing {

// A list of sizes that is an input or, in old opsets, an attribute.
struct ListPatch {
  std::string name;
  Dims before;  // Empty if the node had none.
  Dims after;
  bool scalar = false;
  ElementType type = kUndefined;
};

// Any other rewrite, and the sentence that reports it.
struct Edit {
  std::string note;
  std::function<void(Builder&)> apply;
};

struct Patch {
  Node* node = nullptr;
  std::string op_type;  // Another operator, which keeps only the first input.
  std::vector<Edit> edits;
  std::map<size_t, ListPatch> lists;
  // For a Reshape: an edit reorders its data, so that its target cannot copy sizes from that.
  bool moves_data = false;
  std::optional<Dims> data_dims;    // Of the first input,
  std::optional<Dims> result_dims;  // and of the first output.

  bool empty() const { return op_type.empty() && lists.empty() && edits.empty(); }
};

struct Report {
  std::vector<std::string> notes;
  std::vector<std::string> warnings;
  // Inputs with a default that some node no longer reads.
  std::vector<Value*> built_in;
};

// Rewrites the nodes, once the inputs are declared at their new sizes.
void ApplyPatches(Model& model, const Variables& sizes, const std::vector<Patch>& patches, Report& report);

}  // namespace onnxsmith::tracing
