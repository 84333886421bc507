// Cutting and joining along an axis that changes.
#include <algorithm>
#include <numeric>
#include <set>

#include "edits/shapes/extent/extent.h"

namespace onnxsmith::tracing::extent {
namespace {

constexpr int64_t kSmallestTellingSize = 5;

// A start or an end of a Slice.
struct Bound {
  Dim written;
  Dim kept;  // The index that it gives as it stands.
  // The index that it gave, unless it follows the size as it is.
  std::optional<int64_t> index;
  bool near = true;    // To the edge that it counts from.
  bool whole = false;  // It is the far edge, by its number.
};

Bound ReadBound(const Dim& written, const Dim& size, int64_t old_size, bool is_end, bool forward) {
  const std::optional<int64_t> number = written.constant();
  if (!number || *number == 0) return {written, written};
  const int64_t last = forward ? old_size : old_size - 1;
  if (*number >= INT32_MAX || *number > last) return {written, size};
  if (*number == -old_size - 1 && !forward) return {INT64_MIN, 0};
  if (*number < -old_size) return {written, 0};
  const int64_t distance = std::abs(*number);
  Bound bound = {written, *number < 0 ? size + written : written, *number < 0 ? *number + old_size : *number};
  bound.whole = forward ? distance == old_size && (*number > 0) == is_end : !is_end && *number == last;
  bound.near =
      !bound.whole && (distance * 4 <= old_size || *number == -1 || (distance <= 2 && distance * 2 < old_size));
  return bound;
}

// Exporters unroll `unfold` and loops over the entries into one Slice for each window.
bool IsUnrolled(Visit& visit, size_t axis, int64_t old_size) {
  constexpr int64_t kFewestWindows = 4;
  std::map<int64_t, std::set<int64_t>> starts;  // By width.
  for (const Node* reader : visit.node.input(0)->Consumers()) {
    if (!IsOneOf(*reader, "Slice")) continue;
    for (const SliceRange& range :
         SliceRangesOf(Operands(*reader), visit.DimsIn(0).size()).value_or(std::vector<SliceRange>())) {
      const int64_t start = range.start.constant().value_or(-1);
      const int64_t end = range.end.constant().value_or(-1);
      if (range.axis == axis && start >= 0 && end > start && end <= old_size) starts[end - start].insert(start);
    }
  }
  return std::any_of(starts.begin(), starts.end(), [old_size](const auto& windows) {
    const auto count = static_cast<int64_t>(windows.second.size());
    const int64_t width = windows.first;
    // Windows that each span most of the axis are the taps of a filter.
    return count >= kFewestWindows && width * 2 < old_size &&
           (width == 1 ? count == old_size : count * width > old_size);
  });
}

class SliceReader {
 public:
  SliceReader(Visit& visit, SliceRange& range)
      : visit_(visit),
        range_(range),
        size_(visit.DimsIn(0)[range.axis]),
        old_size_(visit.sizes.OldNumber(size_)),
        forward_(range.step.constant().value_or(1) > 0) {}

  void Read() {
    if (old_size_ < 0) return RequireEdges();
    ConfirmStep();
    start_ = ReadBound(range_.start, size_, old_size_, false, forward_);
    end_ = ReadBound(range_.end, size_, old_size_, true, forward_);
    // So many entries as a row has are no small offset.
    for (Bound* bound : {&start_, &end_}) {
      const int64_t distance = bound->index && bound->near ? std::abs(*bound->written.constant()) : 0;
      if (distance >= kSmallestTellingSize && !EarlierSizes(visit_, distance, size_).empty()) bound->near = false;
    }
    const Dims indices = start_.index || end_.index ? Pick() : Dims{start_.kept, end_.kept};
    range_.start = Written(start_, indices[0], false);
    range_.end = Written(end_, indices[1], true);
  }

