// What a diff finds. ts/results/diff.ts describes the same as JSON.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/diff/matching.h"
#include "analysis/diff/tensor_difference.h"
#include "support/json.h"

namespace onnxsmith {

// `before` is null for what was added, and `after` for what was removed.
struct NodeChange {
  const Node* before = nullptr;
  const Node* after = nullptr;
  std::vector<std::string> details;
  std::vector<std::string> renamings;
  std::vector<std::string> weights;  // The names of those that it reads or holds, and that differ.
};

struct WeightChange {
  const Value* before = nullptr;
  const Value* after = nullptr;
  std::optional<TensorDifference> difference;  // Nothing if only the name differs.
};

// An input, an output, or a fact about the model.
struct FieldChange {
  std::string field;
  std::optional<std::string> before;
  std::optional<std::string> after;
  bool renamed = false;  // Then `before` and `after` are the names.
};

struct Differences {
  bool empty() const { return nodes.empty() && weights.empty() && interface.empty() && metadata.empty(); }

  std::vector<NodeChange> nodes;
  std::vector<WeightChange> weights;
  std::vector<FieldChange> interface;
  std::vector<FieldChange> metadata;
};

// With `ignore_names`, inner values, weights and nodes may be named differently.
Differences CompareModels(const Model& before, const Model& after, bool ignore_names);

// Parts of that. An input or output counts as renamed if its twin has a name of its own, and only that differs.
std::vector<FieldChange> CompareInterfaces(const Graph& before, const Graph& after, const Matching& matching);
std::vector<FieldChange> CompareMetadata(const Model& before, const Model& after);

// True if there are differences, and all are renamings.
bool DifferOnlyInNames(const Differences& differences);

std::string DifferencesAsText(const Differences& differences);

// "added", "removed", "changed" or "renamed".
std::string_view ChangeName(const NodeChange& change);
std::string_view ChangeName(const WeightChange& change);
std::string_view ChangeName(const FieldChange& change);

}  // namespace onnxsmith
