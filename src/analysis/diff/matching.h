#pragma once

#include <unordered_map>

#include "graph/model.h"

namespace onnxsmith {

// Pairs the graphs, nodes and values of two models, one to one. Structure comes before names, since exporters number
// their names and one new node shifts them all.
class Matching {
 public:
  Matching(const Model& before, const Model& after);

  // The counterpart in the other model, or null.
  template <typename Item>
  const Item* Twin(const Item* item) const {
    const auto found = twins_.find(item);
    return found == twins_.end() ? nullptr : static_cast<const Item*>(found->second);
  }

 private:
  class GraphMatcher;

  // Does nothing if either is null or has a twin.
  bool Pair(const void* before, const void* after);
  void PairFunctions(const Model& before, const Model& after);
  void PairConstants(const Model& before);

  std::unordered_map<const void*, const void*> twins_;
};

}  // namespace onnxsmith