 private:
  // A step of one row, or of one more, walks down a column or a diagonal of a flattened image.
  void ConfirmStep() const {
    const int64_t step = range_.step.constant().value_or(0);
    if (step < kSmallestTellingSize) return;
    if (EarlierSizes(visit_, step, size_).empty() && EarlierSizes(visit_, step - 1, size_).empty()) return;
    const Reading keep = {Text(step), "it has nothing to do with the size", true, true};
    visit_.trace.Choose(visit_.node, {Text("step-", range_.axis),
                                      Text(step),
                                      Text("takes steps of ", step,
                                           ", which may have come from the old size and cannot follow the new one"),
                                      Doubt::kAsk,
                                      false,
                                      {keep}});
  }

  // The axis had no fixed size, so only a small offset is sure not to have come from the one that changes.
  void RequireEdges() const {
    for (const Dim& bound : {range_.start, range_.end}) {
      const int64_t number = bound.constant().value_or(0);
      if (number > -INT32_MAX && number < INT32_MAX && std::abs(number) > 2) visit_.StopUntraceable();
    }
  }

  Dim Written(const Bound& bound, const Dim& index, bool is_end) const {
    if (index == bound.kept) return bound.written;
    if (index == size_ && is_end) return kToTheEnd;
    return (index - size_).constant().value_or(0) < 0 ? index - size_ : index;
  }

  // Applies `read` to the bounds that may follow; nothing if it has no answer for one.
  std::optional<Dims> Each(const std::function<std::optional<Dim>(const Bound&)>& read) const {
    Dims indices;
    for (const Bound& bound : {start_, end_}) {
      const std::optional<Dim> index = bound.index ? read(bound) : bound.kept;
      if (!index) return std::nullopt;
      indices.push_back(*index);
    }
    return indices;
  }

  Dim FromNearerEdge(const Bound& bound) const {
    if (bound.near) return bound.kept;
    return *bound.index * 2 > old_size_ ? size_ - (old_size_ - *bound.index) : Dim(*bound.index);
  }

  std::optional<Dim> AtJoint(const Bound& bound) const {
    Dim joint;
    for (const Dims& part : visit_.trace.PartsOf(size_)) {
      if (visit_.sizes.Old(joint) == *bound.index) return joint;
      joint = joint + Product(part);
    }
    return joint != 0 && *bound.index == old_size_ ? std::optional(size_) : std::nullopt;
  }

  // The slice is as long as an earlier tensor, or starts where such a length ends.
  std::optional<Dims> ByEarlierSize(bool latest) const {
    const auto earlier = [&](int64_t old_size) -> std::optional<Dim> {
      Dims sizes = EarlierSizes(visit_, old_size, size_);
      // In a flattened image, the length of a row comes first.
      const Dim row = visit_.inputs[0].factors[range_.axis].back();
      if (row != size_ && visit_.sizes.Varies(row) && visit_.sizes.Old(row) == old_size)
        sizes.insert(sizes.begin(), row);
      return sizes.empty() ? std::nullopt : std::optional(latest ? sizes.back() : sizes.front());
    };
    const int64_t first = start_.index.value_or(0);
    const auto length = earlier(end_.index.value_or(old_size_) - first);
    if (length && end_.index && !end_.near && start_.near && start_.kept.constant())
      return Dims{start_.kept, start_.kept + *length};
    if (length && start_.index && (end_.whole || end_.kept == size_)) return Dims{size_ - *length, size_};
    if (length && start_.index && end_.index && first + *end_.index == old_size_)
      return Dims{FloorDivide(size_ - *length, 2), FloorDivide(size_ - *length, 2) + *length};
    return Each([&](const Bound& bound) -> std::optional<Dim> {
      if (bound.near || bound.whole) return FromNearerEdge(bound);
      if (const auto index = earlier(*bound.index); index && bound.written.constant() > 0) return index;
      const auto rest = earlier(old_size_ - *bound.index);
      return rest ? std::optional(size_ - *rest) : std::nullopt;
    });
  }

