#pragma once

#include <functional>
#include <string_view>

namespace onnxsmith {

using ProgressListener = std::function<void(std::string_view activity, double done, double total)>;

// Passes reports to `listener` for as long as it lives.
class ProgressScope {
 public:
  explicit ProgressScope(ProgressListener listener);
  ProgressScope(const ProgressScope&) = delete;
  ProgressScope& operator=(const ProgressScope&) = delete;
  ~ProgressScope();

 private:
  ProgressListener previous_;
};

// Call from work that can take over a second: for each pass, tensor or few thousand nodes. `total` is 0 if unknown.
void ReportProgress(std::string_view activity, double done, double total);

}  // namespace onnxsmith
