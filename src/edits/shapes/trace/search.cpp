#include "edits/shapes/trace/search.h"

#include <algorithm>

namespace onnxsmith::tracing {
namespace {

// A wrong reading shows within a few nodes, so the search looks only at the nearest choices, and changes few at once.
constexpr size_t kNearestChoices = 8;
constexpr int kMostChangesAtOnce = 3;
constexpr int kMostTrials = 600;

using ChoiceKey = Trace::ChoiceKey;

class Search {
 public:
  // It may change the choices after `first`.
  explicit Search(Trace& trace, std::optional<ChoiceKey> first = std::nullopt)
      : trace_(trace), first_(std::move(first)) {}

  std::optional<Trace::Failure> Run() {
    while (auto failure = trace_.Advance(trace_.end())) {
      if (failure->obstacle.cause() == Obstacle::Cause::kGaveUp) return failure;
      goal_ = failure->position;
      trials_ = kMostTrials;
      FindSuspects(*failure);
      int changes = 1;
      while (changes <= kMostChangesAtOnce && !TryOthers(0, changes)) ++changes;
      if (changes <= kMostChangesAtOnce) continue;
      if (trials_ > 0) return failure;
      const Obstacle& met = failure->obstacle;
      const std::string message = Text(met.what(), ", and the nodes before it have too many readings to try them all");
      return Trace::Failure{goal_, Obstacle(Code::kLimit, met.node(), message, Obstacle::Cause::kGaveUp)};
    }
    return std::nullopt;
  }

 private:
  struct Suspect {
    ChoiceKey key;
    size_t taken;
    std::vector<size_t> others;
  };

  void FindSuspects(const Trace::Failure& failure) {
    suspects_.clear();
    const auto& points = trace_.points();
    for (const size_t position : trace_.PositionsLeadingTo(failure)) {
      for (auto entry = points.lower_bound({position, ""}); entry != points.end(); ++entry) {
        const auto& [key, point] = *entry;
        if (key.first != position) break;
        if (point.answered || !point.choice.shapes || (first_ && key <= *first_)) continue;
        Suspect suspect{key, point.taken};
        for (size_t option = 0; option < point.choice.readings.size(); ++option) {
          if (option != point.taken && (trace_.daring() || !point.choice.readings[option].daring))
            suspect.others.push_back(option);
        }
        if (!suspect.others.empty()) suspects_.push_back(std::move(suspect));
      }
      if (suspects_.size() >= kNearestChoices) return;
    }
  }

  // Tries each way to change `changes` of the suspects from `first` on, until one gets past the goal.
  bool TryOthers(size_t first, int changes) {
    if (changes == 0) {
      const auto failure = trace_.Advance(goal_);
      trials_ = failure && failure->obstacle.cause() == Obstacle::Cause::kGaveUp ? 0 : trials_ - 1;
      return !failure;
    }
    for (size_t i = first; i < suspects_.size() && trials_ > 0; ++i) {
      const Suspect& suspect = suspects_[i];
      for (const size_t option : suspect.others) {
        Prefer(suspect.key, option);
        if (trials_ > 0 && TryOthers(i + 1, changes - 1)) return true;
      }
      Prefer(suspect.key, suspect.taken);
    }
    return false;
  }

  void Prefer(const ChoiceKey& key, size_t option) {
    trace_.preferences()[key] = option;
    trace_.Reconsider(key.first);
  }

  Trace& trace_;
  std::optional<ChoiceKey> first_;
  std::vector<Suspect> suspects_;
  size_t goal_ = 0;
  int trials_ = 0;
};

// Earlier choices stay, as each of them gets this test too. A reading that could not be ruled out counts as fitting.
bool MayFit(Trace& trace, const ChoiceKey& key, const Choice& choice, size_t option) {
  if (!choice.shapes) return true;
  const auto preferences = trace.preferences();
  trace.preferences()[key] = option;
  trace.Reconsider(key.first);
  trace.CompareFrom(key.first);
  const auto failure = Search(trace, key).Run();
  // A later node may have overruled the reading by a demand, which takes it off the list.
  const auto point = trace.points().find(key);
  const bool stands = point != trace.points().end() && point->second.taken == option &&
                      point->second.choice.readings[option].becomes == choice.readings[option].becomes;
  trace.preferences() = preferences;
  trace.Reconsider(key.first);
  return failure ? failure->obstacle.cause() == Obstacle::Cause::kGaveUp : stands;
}

void Confirm(Trace& trace, const ChoiceKey& key, const Trace::ChoicePoint& point, Solution& solution) {
  const Choice& choice = point.choice;
  const Reading& taken = choice.readings[point.taken];
  if (choice.doubt == Doubt::kNone && !taken.daring) return;
  const Answers& answers = trace.answers();
  const bool asks = taken.daring ? choice.NeedsOwnAnswer(point.taken) || !answers.Cover(taken)
                                 : choice.doubt == Doubt::kAsk && answers.for_all.empty();
  // An answer for all settles whether a number follows, but not what it follows.
  const bool covered = !asks && (taken.daring || choice.doubt == Doubt::kAsk) && answers.Cover(taken);
  OpenChoice open{point.node, choice, {point.taken}};
  for (size_t option = 0; option < choice.readings.size() && (asks || open.options.size() < 2); ++option) {
    const Reading& other = choice.readings[option];
    if (option == point.taken || (covered && (taken.keeps || other.keeps))) continue;
    if (MayFit(trace, key, choice, option)) open.options.push_back(option);
  }
  if (asks && (taken.daring || open.options.size() > 1)) {
    solution.questions.push_back(std::move(open));
  } else if (open.options.size() > 1) {
    solution.warnings.push_back(DescribeGuess(open));
  }
}

}  // namespace

std::variant<Solution, Obstacle> Solve(Trace& trace) {
  if (const auto failure = Search(trace).Run()) return failure->obstacle;
  Solution solution{.patches = trace.Patches(), .warnings = trace.Warnings()};
  for (const Port& port : trace.model().graph().outputs()) solution.outputs.push_back(trace.Of(port.value));
  const auto points = trace.points();
  if (!points.empty()) trace.KeepAsBaseline();
  for (const auto& [key, point] : points) {
    if (point.answered) {
      solution.answered.insert(QuestionId(*point.node, key.second));
    } else {
      Confirm(trace, key, point, solution);
    }
  }
  return solution;
}

}  // namespace onnxsmith::tracing