  Dims Pick() {
    if (const auto joints = forward_ ? Each([this](const Bound& bound) { return AtJoint(bound); }) : std::nullopt)
      return *joints;
    const Dims edges = *Each([this](const Bound& bound) { return FromNearerEdge(bound); });
    const Dims shares = *Each([this](const Bound& bound) { return FloorDivide(size_ * *bound.index, old_size_); });
    const std::string taken = Text(range_.start.ToString(), ':', end_.kept == size_ ? "" : range_.end.ToString());
    Readings readings(visit_, Text("axis-", range_.axis), {start_.kept, end_.kept},
                      Text("takes [", Printable(taken), "] of an axis of size ", old_size_));
    const auto follow_earlier = [&] {
      for (const bool latest : {false, true}) {
        if (const auto indices = forward_ ? ByEarlierSize(latest) : std::nullopt) readings.Follow(*indices);
      }
    };
    const auto is_far = [](const Bound& bound) { return !bound.near && !bound.whole; };
    if (!is_far(start_) && !is_far(end_)) {
      // An axis that was cut to its own size grew by more than the tensor that it was cut to fit.
      const auto crop = end_.whole && start_.kept == 0 ? ByEarlierSize(false) : std::nullopt;
      if (crop && (size_ - crop->back()).IsNonNegative()) readings.Follow(*crop);
      readings.Follow(edges, "each bound counts from the nearer edge");
      const auto is_share = [this](const Bound& bound) {
        const int64_t distance = bound.index && bound.near ? std::min(*bound.index, old_size_ - *bound.index) : 0;
        return distance > 1 && old_size_ / (old_size_ / distance) == distance && old_size_ / distance <= 10;
      };
      const bool doubtful = is_share(start_) || is_share(end_);
      if (doubtful) readings.Follow(shares, "the bounds are shares of the size");
      const bool by_number = start_.whole || end_.whole;
      if (by_number) readings.Keep();
      follow_earlier();
      return readings.Pick(doubtful || by_number ? Doubt::kWarn : Doubt::kNone);
    }
    if (IsUnrolled(visit_, range_.axis, old_size_))
      visit_.Stop("is one of a row of slices that the exporter wrote for each window of the old size");
    const auto is_close = [&](const Bound& bound) {
      return !is_far(bound) || std::min(*bound.index, old_size_ - *bound.index) * 4 < old_size_;
    };
    follow_earlier();
    if (is_close(start_) && is_close(end_)) readings.Follow(edges, "each bound counts from the nearer edge");
    readings.Follow(shares, "the bounds are shares of the size");
    if (start_.index && end_.index && std::abs(*start_.index + *end_.index - old_size_) <= 1) {
      const int64_t length = *end_.index - *start_.index;
      readings.Follow({FloorDivide(size_ - length, 2), FloorDivide(size_ - length, 2) + length}, "it takes the middle");
    }
    readings.Follow(edges, "each bound counts from the nearer edge");
    readings.Keep();
    return readings.Pick(Doubt::kAsk);
  }

