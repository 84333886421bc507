#include "support/progress.h"

#include <utility>

namespace onnxsmith {
namespace {

ProgressListener& CurrentListener() {
  thread_local ProgressListener listener;
  return listener;
}

}  // namespace

ProgressScope::ProgressScope(ProgressListener listener)
    : previous_(std::exchange(CurrentListener(), std::move(listener))) {}

ProgressScope::~ProgressScope() { CurrentListener() = std::move(previous_); }

void ReportProgress(std::string_view activity, double done, double total) {
  if (CurrentListener()) CurrentListener()(activity, done, total);
}

}  // namespace onnxsmith
