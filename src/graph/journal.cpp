#include "graph/journal.h"

namespace onnxsmith {

void Journal::WithoutRecording(const std::function<void()>& build) {
  const int depth = std::exchange(depth_, 0);
  try {
    build();
  } catch (...) {
    depth_ = depth;
    throw;
  }
  depth_ = depth;
}

void Journal::Undo(ChangeSet& changes) {
  for (size_t index = changes.toggles_.size(); index-- > 0;) changes.toggles_[index]();
  ++revision_;
}

void Journal::Redo(ChangeSet& changes) {
  for (Toggle& toggle : changes.toggles_) toggle();
  ++revision_;
}

size_t Journal::Begin() {
  ++depth_;
  return toggles_.size();
}

ChangeSet Journal::Commit() {
  ChangeSet changes;
  if (--depth_ == 0) changes.toggles_.swap(toggles_);
  return changes;
}

void Journal::RollBack(size_t mark) {
  --depth_;
  while (toggles_.size() > mark) {
    toggles_.back()();
    toggles_.pop_back();
    ++revision_;
  }
}

Transaction::~Transaction() {
  if (journal_ != nullptr) journal_->RollBack(mark_);
}

ChangeSet Transaction::Commit() { return std::exchange(journal_, nullptr)->Commit(); }

}  // namespace onnxsmith
