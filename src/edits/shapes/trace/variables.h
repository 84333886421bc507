#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tensor/dim.h"

namespace onnxsmith {

struct InputAxis {
  std::string input;
  size_t axis;
};

// A fixed size that is to change, on one or more axes of the inputs.
struct SizeChange {
  int64_t from;
  Dim to;
  std::vector<InputAxis> axes;
};

// The trace gives each changing size a variable, even if it changes to another number. So every size in the model is
// an expression that tells both what it was and what it must become.
class Variables {
 public:
  explicit Variables(std::vector<SizeChange> changes);

  const std::vector<SizeChange>& changes() const { return changes_; }
  Dim Variable(size_t index) const;

  bool Varies(const Dim& dim) const;
  bool AnyVaries(const std::optional<Dims>& dims) const;
  Dim Old(const Dim& dim) const;
  Dim New(const Dim& dim) const;
  Dims New(const Dims& dims) const;

  // Whether the two are equal at the old sizes and at the new. For a symbol it is enough that they are at some sizes
  // besides the old one, as 2*floor(H/2) and H are.
  bool Agree(const Dim& left, const Dim& right) const;

 private:
  Dim Replace(const Dim& dim, const std::function<Dim(const SizeChange&)>& size) const;

  std::vector<SizeChange> changes_;
};

}  // namespace onnxsmith
