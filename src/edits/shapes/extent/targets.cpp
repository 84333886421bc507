// Operators that are told the size of their result.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "edits/shapes/extent/extent.h"

namespace onnxsmith::tracing::extent {
namespace {

// An entry of a list that is a plain number, for an axis of the result.
struct Entry {
  size_t index;
  size_t axis;
  Dim input;  // The size that the data has there.
};

// The variable that each entry most likely follows. Networks keep the height before the width.
Dims LikeliestVariables(const Visit& visit, const std::vector<Entry>& entries) {
  const Variables& sizes = visit.sizes;
  Dims in_order;
  std::vector<size_t> axes;
  for (size_t i = 0; i < sizes.changes().size(); ++i) {
    for (const InputAxis& place : sizes.changes()[i].axes) {
      if (place.input != sizes.changes()[0].axes[0].input) continue;
      const auto at = std::upper_bound(axes.begin(), axes.end(), place.axis) - axes.begin();
      axes.insert(axes.begin() + at, place.axis);
      in_order.insert(in_order.begin() + at, sizes.Variable(i));
    }
  }
  Dims variables;
  for (size_t i = 0; i < entries.size(); ++i) {
    const size_t from_end = entries.size() - i;
    const auto same_axis = std::find(axes.begin(), axes.end(), entries[i].axis);
    if (sizes.Varies(entries[i].input)) {
      variables.push_back(entries[i].input);
    } else if (entries.size() >= in_order.size()) {
      // Any entries before those are channels.
      variables.push_back(from_end <= in_order.size() ? in_order[in_order.size() - from_end] : Dim(0));
    } else {
      variables.push_back(same_axis != axes.end() ? in_order[same_axis - axes.begin()] : in_order.back());
    }
  }
  // An axis that varies already has its variable, and leaves the other.
  for (size_t i = 0; in_order.size() == 2 && i < entries.size(); ++i) {
    const auto has_it = [&](const Entry& entry) { return entry.input.Symbols() == variables[i].Symbols(); };
    if (variables[i] != 0 && !sizes.Varies(entries[i].input) && std::any_of(entries.begin(), entries.end(), has_it))
      variables[i] = in_order[variables[i] == in_order[0] ? 1 : 0];
  }
  return variables;
}

// Adds the readings in which the entries are sizes of earlier tensors. Gives whether there are any.
bool FollowEarlierSizes(Visit& visit, const Dims& written, std::vector<Entry> entries, Readings& readings) {
  std::erase_if(entries, [&](const Entry& entry) {
    return !visit.sizes.Varies(entry.input) &&
           (written[entry.index] == 1 || EarlierSizes(visit, written[entry.index]).empty());
  });
  const Dims variables = LikeliestVariables(visit, entries);
  // The oldest size of the likeliest variable, then its latest, then that of another variable.
  std::vector<Dims> lists(3, written);
  for (size_t i = 0; i < entries.size(); ++i) {
    const auto& [index, axis, input] = entries[i];
    if (written[index] == 1 && !visit.node.Is("Resize")) continue;
    Dims likely = EarlierSizes(visit, written[index], variables[i]);
    if (visit.sizes.Varies(input) && visit.sizes.Old(input) == written[index]) likely.insert(likely.begin(), input);
    Dims others = visit.sizes.Varies(input) ? Dims() : EarlierSizes(visit, written[index]);
    for (const Dim& size : likely) std::erase(others, size);
    if (likely.empty() && variables[i] != 0) likely = others;
    if (!likely.empty()) lists[0][index] = likely.front();
    if (!likely.empty()) lists[1][index] = likely.back();
    lists[2][index] = others.empty() ? lists[0][index] : others.front();
  }
  std::erase(lists, written);
  for (const Dims& list : lists) readings.Follow(list);
  return !lists.empty();
}

// The entries of `list` for the axes from `first_axis` on that no later node has a demand on.
std::vector<Entry> OpenEntries(const Visit& visit, const Dims& list, const Dims& input, size_t first_axis) {
  std::vector<Entry> entries;
  const size_t rank = std::max(input.size(), list.size());
  for (size_t index = 0; index < list.size(); ++index) {
    const size_t axis = rank - list.size() + index;
    if (axis < first_axis || !list[index].constant() || visit.output_demands.contains(axis)) continue;
    entries.push_back({index, axis, axis + input.size() >= rank ? input[axis + input.size() - rank] : Dim(1)});
  }
  return entries;
}

// Adds the reading in which each varying axis is scaled as it was. Gives whether every ratio is a simple one.
bool FollowRatios(Visit& visit, Dims list, const std::vector<Entry>& entries, Readings& readings) {
  constexpr int64_t kSimplestRatio = 4;
  bool simple = true;
  bool any = false;
  for (const auto& [index, axis, input] : entries) {
    const int64_t old_size = visit.sizes.OldNumber(input);
    const int64_t size = list[index].constant().value_or(0);
    if (!visit.sizes.Varies(input) || old_size < 1 || size <= 1) continue;
    const int64_t common = std::gcd(size, old_size);
    simple = simple && (size == common || old_size / common <= kSimplestRatio);
    list[index] = FloorDivide(input * (size / common), old_size / common);
    any = true;
  }
  if (any) readings.Follow(list);
  return any && simple;
}

void WarnOfOddScales(Visit& visit, const Resizing& resizing) {
  for (size_t i = 0; i < resizing.axes.size(); ++i) {
    const double scale = (*resizing.scales)[i];
    const Dim& size = visit.DimsIn(0)[resizing.axes[i]];
    const auto whole = [](double number) { return number == std::round(number); };
    if (!visit.sizes.Varies(size) || whole(scale * 2) || whole(1 / scale)) continue;
    return visit.trace.Warn(Text(Describe(visit.node), " still scales by ", NumberText(scale),
                                 ", which the exporter may have computed from the old size."));
  }
}

}  // namespace

// A value that was repeated until it was as large as an earlier tensor.
void FollowRepeats(Visit& visit) {
  const bool expands = visit.node.Is("Expand");
  const std::string_view name = expands ? "shape" : "repeats";
  const std::optional<Dims> written = visit.inference.List(name);
  if (!written && !visit.trace.IsAffected(visit.node.input(0))) return;
  std::vector<Entry> entries = OpenEntries(visit, visit.List(name), visit.DimsIn(0), 0);
  // An axis that already varies keeps its place in the order of the variables.
  std::erase_if(entries, [&](const Entry& entry) { return entry.input != 1 && !visit.sizes.Varies(entry.input); });
  Dims list = *written;
  for (const Entry& entry : entries) {
    if (entry.input != 1 && expands && list[entry.index] == visit.sizes.Old(entry.input)) list[entry.index] = 1;
  }
  Readings readings(visit, std::string(name), list, Text("repeats its input to ", DimsText(*written)));
  if (FollowEarlierSizes(visit, list, entries, readings)) {
    readings.Keep();
    list = readings.Pick(Doubt::kAsk);
  }
  visit.SetList(name, list);
  if (expands) return FollowExpand(visit);
  FollowTile(visit);
}

// Positions that a value is broadcast over. No axis that varies meets them here, so nothing else would ask for more.
void FollowBroadcastGrid(Visit& visit) {
  constexpr int64_t kFewestPositions = 5;
  if (visit.inputs.size() != 2 || !visit.inference.Ranks()) return;
  const size_t index = visit.trace.IsDownstream(visit.node.input(0)) ? 1 : 0;
  if (!visit.trace.IsDownstream(visit.node.input(1 - index)) || visit.trace.IsDownstream(visit.node.input(index)))
    return;
  const Dims shape = visit.trace.Original(*visit.node.input(index)).dims.value_or(Dims());
  std::vector<Entry> entries;
  FactorsByAxis axes;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const Dim other = DimAt(visit.DimsIn(1 - index), static_cast<int64_t>(axis) - std::ssize(shape)).value_or(1);
    if (visit.sizes.Varies(other) && shape[axis] != 1) return;
    const Dims earlier =
        other == 1 && shape[axis].constant() >= kFewestPositions ? EarlierSizes(visit, shape[axis]) : Dims();
    if (earlier.empty()) continue;
    entries.push_back({axis, axis + std::max(shape.size(), visit.DimsIn(1 - index).size()) - shape.size(), 1});
    axes[axis] = {earlier.front()};
  }
  const auto tensor = entries.empty() ? std::nullopt : visit.trace.OriginalConstant(visit.node.input(index));
  if (!tensor || !IsGridOfPositions(visit, *tensor, axes)) return;
  Readings readings(visit, "positions", shape, Text("spreads its input over positions of shape ", DimsText(shape)));
  readings.Keep();
  FollowEarlierSizes(visit, shape, entries, readings);
  const Dims wanted = readings.Pick(Doubt::kAsk);
  for (const Entry& entry : entries) {
    const Dim& size = visit.DimsIn(index)[entry.index];
    if (visit.sizes.Varies(size) && visit.sizes.New(size) != visit.sizes.New(wanted[entry.index]))
      visit.Stop("has positions that must follow another size");
    axes[entry.index] = {wanted[entry.index]};
    if (visit.sizes.Varies(size) || !visit.sizes.Varies(wanted[entry.index])) axes.erase(entry.index);
  }
  if (!axes.empty()) visit.Grow(index, axes);
}

