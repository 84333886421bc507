// Before: a Constant node. After: an initializer.
// It stays where there can be none (a function, a subgraph before IR 4), if it is sparse, and if it makes an output.
#include "edits/simplify/pass.h"

namespace onnxsmith::simplify {
namespace {

bool LiftConstant(Node& node, Rewriter& rewriter) {
  if (!IsA(node, "Constant") || node.outputs().size() != 1 || node.graph().Root().is_function()) return false;
  if (node.model().ir_version() < 4 && !node.graph().is_main()) return false;
  const auto tensor = DenseConstant(node.output());
  if (!tensor || node.output()->is_output()) return false;
  rewriter.ReplaceByConstants(node, {&*tensor, 1});
  return true;
}

}  // namespace

Pass ConstantsPass() { return {"constants", {{{}, LiftConstant, 0}}}; }

}  // namespace onnxsmith::simplify
