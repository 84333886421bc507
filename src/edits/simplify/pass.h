// A pass is a set of rules. A rule looks at one node and at what produces its inputs, and keeps the type and shape of
// every value that survives it.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "edits/simplify/matching.h"
#include "edits/simplify/rewriter.h"

namespace onnxsmith::simplify {

struct Rule {
  // A named operator's rule sees only nodes that are IsPlain. With no names, it sees every node.
  std::vector<std::string_view> op_types;
  // Returns whether it changed the model.
  bool (*apply)(Node& node, Rewriter& rewriter) = nullptr;
  // Before opset 7, broadcasting and training modes worked differently.
  int64_t since_opset = 7;
};

struct Pass {
  std::string_view name;
  std::vector<Rule> rules;
  // Runs before each sweep of the rules, and returns the number of changes.
  size_t (*on_model)(Model& model) = nullptr;
};

Pass UnusedPass();
Pass FunctionsPass();
Pass ConstantsPass();
Pass DuplicatesPass();
Pass IdentitiesPass();
Pass FoldPass();
Pass ShapesPass();
Pass BranchesPass();
Pass SequencesPass();
Pass CastsPass();
Pass ReshapesPass();
Pass TransposesPass();
Pass SlicesPass();
Pass BroadcastsPass();
Pass ActivationsPass();
Pass LayerNormPass();
Pass ConvPass();
Pass GemmPass();
Pass ArithmeticPass();
Pass SubexpressionsPass();

}  // namespace onnxsmith::simplify