// A fixed size was most likely that of an earlier tensor. Otherwise it is a multiple of the input's, or meant as it is.
void FollowResize(Visit& visit) {
  const Dims& input = visit.DimsIn(0);
  const std::optional<Resizing> resizing = ResizingOf(visit.inference, input.size());
  if (resizing && resizing->scales) WarnOfOddScales(visit, *resizing);
  if (!resizing || !resizing->sizes) return;
  Dims written = *resizing->sizes;
  std::vector<Entry> entries;
  for (size_t i = 0; i < written.size(); ++i) {
    const size_t axis = resizing->axes[i];
    const bool untouched = written[i] == visit.sizes.Old(input[axis]);
    if (const auto demand = visit.output_demands.find(axis); demand != visit.output_demands.end()) {
      written[i] = Product(demand->second);
    } else if (untouched && axis < 2 && input.size() > 2) {
      written[i] = input[axis];
    } else if (written[i].constant() && (visit.sizes.Varies(input[axis]) || !untouched)) {
      entries.push_back({i, axis, input[axis]});
    }
  }
  // A table that the model resizes follows only where a later node needs it to.
  if (!visit.trace.IsDownstream(visit.node.input(0))) entries.clear();
  const auto varies = [&visit](const Entry& entry) { return visit.sizes.Varies(entry.input); };
  Readings readings(visit, "sizes", written, Text("resizes to ", DimsText(*resizing->sizes)));
  Doubt doubt = std::any_of(entries.begin(), entries.end(), varies) ? Doubt::kWarn : Doubt::kAsk;
  if (!FollowEarlierSizes(visit, written, entries, readings)) {
    Readings probe(visit, "", written, "");
    doubt = FollowRatios(visit, written, entries, probe) ? Doubt::kAsk : Doubt::kWarn;
    if (doubt == Doubt::kWarn) readings.Keep();
  }
  FollowRatios(visit, written, entries, readings);
  readings.Keep();
  visit.SetList("sizes", readings.Pick(doubt));
}

