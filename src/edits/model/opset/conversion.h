// A node is converted one version at a time. Most changes between versions only allow more types or add an attribute,
// and the schemas tell enough; every other change has a Step.
#pragma once

#include <onnx/defs/schema.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "analysis/shapes.h"
#include "graph/model.h"
#include "support/error.h"

namespace onnxsmith::opset {

using Ints = std::vector<int64_t>;

// The conversion of the main graph or of one function.
struct Job {
  struct Facts {
    onnx::TypeProto type;
    std::optional<Dims> dims;
    std::optional<Dims> contents;
  };

  // Remembers what is known of the node's inputs and outputs.
  void Learn(const Node& node, Shapes& shapes);

  Graph* root;
  int64_t target;
  // Each with the version that it is written in.
  std::vector<std::pair<Node*, int64_t>> pending;
  std::unordered_map<const Value*, Facts> facts;
};

// One node on its way. During a step, version() is already the one that the step leads to.
class Conversion {
 public:
  Conversion(Job& job, Node& node, int64_t version) : job_(&job), node_(&node), version_(version) {}

  Node& node() const { return *node_; }
  int64_t version() const { return version_; }
  int64_t target() const { return job_->target; }
  void Advance() { version_ += version_ < target() ? 1 : -1; }

  [[noreturn]] void Fail(std::string_view reason) const;
  void Require(bool condition, std::string_view reason) const;

  // These refuse an attribute that a function takes from its caller.
  bool Has(std::string_view attribute) const;
  int64_t Int(std::string_view attribute, int64_t fallback) const;
  std::string String(std::string_view attribute, std::string_view fallback) const;
  void Drop(std::string_view attribute) const;

  const Job::Facts& FactsOf(const Value* value) const;
  ElementType InputType(size_t index) const;
  std::optional<int64_t> InputSize(size_t index, int64_t axis) const;
  // These refuse if it is not known.
  int64_t InputRank(size_t index) const;
  Ints InputInts(size_t index) const;
  std::vector<double> InputNumbers(size_t index) const;

  Value& Constant(std::string_view role, Tensor tensor) const;
  void SetConstant(size_t index, std::string_view role, Tensor tensor) const;
  // Empties the slot, and removes what only it read.
  void ClearInput(size_t index) const;
  // The new node is written in version(), and is converted in its turn.
  Value& AddBefore(NewNode description) const;
  // The new node gets the node's result as its first input, and takes over the output.
  void AddAfter(NewNode description) const;

 private:
  Job* job_;
  Node* node_;
  int64_t version_;
};

struct Step {
  std::vector<std::string_view> op_types;
  // The first version with the new form.
  int64_t version;
  void (*up)(const Conversion& conversion) = nullptr;
  void (*down)(const Conversion& conversion) = nullptr;
};

std::vector<Step> LegacySteps();
std::vector<Step> OperandSteps();
std::vector<Step> MeaningSteps();

// Before opset 11, most operators count axes only from the front.
void NormalizeNegativeAxes(const Conversion& conversion);

// Drops attributes that the target lacks if they have their default in `source`, and refuses any other misfit.
void FitToSchema(const Conversion& conversion, const onnx::OpSchema& source);

// Spells out, in the scope's present opset, the operators that `target` lacks and that are defined by others.
void ExpandMissingOperators(Graph& root, int64_t target, Shapes& shapes);

}  // namespace onnxsmith::opset
