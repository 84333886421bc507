#pragma once

#include <memory>

#include "graph/model.h"
#include "graph/settlement.h"

namespace onnxsmith {

// A transaction whose nodes and values are freed if it is not committed.
class Attempt {
 public:
  explicit Attempt(Model& model)
      : model_(&model),
        allocations_(model.allocations()),
        transaction_(std::make_unique<Transaction>(model.journal())) {
    Settlement::Begin(model);
  }
  Attempt(const Attempt&) = delete;
  Attempt& operator=(const Attempt&) = delete;
  ~Attempt() {
    transaction_.reset();
    if (model_ != nullptr) model_->FreeSince(allocations_);
  }

  ChangeSet Commit() {
    model_ = nullptr;
    return transaction_->Commit();
  }

 private:
  Model* model_;
  Model::Allocations allocations_;
  std::unique_ptr<Transaction> transaction_;
};

}  // namespace onnxsmith
