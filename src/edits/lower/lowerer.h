// Finds, for one node, a chain of rewrites that ends in nodes that the target runs. Each rewrite is tried in a
// transaction, and is withdrawn if one of its nodes leads nowhere. So the target alone judges, types and limits
// included.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/shapes.h"
#include "edits/lower/spellings.h"
#include "rules/rule.h"

namespace onnxsmith::lower {

// Why the target does not run the node; empty if it does.
using Judge = std::function<std::string(const Node& node, Shapes& shapes)>;

struct Applied {
  std::string op_type;
  std::string_view rule;
  double error;
};

class Lowerer {
 public:
  Lowerer(const Model& model, Judge judge, bool approximates);

  std::string ObjectionTo(const Node& node) { return judge_(node, shapes_); }
  // False, with nothing changed, if no chain was found.
  bool Lower(Node& node);

  // Whether any rewrite starts from its operator.
  bool HasWayFor(const Node& node);

  const std::vector<Applied>& applied() const { return applied_; }
  // For an operator that could not be lowered: the operators at which its chains ended.
  std::set<std::string> DeadEndsOf(const std::string& op_type) const;
  // Whether an approximation would serve. Changes nothing.
  bool CouldApproximate(Node& node);

 private:
  // A rule, a spelling, or with neither ONNX's own body.
  struct Way {
    const rules::Rule* rule;
    const Spelling* spelling;
  };

  const std::vector<Way>& WaysFor(const Node& node);
  std::optional<std::vector<Node*>> Take(const Way& way, Node& node);
  bool Settle(Node& node);
  bool Search(Node& node);
  bool Fold(Node& node, bool must);
  std::string SignatureOf(const Node& node);

  Shapes shapes_;
  Judge judge_;
  bool approximates_;
  bool approximating_ = false;
  std::map<std::string_view, std::vector<Way>> ways_;
  std::vector<const Way*> chain_;
  std::vector<Applied> applied_;
  // Layers repeat, so each kind of node is searched once: this is the first way that has not failed for it.
  std::map<std::string, size_t> first_ways_;
  std::map<std::string, std::set<std::string>> dead_ends_;
  std::string origin_;
  size_t steps_ = 0;
};

}  // namespace onnxsmith::lower
