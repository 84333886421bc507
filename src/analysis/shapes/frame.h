#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "analysis/shapes/inference.h"
#include "graph/model.h"

namespace onnxsmith {

inline bool OnnxMayAddWindow(const Node& node) {
  return node.attribute("ceil_mode") != nullptr && IsDefaultDomain(node.domain()) && node.graph().Opset() < 22 &&
         (node.Int("ceil_mode", 0) != 0 || node.HasAttributeReference());
}

// Facts about values, each inferred when first asked for. The outermost frame holds what is true on every run. An inner
// one lives for one call of a function or one pass over a loop's body.
class Frame {
 public:
  explicit Frame(const Model& model, bool trusts_declared_sizes = true);
  Frame(const Frame&) = delete;
  Frame& operator=(const Frame&) = delete;
  ~Frame() = default;

  // From now on, pools get the sizes that ONNX's own inference gives them. See DisputedSizes.
  void PoolAsOnnxDoes() { pools_as_onnx_ = true; }
  // The reference stays valid as long as the frame does.
  const Fact& Of(const Value& value);
  std::string ConflictOf(const Node& node);
  // The sizes that the node needs equal, and that are not plainly so.
  std::vector<Requirement> RequirementsOf(const Node& node);
  // The frame of one call of a local function.
  std::unique_ptr<Frame> EnterCall(const Node& call);

 private:
  Frame(Frame& parent, const Graph& scope, const AttributeBindings* bindings);

  bool Holds(const Value& value) const { return scope_ == nullptr || scope_->Encloses(value.graph()); }
  const Fact& Known(const Value& value);
  std::vector<const Value*> Prerequisites(const Value& value);
  void Compute(const Value& value);
  Fact FactOfSource(const Value& value);
  Fact FactOfArguments(const Value& input);
  Inference Prepare(const Node& node);
  void Evaluate(const Node& node);
  void Store(const Value& value, Fact fact);
  const std::vector<const Node*>& CallersOf(const Graph& function);
  bool MayNest();

  // In control_flow.cpp.
  std::unique_ptr<Frame> BindCall(const Inference& node, const Graph& function);
  void InferCall(Inference& node, const Graph& function);
  void InferIf(Inference& node);
  void InferLoop(Inference& node);
  void InferScan(Inference& node);
  void InferSequenceMap(Inference& node);
  std::vector<Fact> InferBody(const Graph& body, std::vector<Fact>& inputs, size_t first_input, size_t first_output,
                              size_t carried);

  const Model* model_;
  Frame* root_;
  Frame* parent_ = nullptr;
  const Graph* scope_ = nullptr;
  const AttributeBindings* bindings_ = nullptr;
  AttributeBindings own_bindings_;
  std::deque<Attribute> default_attributes_;
  int depth_ = 0;
  std::unordered_map<const Value*, Fact> facts_;
  std::unordered_set<const Value*> opened_;
  std::unordered_map<const Node*, std::string> conflicts_;

  // Only in the outermost frame.
  std::unordered_set<const Value*> marked_;
  std::map<const Graph*, std::vector<const Node*>> callers_;
  bool trusts_declared_sizes_ = true;
  bool pools_as_onnx_ = false;
  bool callers_listed_ = false;
  uint64_t nested_work_ = 0;
};

}  // namespace onnxsmith
