#pragma once

#include <memory>
#include <vector>

#include "graph/proto_export.h"
#include "graph/proto_import.h"

namespace onnxsmith {

// Carries weights past code that works on messages (ONNX's inference, or a copy of nodes or models) without reading
// them. A masked tensor is external, with a location that starts with '#'.
class TensorMasks {
 public:
  enum class Mode {
    kLarge,  // Small readable tensors are there in full, since ONNX reads axes and shapes from them.
    kAll,    // Nothing is read, and every tensor comes back as it was.
  };

  explicit TensorMasks(Mode mode = Mode::kLarge) : mode_(mode) {}

  // Both refer to this object.
  TensorWriter Writer();
  TensorReader Reader() const;

 private:
  Mode mode_;
  std::vector<Tensor> masked_;
};

// An independent model that shares the weights. Refresh stale shapes first: the marks are not copied.
std::unique_ptr<Model> CloneModel(const Model& model);

}  // namespace onnxsmith