  Visit& visit_;
  SliceRange& range_;
  Dim size_;
  int64_t old_size_;
  bool forward_;
  Bound start_;
  Bound end_;
};

// The parts as they were joined, several together if need be.
std::optional<Dims> SplitAtJoints(const Visit& visit, const Dim& whole, const Dims& written) {
  Dims sizes = {0};
  for (const Dims& part : visit.trace.PartsOf(whole)) {
    if (sizes.size() > written.size()) return std::nullopt;
    sizes.back() = sizes.back() + Product(part);
    if (visit.sizes.Old(sizes.back()) == written[sizes.size() - 1]) sizes.emplace_back(0);
  }
  sizes.pop_back();
  return sizes.size() == written.size() ? std::optional(sizes) : std::nullopt;
}

}  // namespace

void FollowSlice(Visit& visit) {
  if (!visit.trace.IsAffected(visit.node.input(0)) && visit.output_demands.empty()) {
    if (!SliceRangesOf(visit.inference, visit.DimsIn(0).size())) return;
  }
  RewriteSlice(visit, [&visit](SliceRange& range) {
    if (visit.sizes.Varies(visit.DimsIn(0)[range.axis])) SliceReader(visit, range).Read();
  });
}

void FollowSplit(Visit& visit) {
  const Dim whole = visit.DimsIn(0)[visit.Axis()];
  if (!visit.sizes.Varies(whole)) return;
  const Dim old_whole = visit.sizes.Old(whole);
  const auto count = static_cast<int64_t>(visit.node.outputs().size());
  // One part for each entry is a loop that the exporter unrolled.
  if (old_whole == count) visit.Stop("makes one output for each entry of the old size");
  const Dims written = visit.inference.List("split").value_or(Dims());
  const bool equal = written.empty() && DivideExactly(old_whole, count);
  const auto joints = SplitAtJoints(visit, whole, equal ? Dims(count, FloorDivide(old_whole, count)) : written);
  if (joints && equal && joints->front() * count != whole) {
    visit.patch.edits.push_back({Text("Gave ", Describe(visit.node), " the sizes of its parts."),
                                 [](Builder& builder) { builder.node().RemoveAttribute("num_outputs"); }});
    return visit.SetList("split", *joints);
  }
  if (written.empty() || !ConstantsOf(written)) return;
  if (joints) return visit.SetList("split", *joints);
  if (!old_whole.constant()) visit.StopUntraceable();
  Readings readings(visit, "split", written,
                    Text("splits a size of ", old_whole.ToString(), " into ", DimsText(written)));
  const auto follow_rest = [&](size_t part) {
    Dims sizes = written;
    sizes[part] = whole - (old_whole - written[part]);
    readings.Follow(sizes, Text("part ", part, " takes the rest"));
  };
  const auto larger = [](const Dim& left, const Dim& right) { return left.constant() < right.constant(); };
  const auto largest = static_cast<size_t>(std::max_element(written.begin(), written.end(), larger) - written.begin());
  const bool rest_is_small = (written[largest] * 4 - old_whole * 3).IsNonNegative();
  if (rest_is_small) follow_rest(largest);
  Dims shares;
  for (const Dim& size : written) shares.push_back(FloorDivide(whole * size, old_whole));
  shares.back() = whole - std::accumulate(shares.begin(), shares.end() - 1, Dim(0));
  if ((old_whole - written[largest]).constant() > 1) readings.Follow(shares, "the parts are shares of the size");
  for (size_t part = 0; !rest_is_small && part < written.size(); part += std::max<size_t>(written.size() - 1, 1))
    follow_rest(part);
  const bool halves = written.size() == 2 && written[0] == written[1];
  visit.SetList("split", readings.Pick(rest_is_small || halves ? Doubt::kWarn : Doubt::kAsk));
}

// Later nodes cut the axis at its joints, or hold a table with a piece for each part.
void FollowConcat(Visit& visit) {
  const size_t axis = visit.Axis();
  std::vector<Dims> parts;
  Dim total;
  for (size_t i = 0; i < visit.inputs.size(); ++i) {
    const Dims* dims = visit.inference.DimsIn(i);
    if (dims == nullptr || axis >= dims->size()) return;
    total = total + (*dims)[axis];
    const std::vector<Dims> inner = visit.trace.PartsOf((*dims)[axis]);
    const bool was_joined = !inner.empty() && FactorsOfAxis(visit, i, axis).size() == 1;
    if (was_joined) parts.insert(parts.end(), inner.begin(), inner.end());
    if (!was_joined && (*dims)[axis] != 0) parts.push_back(FactorsOfAxis(visit, i, axis));
  }
  if (parts.size() < 2 || !visit.sizes.Varies(total)) return;
  visit.trace.NoteParts(total, parts);
  visit.factors[{0, axis}] = {total};
}

}  // namespace onnxsmith::tracing::extent
