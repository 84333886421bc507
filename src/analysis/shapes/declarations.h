// Writing what inference found into a model's outputs and value_info.
#pragma once

#include <onnx/onnx_pb.h>

#include <functional>
#include <set>

#include "analysis/shapes/fact.h"
#include "graph/model.h"

namespace onnxsmith {

enum class Declaration { kInput, kOutput, kValueInfo };

// Passes the type of each of the graph's inputs, outputs and value_info entries to `change`, and stores the ones that
// it altered. An entry whose type is cleared is dropped. Gives how many changed.
size_t ChangeDeclarations(Graph& graph, const std::function<void(Value&, Declaration, onnx::TypeProto&)>& change);

// The branches of Ifs that cannot be taken at these sizes, and the graphs within them. ONNX Runtime infers them all the
// same, and will not load a model in which recorded shapes show it that one of them fails.
std::set<const Graph*> ImpossibleBranches(const Model& model);

enum class Revision {
  kStale,              // Only what depends on a marked value.
  kAll,                // Every declaration. Its own symbols stay unless the size is a constant.
  kAdoptInputSymbols,  // The same, but a size that is one of the inputs' symbols takes that name.
};

// Brings existing declarations in line with inference, and clears the stale marks. Gives how many changed.
size_t ReviseDeclarations(Model& model, Revision revision);

}  // namespace onnxsmith
