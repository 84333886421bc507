// The walk over the graph, and the search among readings.
#include "edits/shapes/trace/trace.h"

#include <algorithm>
#include <set>

#include "edits/shapes/trace/visit.h"
#include "graph/sorting.h"
#include "support/progress.h"

namespace onnxsmith {
namespace {

// A wrong reading shows within a few nodes, so the search looks only at the nearest choices, and changes few at once.
constexpr size_t kNearestChoices = 8;
constexpr size_t kFarthestSearch = 2000;
constexpr int kMostChangesAtOnce = 3;
constexpr int kMostTrials = 250;
constexpr uint64_t kStepsPerNode = 60;
constexpr uint64_t kStepsForAnyModel = 300'000;

auto FindFactors(const std::multimap<size_t, Dims>& lists, size_t key, const Dims& factors) {
  for (auto [entry, end] = lists.equal_range(key); entry != end; ++entry) {
    if (entry->second == factors) return entry;
  }
  return lists.end();
}

bool IsLoneSymbol(const Dims& factors) { return factors.size() == 1 && factors.front().symbol(); }

}  // namespace

std::optional<size_t> Traced::FirstVaryingAxis() const {
  for (size_t axis = 0; axis < factors.size(); ++axis) {
    if (!factors[axis].empty()) return axis;
  }
  return std::nullopt;
}

Trace::Trace(const Model& model, Variables sizes, AxisRole role)
    : model_(&model), sizes_(std::move(sizes)), role_(role), original_(model) {
  Schedule(model.graph());
  work_left_ = kStepsForAnyModel + kStepsPerNode * steps_.size();
  for (size_t i = 0; i < sizes_.changes().size(); ++i) {
    for (const InputAxis& place : sizes_.changes()[i].axes) {
      const Value* input = model.graph().Resolve(place.input);
      Traced traced = input != nullptr && input->is_input() ? Of(input) : Traced();
      if (!traced.fact.dims || place.axis >= traced.fact.dims->size()) {
        Refuse(Code::kBadModel, "The input ", Quoted(place.input),
               " is unnamed or defined twice, or its shape cannot be read.");
      }
      (*traced.fact.dims)[place.axis] = sizes_.Variable(i);
      traced.factors[place.axis] = {sizes_.Variable(i)};
      affected_[input] = std::move(traced);
    }
  }
}

void Trace::Schedule(const Graph& graph) {
  for (Node* node : TopologicalOrder(graph)) {
    positions_[node] = steps_.size();
    const bool followed = node->Is("If") || node->Is("Loop") || node->Is("Scan");
    steps_.push_back({node, followed ? Phase::kEnter : Phase::kNode});
    if (!followed) continue;
    for (const Graph* branch : node->Subgraphs()) {
      const size_t start = steps_.size();
      steps_.push_back({node, Phase::kBranch, branch});
      Schedule(*branch);
      steps_[start].end = steps_.size();
    }
    steps_.push_back({node, Phase::kLeave});
  }
}

Traced Trace::Of(const Value* value) {
  if (value == nullptr) return {};
  if (const auto found = affected_.find(value); found != affected_.end()) return found->second;
  Traced traced{.fact = Original(*value)};
  traced.factors.resize(traced.fact.dims ? traced.fact.dims->size() : 0);
  return traced;
}

void Trace::Set(const Value& value, Traced traced) {
  if (!traced.FirstVaryingAxis() && !sizes_.AnyVaries(traced.fact.contents)) {
    affected_.erase(&value);
    return;
  }
  for (const Dims& factors : traced.factors) {
    if (factors.empty()) continue;
    const size_t hash = Product(factors).Hash();
    if (FindFactors(seen_by_size_, hash, factors) != seen_by_size_.end()) continue;
    seen_.emplace(position_, factors);
    seen_by_size_.emplace(hash, factors);
  }
  traced.fact.constant.reset();
  affected_[&value] = std::move(traced);
}

void Trace::Record(Patch patch) {
  if (!patch.empty()) patches_[position_] = std::move(patch);
}

size_t Trace::Choose(size_t count, bool guess) {
  if (count < 2) return 0;
  const ChoiceKey key = {position_, choices_made_++};
  points_[key] = {count, guess};
  const auto chosen = choices_.find(key);
  return chosen != choices_.end() && chosen->second < count ? chosen->second : 0;
}

std::vector<Demand> Trace::DemandsOn(const Node& node) const {
  std::vector<Demand> found;
  if (demands_.empty()) return found;
  for (auto [entry, end] = demands_.equal_range(positions_.at(&node)); entry != end; ++entry)
    found.push_back(entry->second);
  return found;
}

void Trace::Raise(const std::vector<Demand>& demands) {
  std::optional<size_t> earliest;
  for (Demand demand : demands) {
    const std::vector<Demand> known = DemandsOn(*demand.node);
    const auto same = [&demand](const Demand& other) { return other.slot == demand.slot && other.axis == demand.axis; };
    if (std::any_of(known.begin(), known.end(), same)) continue;
    const size_t position = positions_.at(demand.node);
    earliest = std::min(earliest.value_or(position), position);
    demand.raised_at = position_;
    demands_.emplace(position, std::move(demand));
  }
  if (earliest) throw Restart{*earliest};
}

std::vector<Dims> Trace::SeenFactors() const {
  std::vector<Dims> all;
  for (size_t i = 0; i < sizes_.changes().size(); ++i) all.push_back({sizes_.Variable(i)});
  for (const auto& entry : seen_) {
    if (!IsLoneSymbol(entry.second)) all.push_back(entry.second);
  }
  return all;
}

std::vector<Dims> Trace::SeenFactorsOf(const Dim& size) const {
  std::vector<Dims> found;
  if (size.symbol() && sizes_.Varies(size)) found.push_back({size});
  for (auto [entry, end] = seen_by_size_.equal_range(size.Hash()); entry != end; ++entry) {
    if (!IsLoneSymbol(entry->second) && Product(entry->second) == size) found.push_back(entry->second);
  }
  return found;
}

void Trace::TakeStep() {
  const Step& step = steps_[position_];
  choices_made_ = 0;
  if (step.phase == Phase::kNode) TraceNode(*this, *step.node);
  if (step.phase == Phase::kEnter) EnterSubgraphs(*this, *step.node);
  if (step.phase == Phase::kLeave) LeaveSubgraphs(*this, *step.node);
  position_ = step.phase == Phase::kBranch && !MayRun(*this, *step.branch) ? step.end : position_ + 1;
}

// Whoever reads an output of a batch expects the items on an axis of their own, or one after another on the first.
void Trace::CheckOutputs() {
  for (const Port& port : model_->graph().outputs()) {
    if (!is_batch() || !IsAffected(port.value) || port.value->producer() == nullptr) continue;
    const Traced output = Of(port.value);
    const auto axis = output.FirstVaryingAxis();
    if (!axis) continue;
    const Dims& factors = output.factors[*axis];
    const Dims& dims = output.fact.dims.value();
    const bool passes_over_own_axis = output.lifted && dims.size() > 1 && dims[1] == 1;
    const bool in_order = factors.front() == batch() && (factors.size() == 1 || *axis == 0);
    if (in_order && !passes_over_own_axis && output.step.empty()) continue;
    const Node& node = *port.value->producer();
    throw Obstacle(
        Code::kChangesResult, node,
        Text(Describe(node), " would not give the items one after another in output ", Quoted(port.value->name())));
  }
}

void Trace::Rewind(size_t position) {
  position_ = std::min(position_, position);
  points_.erase(points_.lower_bound({position_, 0}), points_.end());
  patches_.erase(patches_.lower_bound(position_), patches_.end());
  warnings_.erase(warnings_.lower_bound(position_), warnings_.end());
  for (auto entry = seen_.lower_bound(position_); entry != seen_.end(); entry = seen_.erase(entry)) {
    const auto twin = FindFactors(seen_by_size_, Product(entry->second).Hash(), entry->second);
    if (twin != seen_by_size_.end()) seen_by_size_.erase(twin);
  }
}

// Goes back to a choice, and withdraws the demands that may have followed from it.
void Trace::Reconsider(size_t position) {
  size_t start = position;
  std::erase_if(demands_, [&](const auto& entry) {
    if (entry.second.raised_at >= position) start = std::min(start, entry.first);
    return entry.second.raised_at >= position;
  });
  Rewind(start);
}

// Takes the steps up to and including `last`. The step after the last node is the check of the outputs.
std::optional<Trace::Failure> Trace::Advance(size_t last) {
  while (position_ <= last) {
    if (work_left_-- == 0) Refuse(Code::kLimit, "The change leaves too many readings of this graph to try them all.");
    if (position_ % 4096 == 4095) {
      ReportProgress("Tracing the change", static_cast<double>(position_), static_cast<double>(steps_.size()));
    }
    try {
      if (position_ < steps_.size()) {
        TakeStep();
      } else {
        CheckOutputs();
        ++position_;
      }
    } catch (const Restart& restart) {
      Rewind(restart.position);
    } catch (const Obstacle& obstacle) {
      return Failure{position_, obstacle};
    }
  }
  return std::nullopt;
}

std::vector<Trace::ChoiceKey> Trace::ChoicesLeadingTo(const Node& node, std::optional<ChoiceKey> locked) const {
  std::vector<ChoiceKey> keys;
  std::vector<size_t> queue = {position_ < steps_.size() ? position_ : positions_.at(&node)};
  std::set<size_t> queued = {queue.front()};
  for (size_t next = 0; next < std::min(queue.size(), kFarthestSearch) && keys.size() < kNearestChoices; ++next) {
    const size_t position = queue[next];
    for (auto point = points_.lower_bound({position, 0}); point != points_.end() && point->first.first == position;
         ++point) {
      if (point->first != locked) keys.push_back(point->first);
    }
    std::vector<Value*> sources = steps_[position].node->Reads();
    if (steps_[position].phase == Phase::kLeave) {
      for (const Graph* body : steps_[position].node->Subgraphs()) {
        for (const Port& port : body->outputs()) sources.push_back(port.value);
      }
    }
    for (const Value* source : sources) {
      if (!IsAffected(source)) continue;
      const Node* producer = source->producer() != nullptr ? source->producer() : source->graph().owner();
      const auto found = positions_.find(producer);
      if (found == positions_.end() || found->second >= position || !queued.insert(found->second).second) continue;
      queue.push_back(found->second);
    }
  }
  return keys;
}

// Tries each way to change `changes` of the choices from `first` on, until one gets past step `goal`.
bool Trace::TryOtherChoices(const std::vector<std::pair<ChoiceKey, size_t>>& points, size_t first, int changes,
                            size_t goal, int& trials) {
  if (changes == 0) return trials-- > 0 && !Advance(goal);
  for (size_t i = first; i < points.size() && trials > 0; ++i) {
    const auto& [key, count] = points[i];
    const size_t taken = choices_[key];
    for (size_t option = 0; option < count; ++option) {
      if (option == taken) continue;
      choices_[key] = option;
      Reconsider(key.first);
      if (TryOtherChoices(points, i + 1, changes - 1, goal, trials)) return true;
    }
    choices_[key] = taken;
    Reconsider(key.first);
  }
  return false;
}

std::optional<Trace::Failure> Trace::Solve(std::optional<ChoiceKey> locked) {
  while (auto failure = Advance(steps_.size())) {
    std::vector<std::pair<ChoiceKey, size_t>> points;
    for (const ChoiceKey& key : ChoicesLeadingTo(failure->obstacle.node(), locked))
      points.emplace_back(key, points_.at(key).count);
    int trials = kMostTrials;
    int changes = 1;
    while (changes <= kMostChangesAtOnce && !TryOtherChoices(points, 0, changes, failure->position, trials)) ++changes;
    if (changes > kMostChangesAtOnce) return failure;
  }
  return std::nullopt;
}

void Trace::ConfirmGuesses() {
  const auto points = points_;
  const auto solution = choices_;
  const auto demands = demands_;
  bool disturbed = false;
  const auto restore = [&] {
    size_t start = position_;
    for (const auto& [key, option] : choices_) {
      if (option != (solution.contains(key) ? solution.at(key) : 0)) start = std::min(start, key.first);
    }
    Reconsider(start);
    choices_ = solution;
  };
  for (const auto& [key, point] : points) {
    for (size_t option = 0; point.guess && option < point.count; ++option) {
      if (option == (solution.contains(key) ? solution.at(key) : 0)) continue;
      disturbed = true;
      choices_[key] = option;
      Reconsider(key.first);
      const Node& node = *steps_[key.first].node;
      if (!Solve(key)) {
        throw Obstacle(
            Code::kChangesResult, node,
            Text(Describe(node), " was written for the old size, and could follow the new one in more than one way"));
      }
      restore();
    }
  }
  if (!disturbed) return;
  demands_ = demands;
  Rewind(0);
  if (auto failure = Advance(steps_.size())) throw failure->obstacle;
}

void Trace::Run() {
  if (auto failure = Solve(std::nullopt)) throw failure->obstacle;
  ConfirmGuesses();
}

std::vector<Patch> Trace::Patches() const {
  std::vector<Patch> patches;
  for (const auto& entry : patches_) patches.push_back(entry.second);
  return patches;
}

std::vector<std::string> Trace::Warnings() const {
  std::vector<std::string> warnings;
  for (const auto& entry : warnings_) warnings.push_back(entry.second);
  return warnings;
}

}  // namespace onnxsmith
