// Writing what inference found into a model's outputs and value_info.
#pragma once

#include <onnx/onnx_pb.h>

#include <functional>
#include <memory>
#include <set>

#include "analysis/shapes/fact.h"
#include "graph/model.h"

namespace onnxsmith {

class Frame;

enum class Declaration { kInput, kOutput, kValueInfo };

// Passes the type of each of the graph's inputs, outputs and value_info entries to `change`, and stores the ones that
// it altered. An entry whose type is cleared is dropped. Gives how many changed.
size_t ChangeDeclarations(Graph& graph, const std::function<void(Value&, Declaration, onnx::TypeProto&)>& change);

// The branches of Ifs that cannot be taken at these sizes, and the graphs within them. ONNX Runtime infers them all the
// same, and will not load a model in which recorded shapes show it that one of them fails.
std::set<const Graph*> ImpossibleBranches(const Model& model);

// Before opset 22, ONNX's inference gives a pool with ceil_mode a last window that runtimes leave out. Its checker
// rejects a model that declares the true size, there or further on.
class DisputedSizes {
 public:
  explicit DisputedSizes(const Model& model);
  DisputedSizes(const DisputedSizes&) = delete;
  DisputedSizes& operator=(const DisputedSizes&) = delete;
  ~DisputedSizes();

  // Clears the fixed sizes of `type` that ONNX's inference would contradict, or puts back those of `before`.
  void Blank(const Value& value, onnx::TypeProto& type, const onnx::TypeProto* before = nullptr);

 private:
  std::unique_ptr<Frame> as_onnx_;  // Null if the model has no such pool.
};

enum class Revision {
  kStale,              // Only what depends on a marked value.
  kAll,                // Every declaration. Its own symbols stay unless the size is a constant.
  kAdoptInputSymbols,  // The same, but a size that is one of the inputs' symbols takes that name.
};

// Brings existing declarations in line with inference, and clears the stale marks. Gives how many changed.
size_t ReviseDeclarations(Model& model, Revision revision);

}  // namespace onnxsmith
