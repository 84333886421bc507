#pragma once

#include <set>
#include <string>

#include "graph/model.h"

namespace onnxsmith {

// Made before an edit of sizes and asked after it, so that only the nodes that the edit broke are held against it.
class ConsistencyCheck {
 public:
  explicit ConsistencyCheck(const Model& model);

  // Refuses, naming the first node that can no longer run. `advice` ends the message.
  void Confirm(std::string_view advice) const;

 private:
  const Model* model_;
  std::set<std::string> broken_before_;
};

}  // namespace onnxsmith
