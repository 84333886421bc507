#include "edits/shapes/trace/trace.h"

#include <algorithm>
#include <set>

#include "edits/shapes/trace/visit.h"
#include "graph/sorting.h"
#include "support/progress.h"

namespace onnxsmith::tracing {
namespace {

constexpr size_t kFarthestSearch = 2000;
constexpr uint64_t kVisitsPerNode = 60;
constexpr uint64_t kVisitsForAnyModel = 300'000;

auto FindFactors(const std::multimap<size_t, Dims>& lists, size_t key, const Dims& factors) {
  for (auto [entry, end] = lists.equal_range(key); entry != end; ++entry) {
    if (entry->second == factors) return entry;
  }
  return lists.end();
}

bool IsLoneSymbol(const Dims& factors) { return factors.size() == 1 && factors.front().symbol(); }

size_t AnsweredOption(const Node& node, const Choice& choice, const std::string& answer) {
  std::vector<std::string> legal;
  for (size_t option = 0; option < choice.readings.size(); ++option) {
    legal.push_back(choice.AnswerFor(option));
    if (legal.back() == answer) return option;
  }
  throw Obstacle(Code::kBadArgument, node,
                 Text(Describe(node), " takes the answers ", Join(legal), ", and not ", Quoted(answer)));
}

}  // namespace

std::optional<size_t> Traced::FirstVaryingAxis() const {
  for (size_t axis = 0; axis < factors.size(); ++axis) {
    if (!factors[axis].empty()) return axis;
  }
  return std::nullopt;
}

Trace::Trace(const Model& model, const Variables& sizes, const Role& role, const Answers& answers, bool daring)
    : model_(&model), sizes_(&sizes), role_(&role), answers_(&answers), daring_(daring), original_(model) {
  for (size_t i = 0; i < sizes.changes().size(); ++i) {
    for (const InputAxis& place : sizes.changes()[i].axes) {
      const Value* input = model.graph().Resolve(place.input);
      Traced traced = input != nullptr && input->is_input() ? Of(input) : Traced();
      if (!traced.fact.dims || place.axis >= traced.fact.dims->size()) {
        Refuse(Code::kBadModel, "The input ", Quoted(place.input),
               " is unnamed or defined twice, or its shape cannot be read.");
      }
      (*traced.fact.dims)[place.axis] = sizes.Variable(i);
      traced.factors[place.axis] = {sizes.Variable(i)};
      affected_[input] = std::move(traced);
      if (role.entries_may_mix()) downstream_.insert(input);
    }
  }
  Schedule(model.graph());
  work_left_ = kVisitsForAnyModel + kVisitsPerNode * stops_.size();
}

void Trace::Schedule(const Graph& graph) {
  for (Node* node : TopologicalOrder(graph)) {
    positions_[node] = stops_.size();
    const std::vector<Value*> reads = node->Reads();
    const bool downstream =
        !HasTrait(*node, trait::kReadsShape) &&
        std::any_of(reads.begin(), reads.end(), [this](const Value* read) { return IsDownstream(read); });
    if (downstream) {
      for (const Value* output : node->outputs()) {
        if (output != nullptr) downstream_.insert(output);
      }
    }
    const bool followed = HasTrait(*node, trait::kRunsBodies);
    stops_.push_back({node, followed ? Phase::kEnter : Phase::kNode});
    if (followed) {
      for (const Graph* branch : node->Subgraphs()) {
        const size_t start = stops_.size();
        stops_.push_back({node, Phase::kBranch, branch});
        for (const Value* formal : branch->FedInputs()) {
          if (downstream && (!node->Is("Loop") || formal != branch->inputs()[0].value)) downstream_.insert(formal);
        }
        Schedule(*branch);
        stops_[start].end = stops_.size();
      }
      stops_.push_back({node, Phase::kLeave});
      for (const Graph* branch : node->Subgraphs()) {
        for (const Port& port : branch->outputs()) last_reads_[port.value] = stops_.size() - 1;
      }
    }
    for (const Value* read : reads) last_reads_[read] = stops_.size() - 1;
  }
}

std::optional<Tensor> Trace::OriginalConstant(const Value* value) {
  return IsDownstream(value) ? std::nullopt : folder_.Of(value);
}

Traced Trace::Of(const Value* value) {
  if (value == nullptr) return {};
  if (const auto found = affected_.find(value); found != affected_.end()) return found->second;
  Traced traced{.fact = Original(*value)};
  traced.factors.resize(traced.fact.dims ? traced.fact.dims->size() : 0);
  return traced;
}

void Trace::ExtendHorizon(const Value& value, const Traced* traced) {
  if (!baseline_) return;
  const auto before = baseline_->find(&value);
  const bool same = before == baseline_->end() ? traced == nullptr
                                               : traced != nullptr && traced->factors == before->second.factors &&
                                                     traced->fact.contents == before->second.fact.contents;
  if (!same) horizon_ = std::max(horizon_, last_reads_[&value]);
}

void Trace::Set(const Value& value, Traced traced) {
  const bool varies = traced.FirstVaryingAxis() || sizes_->AnyVaries(traced.fact.contents);
  ExtendHorizon(value, varies ? &traced : nullptr);
  if (!varies) {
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

Ties Trace::TiesOf(const Value* value) const {
  const auto found = ties_.find(value);
  return found != ties_.end() ? found->second : Ties();
}

void Trace::SetTies(const Value* value, Ties ties) {
  if (value == nullptr || ties.kind == Ties::Kind::kNone || !sizes_->AnyVaries(ties.factors)) {
    ties_.erase(value);
  } else {
    ties_[value] = std::move(ties);
  }
}

void Trace::Record(Patch patch) {
  if (!patch.empty()) patches_[position_] = std::move(patch);
}

std::optional<Dims> Trace::PatchedList(const Node& node, size_t index) const {
  const auto patch = patches_.find(positions_.at(&node));
  if (patch == patches_.end() || !patch->second.lists.contains(index)) return std::nullopt;
  return patch->second.lists.at(index).after;
}

size_t Trace::Choose(const Node& node, Choice choice) {
  const std::vector<Reading>& readings = choice.readings;
  if (readings.size() < 2 && (readings.empty() || !readings[0].daring)) return 0;
  const ChoiceKey key = {position_, choice.topic};
  const auto answer = answers_->by_id.find(QuestionId(node, choice.topic));
  const bool answered = answer != answers_->by_id.end();
  const auto preferred = preferences_.find(key);
  size_t option = 0;
  if (answered) {
    option = AnsweredOption(node, choice, answer->second);
  } else if (preferred != preferences_.end() && preferred->second < readings.size()) {
    option = preferred->second;
  } else if (choice.doubt == Doubt::kAsk) {
    const auto covered = std::find_if(readings.begin(), readings.end(), [this](const Reading& reading) {
      return !reading.daring && answers_->Cover(reading);
    });
    if (covered != readings.end()) option = static_cast<size_t>(covered - readings.begin());
  }
  points_.insert_or_assign(key, ChoicePoint{&node, std::move(choice), option, answered});
  return option;
}

size_t Trace::ChooseAny(const Node& node, std::string topic, size_t count) {
  return Choose(node, {.topic = std::move(topic), .doubt = Doubt::kNone, .readings = std::vector<Reading>(count)});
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

Dims Trace::SeenSizes() const {
  Dims all = sizes_->all();
  for (const auto& entry : seen_) {
    const Dim size = Product(entry.second);
    if (std::find(all.begin(), all.end(), size) == all.end()) all.push_back(size);
  }
  return all;
}

std::vector<Dims> Trace::SeenFactorsOf(const Dim& size) const {
  std::vector<Dims> found;
  if (size.symbol() && sizes_->Varies(size)) found.push_back({size});
  for (auto [entry, end] = seen_by_size_.equal_range(size.Hash()); entry != end; ++entry) {
    if (!IsLoneSymbol(entry->second) && Product(entry->second) == size) found.push_back(entry->second);
  }
  return found;
}

void Trace::NoteParts(const Dim& size, std::vector<Dims> parts) {
  if (PartsOf(size) != parts) parts_.emplace(position_, std::pair(size, std::move(parts)));
}

std::vector<Dims> Trace::PartsOf(const Dim& size) const {
  const std::vector<Dims>* found = nullptr;
  for (const auto& [position, entry] : parts_) {
    if (entry.first != size) continue;
    if (found != nullptr && *found != entry.second) return {};
    found = &entry.second;
  }
  return found != nullptr ? *found : std::vector<Dims>();
}

void Trace::Proceed() {
  if (position_ == stops_.size()) {
    CheckOutputs(*this);
    ++position_;
    return;
  }
  const Stop& stop = stops_[position_];
  if (stop.phase == Phase::kNode) TraceNode(*this, *stop.node);
  if (stop.phase == Phase::kEnter) EnterSubgraphs(*this, *stop.node);
  if (stop.phase == Phase::kLeave) LeaveSubgraphs(*this, *stop.node);
  position_ = stop.phase == Phase::kBranch && !MayRun(*this, *stop.branch) ? stop.end : position_ + 1;
}

void Trace::Rewind(size_t position) {
  position_ = std::min(position_, position);
  points_.erase(points_.lower_bound({position_, ""}), points_.end());
  patches_.erase(patches_.lower_bound(position_), patches_.end());
  warnings_.erase(warnings_.lower_bound(position_), warnings_.end());
  parts_.erase(parts_.lower_bound(position_), parts_.end());
  for (auto entry = seen_.lower_bound(position_); entry != seen_.end(); entry = seen_.erase(entry)) {
    const auto twin = FindFactors(seen_by_size_, Product(entry->second).Hash(), entry->second);
    if (twin != seen_by_size_.end()) seen_by_size_.erase(twin);
  }
}

void Trace::Reconsider(size_t position) {
  size_t start = position;
  std::erase_if(demands_, [&](const auto& entry) {
    if (entry.second.raised_at >= position) start = std::min(start, entry.first);
    return entry.second.raised_at >= position;
  });
  Rewind(start);
}

std::optional<Trace::Failure> Trace::Advance(size_t last) {
  while (position_ <= std::min(last, horizon_)) {
    if (position_ < stops_.size() && work_left_ == 0) {
      const Node& node = *stops_[position_].node;
      return Failure{position_, Obstacle(Code::kLimit, node, Text("the search was given up at ", Describe(node)),
                                         Obstacle::Cause::kGaveUp)};
    }
    if (work_left_ > 0) --work_left_;
    if (position_ % 4096 == 4095) {
      ReportProgress("Tracing the change", static_cast<double>(position_), static_cast<double>(stops_.size()));
    }
    try {
      Proceed();
    } catch (const Restart& restart) {
      Rewind(restart.position);
    } catch (const Obstacle& obstacle) {
      return Failure{position_, obstacle};
    }
  }
  return std::nullopt;
}

std::vector<size_t> Trace::PositionsLeadingTo(const Failure& failure) const {
  std::vector<size_t> queue = {failure.position < end() ? failure.position : positions_.at(&failure.obstacle.node())};
  std::set<size_t> queued = {queue.front()};
  for (size_t next = 0; next < std::min(queue.size(), kFarthestSearch); ++next) {
    const size_t position = queue[next];
    std::vector<Value*> sources = stops_[position].node->Reads();
    if (stops_[position].phase == Phase::kLeave) {
      for (const Graph* body : stops_[position].node->Subgraphs()) {
        for (const Port& port : body->outputs()) sources.push_back(port.value);
      }
    }
    for (const Value* source : sources) {
      if (!IsAffected(source) && !IsDownstream(source)) continue;
      const Node* producer = source->producer() != nullptr ? source->producer() : source->graph().owner();
      const auto found = positions_.find(producer);
      if (found == positions_.end() || found->second >= position || !queued.insert(found->second).second) continue;
      queue.push_back(found->second);
    }
  }
  return queue;
}

void Trace::KeepAsBaseline() { baseline_ = affected_; }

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

}  // namespace onnxsmith::tracing
