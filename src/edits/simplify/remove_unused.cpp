// Before: nodes, initializers and functions that no output depends on, in any scope. After: they are gone.
// Inputs that the user feeds stay. Refused: a model with training information.
#include "edits/common/listed_initializers.h"
#include "edits/common/unused.h"
#include "operation/operation.h"

namespace onnxsmith {
namespace {

void RunRemoveUnused(Call& call) {
  RefuseTrainingModel(call.model());
  const UnlistedInitializers unlisted(call.model().graph());
  const RemovedCounts removed = RemoveUnused(call.model());
  unlisted.Relist();
  if (removed.nodes > 0) call.Note("Removed ", Counted(removed.nodes, "node"), ".");
  if (removed.initializers > 0) call.Note("Removed ", Counted(removed.initializers, "initializer"), ".");
  if (removed.functions > 0) call.Note("Removed ", Counted(removed.functions, "function"), ".");
}

const Registration kRemoveUnused({
    .name = "removeUnused",
    .group = "Simplifying",
    .help = "Removes the nodes, initializers and functions that reach no output.",
    .run = RunRemoveUnused,
    .details = "Works in subgraphs and functions too. An input that the user feeds always stays. A model with training "
               "information is refused.",
});

}  // namespace
}  // namespace onnxsmith
