#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/problems.h"

namespace onnxsmith {

// The errors that a model had at one time, to tell them from those that edits add. An error is known by its code and
// the ids of its node and value, so it stays the same through renames. Refresh stale shapes before either call.
class KnownErrors {
 public:
  // Those of a faultless model. What is new to any other is new to this one too.
  KnownErrors() = default;
  // Keeps no pointer into the model.
  explicit KnownErrors(const Model& model);

  // At most 50 of one code. If ONNX's checker passed the model before, this includes the warnings that it refuses.
  std::vector<Problem> NewIn(const Model& model) const;

 private:
  struct Identity {
    std::string_view code;
    std::optional<Id> node;
    std::optional<Id> value;
    // Empty for a node that stands for others: a call, or the owner of a subgraph.
    std::string op_type;
  };

  static Identity IdentityOf(const Problem& problem);
  bool Counts(const Problem& problem, const Model& model) const;

  std::vector<Identity> errors_;
  bool passed_checker_ = true;
  std::optional<std::string> input_types_;
};

}  // namespace onnxsmith
