// After: in every scope, producers come before their readers. Nodes move no more than that needs.
// Refused: a cycle.
#include "graph/sorting.h"
#include "operation/operation.h"

namespace onnxsmith {
namespace {

void RunSortNodes(Call& call) {
  for (Graph* graph : call.model().AllGraphs()) {
    if (SortNodes(*graph)) call.Note("Sorted the nodes of ", Describe(*graph), ".");
  }
}

const Registration kSortNodes({
    .name = "sortNodes",
    .group = "Nodes",
    .help = "Puts the nodes of every scope in running order.",
    .run = RunSortNodes,
    .details = "What subgraphs read counts too. A cycle is refused, with its nodes named.",
});

}  // namespace
}  // namespace onnxsmith
