#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "support/byte_source.h"

namespace onnxsmith {

// Serves a reader's many small looks at a file from few large reads. A view lasts until the next call.
class ReadAhead {
 public:
  // A read in a browser costs the same up to about this size.
  static constexpr size_t kCheapBytes = size_t{32} << 10;

  // Each read takes at least `step` bytes, and is reported as progress in `activity`.
  ReadAhead(SourcePtr file, std::string_view activity, size_t step = kCheapBytes);

  // All that is at hand from `offset` on: at least `least` bytes, unless the file ends first.
  std::string_view From(uint64_t offset, size_t least = 1);
  std::string_view Peek(uint64_t offset, size_t length) { return From(offset, length).substr(0, length); }

 private:
  ByteRange file_;
  std::string_view activity_;
  size_t step_;
  uint64_t start_ = 0;
  std::string window_;
};

}  // namespace onnxsmith
