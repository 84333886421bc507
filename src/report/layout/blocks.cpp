// Each new group is a stretch of its parent's members in running order, so no path can leave it and come back.
#include "report/layout/blocks.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <span>

#include "graph/model.h"
#include "report/layout/cards.h"
#include "support/text.h"

namespace onnxsmith {
namespace {

// A group that holds most of the graph is open in the first view, and has to fit on a screen.
constexpr size_t kMostOuterParts = 20;
constexpr size_t kMostInnerParts = 60;
constexpr size_t kPartsInSection = 12;
constexpr size_t kSmallestBlock = 4;
constexpr size_t kSmallestRun = 8;
constexpr size_t kLongestBlock = 512;

// A node, or a group of parts.
struct Part {
  std::vector<Node*> nodes;
  std::vector<Part> parts;
  std::string key;  // Only a name scope has one yet.
  std::string title;
  uint64_t signature = 0;  // The same for the same operators, in any order.
  bool is_block = false;   // One of several alike.
};

using Parts = std::vector<Part>;

Part Gathered(std::span<Part> parts, std::string title) {
  Part whole;
  whole.title = std::move(title);
  for (Part& part : parts) {
    whole.nodes.insert(whole.nodes.end(), part.nodes.begin(), part.nodes.end());
    whole.signature += part.signature;
    whole.parts.push_back(std::move(part));
  }
  return whole;
}

Part PartOf(const std::vector<Group>& groups, const Group& group) {
  Parts parts;
  for (const Group::Member& member : group.members) {
    if (member.node == nullptr) {
      parts.push_back(PartOf(groups, groups[member.group]));
    } else {
      parts.emplace_back().nodes = {member.node};
      parts.back().signature = std::hash<std::string>()(member.node->op_type());
    }
  }
  Part whole = Gathered(parts, group.title);
  whole.key = group.key;
  return whole;
}

// "layer.0 – layer.11", if it begins and ends with a group.
std::string RangeTitle(std::span<const Part> parts, std::string otherwise) {
  if (parts.front().title.empty() || parts.back().title.empty()) return otherwise;
  const bool alike = parts.front().signature == parts.back().signature;
  const bool named = !parts.front().key.empty() && !parts.back().key.empty();
  return alike || named ? Text(parts.front().title, " – ", parts.back().title) : otherwise;
}

// Parts from `first` up to `end` that repeat with a period.
struct Repeat {
  size_t first;
  size_t end;
  size_t period;

  size_t count() const { return (end - first) / period; }
  size_t saving() const { return (count() - 1) * period; }
};

// Those that explain most come first.
std::vector<Repeat> RepeatsIn(const Parts& parts) {
  std::vector<uint64_t> signatures;
  for (const Part& part : parts) signatures.push_back(part.signature);
  std::vector<Repeat> repeats;
  for (size_t period = 1; period <= std::min(parts.size() / 2, kLongestBlock); ++period) {
    for (size_t first = 0; first + 2 * period <= parts.size();) {
      size_t end = first + period;
      while (end < parts.size() && signatures[end] == signatures[end - period]) ++end;
      if (end - first >= 2 * period) repeats.push_back({first, end, period});
      first = end - period + 1;
    }
  }
  std::stable_sort(repeats.begin(), repeats.end(),
                   [](const Repeat& a, const Repeat& b) { return a.saving() > b.saving(); });
  return repeats;
}

class Folder {
 public:
  explicit Folder(const std::vector<Node*>& nodes)
      : node_count_(nodes.size()), part_of_node_(nodes[0]->model().node_id_limit(), -1) {}

  // Recurses once for each level of groups. A new level divides its parent's parts at least in two.
  void Fold(Part& whole, bool seeks_repeats) {
    const size_t most = 2 * whole.nodes.size() > node_count_ ? kMostOuterParts : kMostInnerParts;
    if (seeks_repeats && whole.parts.size() > most) GatherRepeats(whole.parts);
    if (whole.parts.size() > most) GatherLooseNodes(whole.parts);
    if (whole.parts.size() > most) GatherSections(whole.parts);
    int section = 0;
    for (Part& part : whole.parts) {
      if (part.parts.empty()) continue;
      if (part.title.empty()) part.title = Text("Part ", ++section);
      Fold(part, !part.key.empty() || part.is_block);
    }
  }

