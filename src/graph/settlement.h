#pragma once

#include "graph/model.h"

namespace onnxsmith {

// What the editor does around every edit, so that no edit has to. The cost follows what was changed.
class Settlement {
 public:
  // Forgets what earlier operations touched.
  static void Begin(Model& model);

  // Refuses an edit that made a cycle, left a value read but undefined, or read across scopes. Then sorts each graph
  // in which a new link points backward, and renames inner values that hide an outer one from its new reader.
  static void Finish(Model& model);

 private:
  static void CheckReader(const Value& value, const Graph& reader);
};

}  // namespace onnxsmith
