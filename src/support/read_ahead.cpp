#include "support/read_ahead.h"

#include <algorithm>
#include <utility>

#include "support/progress.h"

namespace onnxsmith {

ReadAhead::ReadAhead(SourcePtr file, std::string_view activity, size_t step)
    : file_(WholeOf(std::move(file))), activity_(activity), step_(step) {}

std::string_view ReadAhead::From(uint64_t offset, size_t least) {
  if (offset >= file_.length) return {};
  const uint64_t left = file_.length - offset;
  if (offset < start_ || offset + std::min<uint64_t>(least, left) > start_ + window_.size()) {
    start_ = offset;
    window_.resize(static_cast<size_t>(std::min<uint64_t>(std::max(least, step_), left)));
    file_.Read(offset, window_);
    ReportProgress(activity_, static_cast<double>(offset), static_cast<double>(file_.length));
  }
  return std::string_view(window_).substr(static_cast<size_t>(offset - start_));
}

}  // namespace onnxsmith