 private:
  // At each index, how many earlier parts are still read from there on.
  std::vector<int> Crossings(const Parts& parts) {
    std::vector<size_t> last_reader(parts.size());
    for (size_t index = 0; index < parts.size(); ++index) {
      last_reader[index] = index;
      for (const Node* node : parts[index].nodes) {
        part_of_node_[node->id()] = static_cast<int>(index);
        for (const Value* value : node->Reads()) {
          const int source = value->producer() != nullptr ? part_of_node_[value->producer()->id()] : -1;
          if (source >= 0) last_reader[source] = index;
        }
      }
    }
    std::vector<int> crossings(parts.size() + 1);
    for (size_t index = 0; index < parts.size(); ++index) {
      ++crossings[index + 1];
      --crossings[last_reader[index] + 1];
      for (const Node* node : parts[index].nodes) part_of_node_[node->id()] = -1;
    }
    std::partial_sum(crossings.begin(), crossings.end(), crossings.begin());
    return crossings;
  }

  static size_t Narrowest(const std::vector<int>& crossings, size_t first, size_t last) {
    const auto choices = std::span(crossings).subspan(first, last - first + 1);
    return first + static_cast<size_t>(std::min_element(choices.begin(), choices.end()) - choices.begin());
  }

  // Repeats that do not overlap, in running order, each a whole number of periods that begin where little crosses.
  std::vector<Repeat> ChooseRepeats(const Parts& parts) {
    const std::vector<int> crossings = Crossings(parts);
    std::vector<bool> taken(parts.size());
    std::vector<Repeat> chosen;
    for (Repeat repeat : RepeatsIn(parts)) {
      while (repeat.first < repeat.end && taken[repeat.first]) ++repeat.first;
      size_t end = repeat.first;
      while (end < repeat.end && !taken[end]) ++end;
      repeat.end = end;
      if (repeat.count() < 2) continue;
      const size_t length = repeat.count() * repeat.period;
      repeat.first =
          Narrowest(crossings, repeat.first + repeat.period, repeat.end - length + repeat.period) - repeat.period;
      repeat.end = repeat.first + length;
      size_t node_count = 0;
      for (size_t index = repeat.first; index < repeat.end; ++index) node_count += parts[index].nodes.size();
      if (node_count < kSmallestRun) continue;
      for (size_t index = repeat.first; index < repeat.end; ++index) taken[index] = true;
      chosen.push_back(repeat);
    }
    std::sort(chosen.begin(), chosen.end(), [](const Repeat& a, const Repeat& b) { return a.first < b.first; });
    return chosen;
  }

  static Part RunOf(std::span<Part> parts, size_t period) {
    const size_t count = parts.size() / period;
    const std::string title = Text(count, " similar blocks");
    if (period == 1) return Gathered(parts, RangeTitle(parts, title));
    if (period < kSmallestBlock) return Gathered(parts, title);
    Parts blocks;
    for (size_t block = 0; block < count; ++block) {
      blocks.push_back(Gathered(parts.subspan(block * period, period), Text("Block ", block + 1)));
      blocks.back().is_block = true;
    }
    return Gathered(blocks, title);
  }

  void GatherRepeats(Parts& parts) {
    Parts folded;
    size_t next = 0;
    for (const Repeat& repeat : ChooseRepeats(parts)) {
      while (next < repeat.first) folded.push_back(std::move(parts[next++]));
      folded.push_back(RunOf(std::span(parts).subspan(next, repeat.end - next), repeat.period));
      next = repeat.end;
    }
    while (next < parts.size()) folded.push_back(std::move(parts[next++]));
    parts = std::move(folded);
  }

