// A search finds the lightest that the heaviest part can be. Within a little more than that, each cut then goes where
// little crosses and the part is near its share.
#include "compose/split/balance.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "compose/split/line.h"

namespace onnxsmith {
namespace {

// How much heavier than necessary a part may be, for the sake of a better cut.
constexpr double kSlack = 1.15;
// A part that misses its share by about a quarter is as bad as twice the data at the cut, and more is ever worse.
constexpr double kUnevenness = 4;

struct Cuts {
  const Line* line = nullptr;
  std::vector<size_t> ends;  // The gap after each part.
  double heaviest = 0;
  double demerit = 0;
};

class LineCutter {
 public:
  LineCutter(const Line& line, Scale& scale, size_t parts, Grade worst)
      : line_(line), scale_(scale), parts_(parts), size_(line.nodes.size()), worst_(worst) {
    weight_after_.resize(size_ + 1);
    open_after_.resize(size_ + 1);
    scale_.Clear();
    for (size_t gap = size_; gap-- > 0;) {
      weight_after_[gap] = scale_.Add(*line_.nodes[gap]);
      open_after_[gap] = open_after_[gap + 1] + (IsOpen(gap + 1) ? 1 : 0);
    }
  }

  // No part is heavier than `most`.
  std::optional<Cuts> Cut(double most) {
    if (open_after_[0] < parts_) return std::nullopt;
    const double limit = std::min(LeastLimit() * kSlack, most);
    const std::vector<size_t> starts = EarliestStarts(limit);
    if (starts.front() != 0) return std::nullopt;
    Cuts cuts{.line = &line_};
    double crossing = 1;
    for (size_t part = 0, start = 0; part < parts_; ++part) {
      const size_t left = parts_ - part - 1;
      const auto [end, weight] =
          left == 0 ? std::pair(size_, weight_after_[start]) : BestEnd(start, starts[part + 1], left, limit);
      cuts.ends.push_back(end);
      cuts.heaviest = std::max(cuts.heaviest, weight);
      crossing += static_cast<double>(line_.crossing_bytes[end]);
      start = end;
    }
    cuts.demerit = std::log2(crossing) + kUnevenness * cuts.heaviest * static_cast<double>(parts_) / weight_after_[0];
    return cuts;
  }

  // Nothing if no number of parts keeps each within `limit`.
  std::optional<size_t> FewestParts(double limit) {
    size_t count = 0;
    for (size_t end = size_; end > 0; ++count) {
      const size_t start = EarliestStart(end, limit);
      if (start == end) return std::nullopt;
      end = start;
    }
    return count;
  }

 private:
  bool IsOpen(size_t gap) const { return line_.grade[gap] <= worst_; }

  size_t EarliestStart(size_t end, double limit) {
    size_t start = end;
    scale_.Clear();
    for (size_t gap = end; gap-- > 0;) {
      if (scale_.Add(*line_.nodes[gap]) > limit) break;
      if (IsOpen(gap)) start = gap;
    }
    return start;
  }

  // Fills parts from the last one backward, each as far as `limit` allows. All nodes fit if the first start is 0.
  std::vector<size_t> EarliestStarts(double limit) {
    std::vector<size_t> starts(parts_);
    size_t start = size_;
    for (size_t part = parts_; part-- > 0;) starts[part] = start = EarliestStart(start, limit);
    return starts;
  }

  double LeastLimit() {
    double enough = weight_after_[0];
    for (double too_little = enough / static_cast<double>(parts_); enough > too_little * 1.01;) {
      const double middle = std::sqrt(too_little * enough);
      (EarliestStarts(middle).front() == 0 ? enough : too_little) = middle;
    }
    return enough;
  }