void FollowImageShape(Visit& visit) {
  const Node& node = visit.node;
  const std::string_view name = node.Is("AffineGrid")  ? "size"
                                : node.Is("MaxUnpool") ? "output_shape"
                                : node.Is("Col2Im")    ? "image_shape"
                                                       : "shape";
  const std::optional<Dims> written = visit.inference.List(name);
  if (!written) return;
  const bool unpools = node.Is("MaxUnpool");
  const bool has_channels = unpools || node.Is("AffineGrid");
  std::vector<Entry> entries = OpenEntries(visit, *written, unpools ? visit.DimsIn(0) : Dims(), has_channels ? 2 : 0);
  Readings readings(visit, std::string(name), *written, Text("makes an image of ", DimsText(*written)));
  if (!FollowEarlierSizes(visit, *written, entries, readings) && unpools)
    FollowRatios(visit, *written, entries, readings);
  // The indices of a MaxUnpool address the image that was pooled.
  if (!unpools) readings.Keep();
  visit.SetList(name, readings.Pick(unpools ? Doubt::kNone : Doubt::kAsk));
}

void FollowTopK(Visit& visit) {
  const Dim size = visit.DimsIn(0)[visit.Axis()];
  const int64_t old_size = visit.sizes.OldNumber(size);
  const std::optional<Dims> written = visit.inference.List("k");
  if (!visit.sizes.Varies(size) || !written || written->size() != 1 || written->front().constant() < 2) return;
  const int64_t k = *written->front().constant();
  Readings readings(visit, "k", *written, Text("picks the top ", k, " of ", old_size));
  if (k == old_size) {
    readings.Follow({size}, "it sorts them all");
    return visit.SetList("k", readings.Pick(Doubt::kNone));
  }
  const Dims earlier = EarlierSizes(visit, k);
  for (const Dim& other : earlier) readings.Follow({other});
  if (k == old_size - 1) readings.Follow({size - 1});
  if (k == old_size / 2) readings.Follow({FloorDivide(size, 2)});
  const bool likely = !earlier.empty() || k == old_size - 1 || k == old_size / 2;
  readings.Keep();
  // A share that someone might have written: a number of hundredths or of sixteenths.
  for (const int64_t parts : {100, 16}) {
    const int64_t share = old_size > 0 ? (k * parts + old_size - 1) / old_size : 0;
    if (share * old_size / parts == k) readings.Follow({FloorDivide(size * share, parts)});
  }
  visit.SetList("k", readings.Pick(likely ? Doubt::kAsk : Doubt::kWarn));
}

