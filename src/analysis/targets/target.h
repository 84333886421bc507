// Where a model is to run: a runtime that data/ describes, a list of operators from the user, or both.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/shapes.h"
#include "analysis/targets/operator_list.h"
#include "support/json.h"

namespace onnxsmith {

struct TargetSheet;

// The code of an objection to a node that the target does not leave to the CPU, though it cannot run it.
inline constexpr std::string_view kTargetFault = "TARGET_FAULT";

// Why a target does not run a node.
struct Objection {
  std::string_view code;  // As in Problem.
  // The same for all nodes with that cause, as in "the target has no Erf".
  std::string reason;
  // A recipe step that may remove the cause, or null. One for `lower` does not name the target yet.
  Json fix;
};

class Target {
 public:
  // `name` is that of a file in data/, or empty. The `listed` operators run in any form.
  Target(std::string_view name, OperatorList listed);

  // Null for a list alone.
  const TargetSheet* sheet() const { return sheet_.get(); }
  const OperatorList& listed() const { return listed_; }

  // Whether it has that standard operator in any form.
  bool HasOperator(std::string_view op_type) const;
  // Whether it has the node's operator, so that a function of that name is not looked into.
  bool HasOperatorOf(const Node& node) const;

  // Nothing if it runs, as Constant always does. A call of a function is judged by the nodes of its body, not here.
  std::optional<Objection> Judge(const Node& node, Shapes& shapes) const;
  // The reason alone, or nothing. Leaves out the limit on ranks, which no rewrite of one node can meet.
  std::string ObjectionTo(const Node& node, Shapes& shapes) const;

  // 0 for no limit.
  int64_t newest_opset = 0;
  size_t max_rank = 0;

 private:
  std::optional<Objection> JudgeButRank(const Node& node, Shapes& shapes) const;

  std::shared_ptr<const TargetSheet> sheet_;
  OperatorList listed_;
};

// Whether the runtime computes the node apart from the target's own work: once, from constants, or as a size.
bool IsSideWork(const Node& node, Shapes& shapes);

}  // namespace onnxsmith