  // Where the part from `start` ends, and its weight. From `earliest` on, the `left` later parts can hold the rest.
  std::pair<size_t, double> BestEnd(size_t start, size_t earliest, size_t left, double limit) {
    const double share = weight_after_[start] / static_cast<double>(left + 1);
    std::optional<std::pair<size_t, double>> best;
    double least = std::numeric_limits<double>::infinity();
    scale_.Clear();
    for (size_t gap = start + 1; open_after_[gap] >= left; ++gap) {
      const double weight = scale_.Add(*line_.nodes[gap - 1]);
      if (weight > limit && best) break;
      if (gap < earliest || !IsOpen(gap)) continue;
      const double miss = std::abs(std::log(weight / share));
      const double demerit =
          std::log2(1 + static_cast<double>(line_.crossing_bytes[gap])) + kUnevenness * miss * (1 + miss);
      if (demerit < least) best = {gap, weight};
      least = std::min(least, demerit);
    }
    if (!best) Refuse(Code::kInternal, "No place was found for a cut.");
    return *best;
  }

  const Line& line_;
  Scale& scale_;
  size_t parts_;
  size_t size_;
  Grade worst_;
  std::vector<double> weight_after_;
  std::vector<size_t> open_after_;  // The open gaps past each, the far end among them.
};

std::optional<Cuts> BestCuts(const std::vector<Line>& lines, Scale& scale, size_t parts, Grade worst,
                             double most = std::numeric_limits<double>::infinity()) {
  std::optional<Cuts> best;
  for (const Line& line : lines) {
    std::optional<Cuts> cuts = LineCutter(line, scale, parts, worst).Cut(most);
    if (cuts && (!best || cuts->demerit < best->demerit)) best = std::move(cuts);
  }
  return best;
}

Stages StagesOfCuts(const Cuts& cuts, const Flow& flow) {
  Stages stages{cuts.ends.size(), std::vector<size_t>(flow.model().node_id_limit())};
  size_t part = 0;
  for (size_t index = 0; index < cuts.line->nodes.size(); ++index) {
    if (index == cuts.ends[part]) ++part;
    stages.of_node[cuts.line->nodes[index]->id()] = part;
  }
  return stages;
}

}  // namespace

Balance BalanceStages(const Flow& flow, size_t count, Measure measure, Boundary& boundary) {
  const std::vector<Line> lines = CandidateLines(flow, boundary);
  Scale scale(flow, measure, boundary.shapes());
  const std::optional<Cuts> plain = BestCuts(lines, scale, count, Grade::kPlain);
  std::optional<Cuts> other = BestCuts(lines, scale, count, Grade::kUntyped);
  if (plain) {
    Balance balance{StagesOfCuts(*plain, flow), std::nullopt};
    if (other && plain->heaviest > other->heaviest * kSlack) balance.better_if_typed = StagesOfCuts(*other, flow);
    return balance;
  }
  if (!other) other = BestCuts(lines, scale, count, Grade::kAwkward);
  if (!other) Refuse(Code::kInternal, "No split was found.");
  return {StagesOfCuts(*other, flow), std::nullopt};
}

Stages StagesWithin(const Flow& flow, uint64_t max_size, Boundary& boundary) {
  if (flow.nodes().empty()) Refuse(Code::kBadArgument, "The model has no nodes to share out, constants aside.");
  const std::vector<Line> lines = CandidateLines(flow, boundary);
  Scale scale(flow, Measure::kFileSize, boundary.shapes());
  const auto common = static_cast<double>(BytesOfEveryPart(flow.model()));
  const double room = static_cast<double>(max_size) - common;
  for (const Grade worst : {Grade::kPlain, Grade::kUntyped, Grade::kAwkward}) {
    size_t fewest = SIZE_MAX;
    for (const Line& line : lines)
      fewest = std::min(fewest, LineCutter(line, scale, 1, worst).FewestParts(room).value_or(SIZE_MAX));
    const std::optional<Cuts> cuts = fewest < SIZE_MAX ? BestCuts(lines, scale, fewest, worst, room) : std::nullopt;
    if (cuts) return StagesOfCuts(*cuts, flow);
  }
  const auto weight_of = [&](const Node* node) {
    scale.Clear();
    return scale.Add(*node);
  };
  const Node* heaviest = std::ranges::max(flow.nodes(), {}, weight_of);
  Refuse(Code::kLimit, "A part with only ", Describe(*heaviest), " and its weights takes about ",
         static_cast<uint64_t>(weight_of(heaviest) + common), " bytes, so the parts cannot be kept to ", max_size, ".");
}

}  // namespace onnxsmith