  // Those between two groups.
  static void GatherLooseNodes(Parts& parts) {
    Parts folded;
    for (size_t first = 0; first < parts.size();) {
      size_t end = first;
      while (end < parts.size() && parts[end].parts.empty()) ++end;
      if (end - first == parts.size()) return;
      if (end - first >= kSmallestBlock) {
        folded.push_back(Gathered(std::span(parts).subspan(first, end - first), ""));
        first = end;
      } else {
        folded.push_back(std::move(parts[first++]));
      }
    }
    parts = std::move(folded);
  }

  void GatherSections(Parts& parts) {
    const std::vector<int> crossings = Crossings(parts);
    const size_t count = std::min(kPartsInSection, (parts.size() + kPartsInSection - 1) / kPartsInSection);
    const size_t leeway = parts.size() / count / 3;
    Parts sections;
    for (size_t section = 1, first = 0; section <= count; ++section) {
      const size_t even = parts.size() * section / count;
      const bool all_alike = section < count && parts[even - 1].signature == parts[even].signature;
      const size_t end = section == count || all_alike ? even : Narrowest(crossings, even - leeway, even + leeway);
      const std::span<Part> stretch = std::span(parts).subspan(first, end - first);
      sections.push_back(Gathered(stretch, RangeTitle(stretch, "")));
      first = end;
    }
    parts = std::move(sections);
  }

  size_t node_count_;
  std::vector<int> part_of_node_;
};

// What only prepares weights, as DequantizeLinear does, often comes first in the file. Here it comes just before its
// first reader, so that it joins that reader's block.
std::vector<Node*> WithWeightsAtTheirReaders(const std::vector<Node*>& nodes) {
  std::vector<bool> waits(nodes[0]->model().node_id_limit());
  std::vector<bool> is_weight = waits;
  const auto is_ready = [&](const Value* value) {
    return IsDrawnInsideReader(*value) || (value->producer() != nullptr && is_weight[value->producer()->id()]);
  };
  std::vector<Node*> order;
  const auto place = [&](Node* reader) {
    for (std::vector<std::pair<Node*, bool>> stack = {{reader, false}}; !stack.empty();) {
      const auto [node, is_prepared] = stack.back();
      stack.pop_back();
      if (is_prepared) order.push_back(node);
      if (is_prepared || !waits[node->id()]) continue;
      waits[node->id()] = false;
      stack.emplace_back(node, true);
      for (const Value* value : node->Reads()) {
        if (value->producer() != nullptr) stack.emplace_back(value->producer(), false);
      }
    }
  };
  for (Node* node : nodes) {
    const auto reads = node->Reads();
    waits[node->id()] = true;
    is_weight[node->id()] = std::all_of(reads.begin(), reads.end(), is_ready);
    if (!is_weight[node->id()]) place(node);
  }
  for (Node* node : nodes) {
    if (waits[node->id()]) place(node);
  }
  return order;
}

size_t AddGroup(Part& whole, size_t parent, int depth, std::vector<Group>& groups) {
  const size_t index = groups.size();
  Group& group = groups.emplace_back();
  group.key = whole.key.empty() && depth > 0 ? Text(";", depth, ";", whole.nodes[0]->id()) : whole.key;
  group.title = whole.title;
  group.parent = parent;
  group.nodes = std::move(whole.nodes);
  for (Part& part : whole.parts) {
    const Group::Member member = part.parts.empty() ? Group::Member{part.nodes[0], 0}
                                                    : Group::Member{nullptr, AddGroup(part, index, depth + 1, groups)};
    groups[index].members.push_back(member);
  }
  return index;
}

}  // namespace

std::vector<Group> GroupIntoBlocks(const std::vector<Node*>& nodes) {
  if (nodes.empty()) return Ungrouped(nodes);
  const std::vector<Group> scopes = GroupByNameScope(WithWeightsAtTheirReaders(nodes));
  Part whole = PartOf(scopes, scopes[0]);
  Folder(nodes).Fold(whole, true);
  std::vector<Group> groups;
  AddGroup(whole, 0, 0, groups);
  return groups;
}

}  // namespace onnxsmith
