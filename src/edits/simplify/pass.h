// A pass is the rules of its name in rules/simplifications.cpp, then steps in C++ for what a pair of graphs cannot say.
// A step looks at one node and at what produces its inputs, and keeps the type and shape of every value that survives
// it.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "edits/simplify/matching.h"
#include "edits/simplify/rewriter.h"

namespace onnxsmith::simplify {

struct Step {
  // The step sees the plain nodes that have one of these names or traits. With neither, it sees every node.
  std::vector<std::string_view> operators;
  // Returns whether it changed the model.
  bool (*apply)(Node& node, Rewriter& rewriter) = nullptr;
  // Before opset 7, broadcasting and training modes worked differently.
  int64_t since_opset = 7;
  trait::Set traits = 0;
};

struct Pass {
  std::string_view name;
  std::vector<Step> steps;
  // Runs before each sweep, and returns the number of changes.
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
Pass ReshapesPass();
Pass TransposesPass();
Pass SlicesPass();
Pass WindowsPass();
Pass BroadcastsPass();
Pass ConvPass();
Pass GemmPass();
Pass ArithmeticPass();
Pass SubexpressionsPass();

}  // namespace onnxsmith::simplify
