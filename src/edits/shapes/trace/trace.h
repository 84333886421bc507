// Follows changing input sizes through a graph, to find what baked the old ones in. It changes nothing itself.
//
// Each node is inferred again with variables for those sizes. Beside each varying axis the trace keeps its factors,
// outermost first: [N, 4] for a batch merged with four heads. A Reshape moves factors to other axes, and every other
// operator passes them on as its AxisFlow says. Where the old sizes leave several readings, the trace takes the
// likeliest, and comes back to it if a later node does not fit.
#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "analysis/shapes/frame.h"
#include "edits/shapes/trace/patch.h"
#include "support/error.h"

namespace onnxsmith {

enum class AxisRole {
  // One variable, whose entries must never meet. Each item then gives what it gave alone, whichever reading is taken.
  kBatch,
  // The same, but items may share a quantization range.
  kLooseBatch,
  // Heights, lengths and the like. A reading is taken only if no other one fits.
  kExtent,
};

struct Traced {
  Fact fact;
  std::vector<Dims> factors;  // For each axis; empty where it does not vary.
  // A batch of indices that count items: item i holds the first one's plus i times this. See Widening::step.
  Dims step;
  // The batch axis was squeezed away in the original, and is kept in front of the axes that the original has.
  bool lifted = false;

  std::optional<size_t> FirstVaryingAxis() const;
};

// Why the change cannot be made.
class Obstacle : public Error {
 public:
  Obstacle(Code code, const Node& node, const std::string& message) : Error(code, message), node_(&node) {}
  const Node& node() const { return *node_; }

 private:
  const Node* node_;
};

// A later node needs this axis of an input or of the output to vary.
struct Demand {
  static constexpr size_t kOutput = SIZE_MAX;

  const Node* node;
  size_t slot;
  size_t axis;
  Dims factors;
  size_t raised_at = 0;
};

class Trace {
 public:
  Trace(const Model& model, Variables sizes, AxisRole role);

  // Throws an Obstacle.
  void Run();
  std::vector<Patch> Patches() const;
  std::vector<std::string> Warnings() const;

  const Model& model() const { return *model_; }
  const Variables& sizes() const { return sizes_; }
  AxisRole role() const { return role_; }
  bool is_batch() const { return role_ != AxisRole::kExtent; }
  // For a batch: its variable and its old size.
  Dim batch() const { return sizes_.Variable(0); }
  int64_t old_batch() const { return sizes_.changes().front().from; }

  // What the value was before the change.
  const Fact& Original(const Value& value) { return original_.Of(value); }
  bool IsAffected(const Value* value) const { return affected_.contains(value); }
  Traced Of(const Value* value);
  // Forgets the value if nothing of it varies.
  void Set(const Value& value, Traced traced);

  // The rest is for the node in hand.
  void Record(Patch patch);
  void Warn(std::string warning) { warnings_.emplace(position_, std::move(warning)); }
  // Which of `count` readings to take; 0 at first. A guess must prove to be the only one that fits.
  size_t Choose(size_t count, bool guess);
  std::vector<Demand> DemandsOn(const Node& node) const;
  // Goes back to the first node concerned, by throwing. Returns if all were raised before.
  void Raise(const std::vector<Demand>& demands);
  // The factors of the varying axes so far, oldest first.
  std::vector<Dims> SeenFactors() const;
  // Those of them whose product is `size`.
  std::vector<Dims> SeenFactorsOf(const Dim& size) const;

 private:
  enum class Phase { kNode, kEnter, kBranch, kLeave };
  struct Step {
    Node* node;
    Phase phase;
    const Graph* branch = nullptr;
    size_t end = 0;  // Of the branch's steps.
  };
  using ChoiceKey = std::pair<size_t, size_t>;  // The step, and a count within it.
  struct ChoicePoint {
    size_t count;
    bool guess;
  };
  struct Failure {
    size_t position;
    Obstacle obstacle;
  };
  struct Restart {
    size_t position;
  };

  void Schedule(const Graph& graph);
  void TakeStep();
  void CheckOutputs();
  void Rewind(size_t position);
  void Reconsider(size_t position);
  std::optional<Failure> Advance(size_t last);
  std::optional<Failure> Solve(std::optional<ChoiceKey> locked);
  std::vector<ChoiceKey> ChoicesLeadingTo(const Node& node, std::optional<ChoiceKey> locked) const;
  bool TryOtherChoices(const std::vector<std::pair<ChoiceKey, size_t>>& points, size_t first, int changes, size_t goal,
                       int& trials);
  void ConfirmGuesses();

  const Model* model_;
  Variables sizes_;
  AxisRole role_;
  Frame original_;
  std::vector<Step> steps_;
  std::unordered_map<const Node*, size_t> positions_;
  std::unordered_map<const Value*, Traced> affected_;

  size_t position_ = 0;
  size_t choices_made_ = 0;
  uint64_t work_left_ = 0;
  std::map<ChoiceKey, size_t> choices_;
  std::multimap<size_t, Demand> demands_;
  // By step, so that going back forgets them.
  std::map<ChoiceKey, ChoicePoint> points_;
  std::map<size_t, Patch> patches_;
  std::multimap<size_t, std::string> warnings_;
  std::multimap<size_t, Dims> seen_;
  // The same lists, by the hash of their product.
  std::multimap<size_t, Dims> seen_by_size_;
};

}  // namespace onnxsmith
