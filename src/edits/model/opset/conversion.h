// A node is converted one version at a time. Most changes between versions only allow more types, add an attribute or a
// choice, or turn attributes into inputs, and the schemas and the operator's row tell enough. Every other has a Step.
#pragma once

#include <onnx/defs/schema.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "edits/common/shapes_in_calls.h"
#include "graph/model.h"
#include "operators/operands.h"
#include "support/error.h"

namespace onnxsmith::opset {

using IntList = std::vector<int64_t>;

// The conversion of the main graph or of one function.
struct Job {
  // What holds of a value in every call of its function.
  struct Facts {
    ElementType element_type = kUndefined;
    std::optional<Dims> dims;
    std::optional<Dims> contents;
    // Its type in each call, as schemas name it; null where it is unknown.
    std::vector<onnx::DataType> types;
  };

  struct Entry {
    Node* node;
    // The opset that it is written in.
    int64_t version;
    // Describes the model's node that this one helps to stand for; empty if it is the model's own.
    std::string origin;
  };

  // Remembers what is known of the node's inputs and outputs, and of the outputs of its subgraphs.
  void Learn(const Node& node, ShapesInCalls& shapes);

  Graph* root;
  int64_t source;
  int64_t target;
  std::vector<Entry> pending;
  std::unordered_map<const Value*, Facts> facts;
  // The function's inputs that some call leaves out.
  std::unordered_set<const Value*> omitted;
  std::vector<std::string> warnings;
};

// One node on its way. During a step, version() is already the one that the step leads to.
//
// As a reader of operands, it refuses what differs between a function's calls (an attribute from the caller, an input
// that only some give), and takes no initializer for a constant if the user may feed another value.
class Conversion final : public Operands {
 public:
  Conversion(Job& job, Job::Entry entry) : Operands(*entry.node), job_(&job), entry_(std::move(entry)) {}

  Node& subject() const { return *entry_.node; }
  int64_t version() const { return entry_.version; }
  int64_t source() const { return job_->source; }
  int64_t target() const { return job_->target; }
  bool is_added() const { return !entry_.origin.empty(); }
  // The `origin` of the nodes that it adds.
  std::string Origin() const;
  void Advance();

  [[noreturn]] void Fail(std::string_view reason) const;
  void Require(bool condition, std::string_view reason) const;
  // `remark` continues a sentence that begins with the node.
  void Warn(std::string_view remark) const;

  bool Has(size_t index) const override;
  const Attribute* FindAttribute(std::string_view name) const override;
  std::optional<Tensor> ConstantAt(size_t index) const override;
  std::optional<Dims> ListAt(size_t index) const override;
  bool HasAttribute(std::string_view name) const { return FindAttribute(name) != nullptr; }
  float Float(std::string_view name, float fallback) const;

  const Job::Facts& FactsOf(const Value* value) const { return job_->facts[value]; }
  void Assume(const Value& added, Job::Facts facts) const { job_->facts[&added] = std::move(facts); }
  const std::optional<Dims>& InputDims(size_t index) const { return FactsOf(node().input(index)).dims; }
  ElementType InputType(size_t index) const { return FactsOf(node().input(index)).element_type; }
  std::optional<int64_t> InputSize(size_t index, int64_t axis) const;
  // These refuse if it is not known.
  ElementType KnownType(size_t index) const;
  int64_t InputRank(size_t index) const;
  IntList InputInts(size_t index) const;
  std::vector<double> InputNumbers(size_t index) const;

  void Set(Attribute attribute) const { subject().SetAttribute(std::move(attribute)); }
  void Drop(std::string_view attribute) const;
  Value& Constant(std::string_view role, Tensor tensor) const;
  Value& ListConstant(std::string_view role, const IntList& list) const;
  // These remove what only that slot read.
  void SetInput(size_t index, Value* value) const;
  void SetConstant(size_t index, std::string_view role, Tensor tensor) const;
  void ClearInput(size_t index) const;
  // The new node is written in version(), or in `since` if that is later, and is converted in its turn.
  Value& AddBefore(NewNode description, int64_t since = 0) const;
  // The new node gets the result so far as its first input, and takes over the output.
  void AddAfter(NewNode description, int64_t since = 0) const;

 private:
  Node& Add(NewNode description, Node* before, int64_t since) const;
  [[noreturn]] void FailForVariable(size_t index) const;

  Job* job_;
  Job::Entry entry_;
  // The node that AddAfter added last in this step.
  mutable Node* last_ = nullptr;
};

struct Step {
  std::vector<std::string_view> op_types;
  // The first version with the new form.
  int64_t version;
  void (*up)(const Conversion& conversion) = nullptr;
  void (*down)(const Conversion& conversion) = nullptr;
  // Whether the node does something that the version before cannot, so that it must be spelled out in other operators.
  bool (*outgrows)(const Conversion& conversion) = nullptr;
};

const Step* FindStep(std::string_view op_type, int64_t version);

std::vector<Step> LegacySteps();
std::vector<Step> OperandSteps();
std::vector<Step> MeaningSteps();
std::vector<Step> LayerSteps();
std::vector<Step> PoolingSteps();
std::vector<Step> ResizeSteps();
std::vector<Step> TypeSteps();

// For the version that the operator's row names.
void MoveOperandsToInputs(const Conversion& conversion);
void MoveOperandsToAttributes(const Conversion& conversion);

// The input lists one or more runs of entries for `axes`. Makes it list as many runs for all `rank` axes, with the
// other entries from `defaults`, which has that form already.
void SpreadOverAxes(const Conversion& conversion, size_t index, std::span<const size_t> axes, size_t rank, size_t runs,
                    Value& defaults);

// Before opset 11, most operators count axes only from the front.
void NormalizeNegativeAxes(const Conversion& conversion);

// Whether the node has an input, an output or a telling attribute that the schema of version() lacks.
bool OutgrowsSchema(const Conversion& conversion);

// Drops attributes that the target lacks if they have their default in `source`, and refuses any other misfit.
void FitToSchema(const Conversion& conversion, const onnx::OpSchema& source);

// Warns if ONNX Runtime can run the node in the source opset, and cannot in the target.
void WarnOfMissingKernel(const Conversion& conversion);

// Spells the node out, in the scope's present opset, if the target cannot express it. Gives the new nodes of every
// scope, or nothing if the node stays.
std::optional<std::vector<Node*>> SpellOutIfNeeded(Job& job, const Job::Entry& entry, Shapes& shapes);

}  // namespace onnxsmith::opset
