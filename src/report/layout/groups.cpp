#include "report/layout/groups.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "graph/model.h"
#include "report/layout/name_scopes.h"
#include "support/text.h"

namespace onnxsmith {
namespace {

// A frame around fewer nodes hides nothing worth hiding.
constexpr size_t kSmallestGroup = 4;

// Nodes go by their place in running order.
using Places = std::vector<int>;

// Orders sets of nodes so that each follows those it reads. A set runs whole once all that it reads has run; when none
// can, the set with the earliest waiting node runs as far as it is able.
class SetScheduler {
 public:
  // `readers` and `set_of` are indexed alike, and every reader comes after what it reads.
  SetScheduler(std::vector<Places> readers, std::vector<int> set_of, size_t set_count)
      : readers_(std::move(readers)),
        set_of_(std::move(set_of)),
        waiting_(set_of_.size()),
        done_(set_of_.size()),
        blocked_(set_count),
        ready_(set_count) {}

  std::vector<Places> Run() {
    for (size_t node = 0; node < readers_.size(); ++node) {
      for (const int reader : readers_[node]) {
        ++waiting_[reader];
        if (set_of_[reader] != set_of_[node]) ++blocked_[set_of_[reader]];
      }
    }
    for (int node = 0; node < std::ssize(set_of_); ++node) {
      if (waiting_[node] == 0) ready_[set_of_[node]].push_back(node);
      if (blocked_[set_of_[node]] == 0) whole_.insert(set_of_[node]);
    }
    std::vector<Places> pieces;
    for (size_t earliest = 0; earliest < done_.size();) {
      const int set = whole_.empty() ? set_of_[earliest] : *whole_.begin();
      whole_.erase(set);
      pieces.push_back(RunSet(set));
      while (earliest < done_.size() && done_[earliest]) ++earliest;
    }
    return pieces;
  }

 private:
  Places RunSet(int set) {
    Places& ready = ready_[set];
    // The list grows as it is walked.
    for (size_t next = 0; next < ready.size();) {
      const int node = ready[next++];
      done_[node] = true;
      for (const int reader : readers_[node]) {
        const int other = set_of_[reader];
        if (--waiting_[reader] == 0) ready_[other].push_back(reader);
        if (other != set && --blocked_[other] == 0) whole_.insert(other);
      }
    }
    std::sort(ready.begin(), ready.end());
    return std::exchange(ready, {});
  }

  std::vector<Places> readers_;
  std::vector<int> set_of_;
  std::vector<int> waiting_;
  std::vector<bool> done_;
  std::vector<int> blocked_;
  std::vector<Places> ready_;
  std::set<int> whole_;
};

class Grouper {
 public:
  explicit Grouper(const std::vector<Node*>& nodes)
      : nodes_(nodes), scopes_(NameScopesOf(nodes)), readers_(nodes.size()), local_(nodes.size(), -1) {
    std::vector<int> place_of(nodes[0]->model().node_id_limit(), -1);
    for (int place = 0; place < std::ssize(nodes); ++place) {
      for (const Value* value : nodes[place]->Reads()) {
        const int producer = value->producer() != nullptr ? place_of[value->producer()->id()] : -1;
        if (producer >= 0) readers_[producer].push_back(place);
      }
      place_of[nodes[place]->id()] = place;
    }
  }

  std::vector<Group> Run() {
    Places all(nodes_.size());
    std::iota(all.begin(), all.end(), 0);
    AddGroup(all, 0, 0);
    return std::move(groups_);
  }

 private:
  size_t SharedDepth(const Places& places) const {
    const NameScope& first = scopes_[places[0]];
    auto end = first.end();
    for (const int place : places) {
      end = std::mismatch(first.begin(), end, scopes_[place].begin(), scopes_[place].end()).first;
    }
    return static_cast<size_t>(end - first.begin());
  }

  std::string ScopeText(int place, size_t from, size_t to) const {
    std::string text;
    for (size_t depth = from; depth < to; ++depth) text += Text(depth > from ? "/" : "", scopes_[place][depth]);
    return text;
  }

  // Splits by the name at `depth`. A node with none is a piece by itself.
  std::vector<Places> Pieces(const Places& places, size_t depth) {
    std::map<std::string_view, int> set_named;
    std::vector<int> set_of;
    int set_count = 0;
    for (int index = 0; index < std::ssize(places); ++index) {
      const NameScope& scope = scopes_[places[index]];
      set_of.push_back(scope.size() > depth ? set_named.try_emplace(scope[depth], set_count).first->second : set_count);
      if (set_of.back() == set_count) ++set_count;
      local_[places[index]] = index;
    }
    std::vector<Places> readers(places.size());
    for (size_t index = 0; index < places.size(); ++index) {
      for (const int reader : readers_[places[index]]) {
        if (local_[reader] >= 0) readers[index].push_back(local_[reader]);
      }
    }
    for (const int place : places) local_[place] = -1;
    auto pieces = SetScheduler(std::move(readers), std::move(set_of), static_cast<size_t>(set_count)).Run();
    for (Places& piece : pieces) {
      for (int& index : piece) index = places[index];
    }
    return pieces;
  }

  // Recurses once for each level of a name, and those are limited.
  size_t AddGroup(const Places& places, size_t parent, size_t parent_depth) {
    const size_t index = groups_.size();
    const size_t depth = SharedDepth(places);
    Group group;
    group.parent = parent;
    group.key = ScopeText(places[0], 0, depth);
    group.title = ScopeText(places[0], parent_depth, depth);
    if (const int piece = ++pieces_named_[group.key]; piece > 1) {
      group.key += Text(";", piece);
      group.title += Text(" (", piece, ")");
    }
    for (const int place : places) group.nodes.push_back(nodes_[place]);
    groups_.push_back(std::move(group));
    for (const Places& piece : Pieces(places, depth)) {
      if (piece.size() >= kSmallestGroup) {
        const size_t child = AddGroup(piece, index, depth);
        groups_[index].members.push_back({nullptr, child});
      } else {
        for (const int place : piece) groups_[index].members.push_back({nodes_[place], 0});
      }
    }
    return index;
  }

  const std::vector<Node*>& nodes_;
  std::vector<NameScope> scopes_;
  std::vector<Places> readers_;
  std::vector<int> local_;
  std::map<std::string, int> pieces_named_;
  std::vector<Group> groups_;
};

}  // namespace

std::vector<Group> GroupByNameScope(const std::vector<Node*>& nodes) {
  return nodes.empty() ? Ungrouped(nodes) : Grouper(nodes).Run();
}

std::vector<Group> Ungrouped(const std::vector<Node*>& nodes) {
  std::vector<Group> groups(1);
  groups[0].nodes = nodes;
  for (Node* node : nodes) groups[0].members.push_back({node, 0});
  return groups;
}

}  // namespace onnxsmith