void FollowDft(Visit& visit) {
  const Dims& input = visit.DimsIn(0);
  const bool first_by_default = visit.inference.opset() < 20 && !visit.inference.IsGiven("axis");
  const size_t axis = first_by_default ? NormalAxis(1, input.size()) : visit.Axis();
  const std::optional<Dims> written = visit.inference.List("dft_length");
  if (!visit.sizes.Varies(input[axis])) return;
  Dim length = input[axis];
  if (written && written->size() == 1) length = written->front();
  if (length.constant()) {
    Readings readings(visit, "dft_length", {length}, Text("transforms ", length.ToString(), " points"));
    const bool whole = length == visit.sizes.Old(input[axis]);
    if (whole) readings.Follow({input[axis]});
    // The inverse of a one-sided transform, or one that was padded to twice the size.
    for (const Dim& size : EarlierSizes(visit, length, input[axis])) readings.Follow({size});
    for (const Dim& size : {input[axis] * 2, input[axis] * 2 - 1, input[axis] * 2 - 2}) {
      if (visit.sizes.Old(size) == length) readings.Follow({size});
    }
    readings.Keep();
    length = readings.Pick(whole ? Doubt::kWarn : Doubt::kAsk).front();
    visit.SetList("dft_length", {length});
  }
  visit.result_ties = {Ties::Kind::kGathered, {length}};
}

void FollowOneHot(Visit& visit) {
  const std::optional<Dims> depth = visit.inference.In(1).contents;
  if (!depth || depth->size() != 1 || !depth->front().constant()) return;
  const Dim counted = Product(visit.ties[0].factors);
  if (!visit.ties[0].positional() || visit.sizes.Old(counted) != depth->front()) return;
  visit.SetListIn(1, "depth", {counted});
}

}  // namespace onnxsmith::tracing::extent
