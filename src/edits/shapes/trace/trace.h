// Follows changing input sizes through a graph, to find what baked the old ones in. It changes nothing itself.
//
// Each node is inferred again with variables for those sizes. Beside each varying axis the trace keeps its factors,
// outermost first: [N, 4] for a batch merged with four heads. A Reshape moves factors to other axes, and every other
// operator passes them on as its AxisFlow says. This class is one walk, which can be wound back; search.h steers it.
#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "analysis/shapes/frame.h"
#include "edits/shapes/patch/folder.h"
#include "edits/shapes/patch/patch.h"
#include "edits/shapes/trace/choice.h"
#include "edits/shapes/trace/role.h"
#include "support/error.h"

namespace onnxsmith::tracing {

struct Traced {
  Fact fact;
  std::vector<Dims> factors;  // For each axis; empty where it does not vary.
  // A batch of indices that count items: item i holds the first one's plus i times this. See Widening::step.
  Dims step;
  // The batch axis was squeezed away in the original, and is kept in front of the axes that the original has.
  bool lifted = false;

  std::optional<size_t> FirstVaryingAxis() const;
};

// How the elements of a value, and not its shape, depend on sizes. It tells what a number that meets them stands for.
struct Ties {
  enum class Kind : uint8_t {
    kNone,
    kSum,       // Of as many terms as the factors multiply to.
    kGathered,  // From that many terms in some other way, as a mean or a product is.
    kIndex,     // Into an axis with these factors.
    kCells,     // Positions along the factors.
    kFraction,  // The same, divided by the size.
  };
  Kind kind = Kind::kNone;
  Dims factors;

  bool positional() const { return kind >= Kind::kIndex; }
};

// Why the change cannot be made.
class Obstacle : public Error {
 public:
  enum class Cause : uint8_t { kOther, kMixing, kGaveUp };

  Obstacle(Code code, const Node& node, const std::string& message, Cause cause = Cause::kOther)
      : Error(code, message), node_(&node), cause_(cause) {}
  const Node& node() const { return *node_; }
  Cause cause() const { return cause_; }

 private:
  const Node* node_;
  Cause cause_;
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
  using ChoiceKey = std::pair<size_t, std::string>;  // A position in the walk, and the topic.
  struct ChoicePoint {
    const Node* node;
    Choice choice;
    size_t taken;
    bool answered;  // By its id.
  };
  struct Failure {
    size_t position;
    Obstacle obstacle;
  };

  // `daring` allows the readings that are marked so.
  Trace(const Model& model, const Variables& sizes, const Role& role, const Answers& answers, bool daring);

  const Model& model() const { return *model_; }
  const Variables& sizes() const { return *sizes_; }
  const Role& role() const { return *role_; }
  const Answers& answers() const { return *answers_; }
  bool daring() const { return daring_; }

  // What the value was before the change.
  const Fact& Original(const Value& value) { return original_.Of(value); }
  std::optional<Tensor> OriginalConstant(const Value* value);
  // Whether its shape or its traced elements vary.
  bool IsAffected(const Value* value) const { return affected_.contains(value); }
  // Whether it is computed from the elements of an input whose entries may mix. So is a mean, though its shape stays.
  bool IsDownstream(const Value* value) const { return downstream_.contains(value); }
  Traced Of(const Value* value);
  // Forgets the value if nothing of it varies.
  void Set(const Value& value, Traced traced);
  Ties TiesOf(const Value* value) const;
  void SetTies(const Value* value, Ties ties);

  // For the node in hand.
  void Record(Patch patch);
  // What an earlier stop at this node made of one of its lists.
  std::optional<Dims> PatchedList(const Node& node, size_t index) const;
  void Warn(std::string warning) { warnings_.emplace(position_, std::move(warning)); }
  // The reading to take.
  size_t Choose(const Node& node, Choice choice);
  // The same among `count` readings that are all right if they fit.
  size_t ChooseAny(const Node& node, std::string topic, size_t count);
  std::vector<Demand> DemandsOn(const Node& node) const;
  // Goes back to the first node concerned, by throwing. Returns if all were raised before.
  void Raise(const std::vector<Demand>& demands);
  // The sizes of the varying axes so far, each once, oldest first.
  Dims SeenSizes() const;
  // The lists of factors so far whose product is `size`.
  std::vector<Dims> SeenFactorsOf(const Dim& size) const;
  // An axis that a Concat made, as the factors of its parts.
  void NoteParts(const Dim& size, std::vector<Dims> parts);
  // Empty if no Concat made an axis of that size, or several did in different ways.
  std::vector<Dims> PartsOf(const Dim& size) const;

  // For the search. The position after the last node is the check of the outputs.
  size_t end() const { return stops_.size(); }
  const std::map<ChoiceKey, ChoicePoint>& points() const { return points_; }
  std::map<ChoiceKey, size_t>& preferences() { return preferences_; }
  // Walks up to and including `last`.
  std::optional<Failure> Advance(size_t last);
  // Goes back to a choice, and withdraws the demands that may have followed from it.
  void Reconsider(size_t position);
  // The positions whose results reach that of the failure, nearest first.
  std::vector<size_t> PositionsLeadingTo(const Failure& failure) const;
  // From now on a walk ends once it is past the `position` of CompareFrom, and no value that differs from the present
  // ones is still to be read.
  void KeepAsBaseline();
  void CompareFrom(size_t position) { horizon_ = position; }
  std::vector<Patch> Patches() const;
  std::vector<std::string> Warnings() const;

 private:
  enum class Phase : uint8_t { kNode, kEnter, kBranch, kLeave };
  struct Stop {
    Node* node;
    Phase phase;
    const Graph* branch = nullptr;
    size_t end = 0;  // Of the branch's stops.
  };
  struct Restart {
    size_t position;
  };

  void Schedule(const Graph& graph);
  void Proceed();
  void Rewind(size_t position);
  void ExtendHorizon(const Value& value, const Traced* traced);

  const Model* model_;
  const Variables* sizes_;
  const Role* role_;
  const Answers* answers_;
  bool daring_;
  Frame original_;
  Folder folder_;
  std::vector<Stop> stops_;
  std::unordered_map<const Node*, size_t> positions_;
  std::unordered_map<const Value*, size_t> last_reads_;
  std::unordered_set<const Value*> downstream_;
  std::unordered_map<const Value*, Traced> affected_;
  std::unordered_map<const Value*, Ties> ties_;
  std::optional<std::unordered_map<const Value*, Traced>> baseline_;

  size_t position_ = 0;
  size_t horizon_ = SIZE_MAX;
  uint64_t work_left_ = 0;
  std::map<ChoiceKey, size_t> preferences_;
  std::multimap<size_t, Demand> demands_;
  // By position, so that going back forgets them.
  std::map<ChoiceKey, ChoicePoint> points_;
  std::map<size_t, Patch> patches_;
  std::multimap<size_t, std::string> warnings_;
  std::multimap<size_t, std::pair<Dim, std::vector<Dims>>> parts_;
  std::multimap<size_t, Dims> seen_;
  // The same lists, by the hash of their product.
  std::multimap<size_t, Dims> seen_by_size_;
};

}  // namespace onnxsmith::tracing
