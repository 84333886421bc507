#pragma once

#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

namespace onnxsmith {

// Each change is a toggle: one call makes it, the next takes it back. So one closure serves undo and redo.
using Toggle = std::function<void()>;

class ChangeSet {
 public:
  bool empty() const { return toggles_.empty(); }

 private:
  friend class Journal;
  std::vector<Toggle> toggles_;
};

class Journal {
 public:
  // Makes the change, and keeps it if a transaction is open.
  template <typename Change>
  void Apply(Change change) {
    change();
    ++revision_;
    if (depth_ > 0) toggles_.emplace_back(std::move(change));
  }

  template <typename Field>
  void Assign(Field& field, Field value) {
    Apply([&field, value = std::move(value)]() mutable { std::swap(field, value); });
  }

  bool recording() const { return depth_ > 0; }
  // Grows with every change and every undoing, so equal revisions mean an equal model.
  uint64_t revision() const { return revision_; }

  // For building something apart from the model, which one later change swaps in.
  void WithoutRecording(const std::function<void()>& build);

  void Undo(ChangeSet& changes);
  void Redo(ChangeSet& changes);

 private:
  friend class Transaction;
  size_t Begin();
  ChangeSet Commit();
  void RollBack(size_t mark);

  std::vector<Toggle> toggles_;
  int depth_ = 0;
  uint64_t revision_ = 0;
};

// Takes back every change made during its life, unless it is committed. Transactions nest, so an operation can try a
// change and withdraw it.
class Transaction {
 public:
  explicit Transaction(Journal& journal) : journal_(&journal), mark_(journal.Begin()) {}
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction();

  // The outermost transaction gets the changes; an inner one leaves them to it.
  ChangeSet Commit();

 private:
  Journal* journal_;
  size_t mark_;
};

}  // namespace onnxsmith
