#pragma once

#include <cstddef>
#include <map>
#include <tuple>
#include <vector>

#include "graph/model.h"

namespace onnxsmith {

// The next scope outward whose values may be shared with `graph`. The subgraphs of a custom or opaque operator stand
// alone.
const Graph* SharingParent(const Graph& graph);

// Finds constants of equal content.
class ConstantPool {
 public:
  // An equal constant, seen earlier, that readers of `constant` can read too. If there is none, remembers this one.
  Value* Intern(Value& constant);

 private:
  // Graph, whether the hash covers all the data, hash.
  using Key = std::tuple<Id, bool, size_t>;

  Value* Find(const Value& constant, const Tensor& tensor, bool thorough, size_t hash, size_t& misses) const;

  std::map<Key, std::vector<Value*>> seen_;
};

}  // namespace onnxsmith
