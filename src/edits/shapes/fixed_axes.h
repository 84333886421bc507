// Changing axes that have a fixed size: they are traced, and the graph is patched.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "edits/shapes/patch/patch.h"
#include "edits/shapes/trace/choice.h"

namespace onnxsmith {

struct TraceOptions {
  bool allow_mixing = false;
  tracing::Answers answers;
};

// Refuses with the obstacle that it met, or with NEEDS_ANSWER. Gives the ids of the answers that it used.
std::set<std::string> ChangeFixedAxes(Model& model, const std::vector<tracing::SizeChange>& changes,
                                      const TraceOptions& options, tracing::Report& report);

// Writes one axis of an input's declaration. `stale` has whatever depends on it inferred again.
void DeclareInputDim(Model& model, const tracing::InputAxis& place, const Dim& dim, bool stale);

// "height" or "width" for those axes of an image, "length" for others.
std::string NameOfAxis(const onnx::TensorShapeProto& shape, size_t axis);

}  // namespace onnxsmith
