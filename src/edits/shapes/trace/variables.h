#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tensor/dim.h"

namespace onnxsmith::tracing {

struct InputAxis {
  std::string input;
  size_t axis;
};

// A fixed size that is to change, on one or more axes of the inputs.
struct SizeChange {
  int64_t from;
  Dim to;
  std::vector<InputAxis> axes;
  std::string name;  // For messages: "height".
};

// The trace gives each changing size a variable, even if it changes to another number. So every size in the model is
// an expression that tells both what it was and what it must become.
class Variables {
 public:
  explicit Variables(std::vector<SizeChange> changes);

  const std::vector<SizeChange>& changes() const { return changes_; }
  const Dim& Variable(size_t index) const { return variables_[index]; }
  const Dims& all() const { return variables_; }

  bool Varies(const Dim& dim) const;
  bool AnyVaries(const std::optional<Dims>& dims) const;
  Dim Old(const Dim& dim) const;
  // -1 if it was no fixed size.
  int64_t OldNumber(const Dim& dim) const { return Old(dim).constant().value_or(-1); }
  Dim New(const Dim& dim) const;
  Dims New(const Dims& dims) const;
  // In the names of the changes: "floor(height/2)".
  std::string Words(const Dim& dim) const;

  // Whether the two are equal at the old sizes and at the new. For a symbol it is enough that they are at some sizes
  // besides the old one, as 2*floor(H/2) and H are. Two symbols are never taken to be equal.
  bool Agree(const Dim& left, const Dim& right) const;

  // Without ones, and with neighbours that do not vary multiplied together. Empty if none varies.
  Dims TidyFactors(const Dims& factors) const;

 private:
  Dim Replace(const Dim& dim, const std::function<Dim(const SizeChange&, int64_t index)>& size) const;

  std::vector<SizeChange> changes_;
  Dims variables_;
};

}  // namespace onnxsmith::tracing
