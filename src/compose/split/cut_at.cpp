#include "compose/split/cut_at.h"

#include <algorithm>
#include <limits>

#include "support/error.h"

namespace onnxsmith {
namespace {

constexpr size_t kUnplaced = std::numeric_limits<size_t>::max();

void RequireCuttable(const Flow& flow, const Value& value) {
  if (flow.SourceOf(value) != nullptr) return;
  std::string reason = "no output depends on it";
  if (!value.graph().is_main()) {
    reason = Text("it lies inside ", Describe(value.graph()), ". Use extract to take a piece from there");
  } else if (flow.constants().IsConstant(value)) {
    reason = "it is a constant, which goes with the nodes that read it";
  } else if (value.is_input()) {
    reason = "it is an input of the model";
  }
  Refuse(Code::kBadArgument, "The model cannot be cut at ", Quoted(value.name()), ": ", reason, ".");
}

class CutPlacer {
 public:
  CutPlacer(const Flow& flow, std::span<Value* const> values)
      : flow_(flow), values_(values), is_cut_(flow.model().value_id_limit()) {
    for (const Value* value : values) is_cut_[value->id()] = true;
    stages_.of_node.assign(flow.model().node_id_limit(), kUnplaced);
  }

  Stages Place(bool together) {
    const std::vector<size_t> depth = CutsAbove();
    size_t last = 0;
    for (const Value* value : values_) {
      const Id source = value->producer()->id();
      stages_.of_node[source] = together ? 0 : depth[source];
      last = std::max(last, stages_.of_node[source] + 1);
    }
    PullAncestors();
    bool follows = false;
    for (const Node* node : flow_.nodes()) {
      if (StageOf(*node) != kUnplaced || depth[node->id()] < last) continue;
      stages_.of_node[node->id()] = last;
      follows = true;
    }
    if (!follows) RefuseEmptyTail(last);
    PullAncestors();
    PlaceSideBranches(last);
    stages_.count = last + 1;
    return std::move(stages_);
  }

 private:
  size_t StageOf(const Node& node) const { return stages_.of_node[node.id()]; }

  // For each node, the most cuts on any path to it.
  std::vector<size_t> CutsAbove() const {
    std::vector<size_t> depth(stages_.of_node.size());
    for (const Node* node : flow_.nodes()) {
      for (const Value* read : flow_.ReadsOf(*node)) {
        if (const Node* source = flow_.SourceOf(*read)) {
          depth[node->id()] = std::max(depth[node->id()], depth[source->id()] + (is_cut_[read->id()] ? 1 : 0));
        }
      }
    }
    return depth;
  }

  // A node goes to the first part that needs it.
  void PullAncestors() {
    for (auto node = flow_.nodes().rbegin(); node != flow_.nodes().rend(); ++node) {
      for (const Value* read : flow_.ReadsOf(**node)) {
        if (const Node* source = flow_.SourceOf(*read)) {
          stages_.of_node[source->id()] = std::min(StageOf(*source), StageOf(**node));
        }
      }
    }
  }

  // What is left leads only to outputs of the model, such as a layer's cache. It stays with what it reads.
  void PlaceSideBranches(size_t last) {
    for (const Node* node : flow_.nodes()) {
      if (StageOf(*node) != kUnplaced) continue;
      std::optional<size_t> stage;
      for (const Value* read : flow_.ReadsOf(*node)) {
        if (const Node* source = flow_.SourceOf(*read)) {
          stage = std::max(stage.value_or(0), StageOf(*source) + (is_cut_[read->id()] ? 1 : 0));
        }
      }
      stages_.of_node[node->id()] = stage.value_or(last);
    }
  }

  [[noreturn]] void RefuseEmptyTail(size_t last) const {
    std::vector<Value*> ends(values_.begin(), values_.end());
    std::erase_if(ends, [&](const Value* value) { return StageOf(*value->producer()) + 1 != last; });
    Refuse(Code::kBadArgument, "Nothing follows ", QuotedList(NamesOfValues(ends)),
           ", so the last part would be empty. Cut at an earlier value.");
  }

  const Flow& flow_;
  std::span<Value* const> values_;
  std::vector<bool> is_cut_;
  Stages stages_;
};

}  // namespace

Stages StagesAt(const Flow& flow, std::span<Value* const> values, bool together) {
  if (values.empty()) Refuse(Code::kBadArgument, "'at' lists no value.");
  for (const Value* value : values) RequireCuttable(flow, *value);
  return CutPlacer(flow, values).Place(together);
}

}  // namespace onnxsmith
