// Dead code: see remove_unused.cpp.
#include "edits/common/unused.h"
#include "edits/simplify/pass.h"

namespace onnxsmith::simplify {

Pass UnusedPass() {
  return {"unused", {}, [](Model& model) {
            const RemovedCounts removed = RemoveUnused(model);
            return removed.nodes + removed.initializers + removed.functions;
          }};
}

}  // namespace onnxsmith::simplify
