// Dead code: see remove_unused.cpp.
#include "edits/simplify/pass.h"
#include "edits/simplify/remove_unused.h"

namespace onnxsmith::simplify {

Pass UnusedPass() {
  return {"unused", {}, [](Model& model) {
            const RemovedCounts removed = RemoveUnused(model);
            return removed.nodes + removed.initializers + removed.functions;
          }};
}

}  // namespace onnxsmith::simplify
