// As in a patience diff, nodes that are unique on both sides are paired first, by ever weaker keys, and each pair then
// spreads to its neighbours. A poor pairing makes a diff longer but never wrong: every pair is compared in full.
#include "analysis/diff/matching.h"

#include <algorithm>
#include <array>
#include <map>
#include <tuple>

#include "graph/constants.h"
#include "graph/sorting.h"
#include "tensor/compare.h"

namespace onnxsmith {
namespace {

// 64 bits in wasm too, where size_t would collide among 100,000 nodes.
using Key = uint64_t;

Key Mix(Key key, uint64_t number) {
  key = (key ^ number) * 0x9E3779B97F4A7C15U;
  return key ^ (key >> 29);
}

Key Mix(Key key, std::string_view text) {
  for (const char character : text) key = Mix(key, static_cast<unsigned char>(character));
  return Mix(key, text.size() + 256);
}

Key KeyOfTensor(const Tensor& tensor) {
  return tensor.readable() ? Mix(1, ContentFingerprint(tensor)) : Mix(2, tensor.element_count());
}

// Only a main graph's inputs go by name.
const Value* NamesakeInput(const Value& input, const Graph& other) {
  const Value* namesake = other.is_main() ? other.Resolve(input.name()) : nullptr;
  return namesake != nullptr && namesake->is_input() && !namesake->is_initializer() ? namesake : nullptr;
}

struct NodeKeys {
  Key op = 0;
  Key local = 0;    // With its attributes and constant inputs.
  Key history = 0;  // With everything that it depends on.
  Key name = 0;     // 0 if it has none.
  Key output = 0;   // Its first output's name.
};

// The nodes of one graph, with their keys.
class KeyedNodes {
 public:
  KeyedNodes(const Graph& graph, const Graph& other)
      : nodes(FindCycle(graph).empty() ? TopologicalOrder(graph) : graph.Nodes()) {
    uint64_t position = 0;
    for (const Value* input : graph.FedInputs()) {
      history_.emplace(input, NamesakeInput(*input, other) != nullptr ? Mix(3, input->name()) : Mix(3, ++position));
    }
    for (const Node* node : nodes) keys.emplace(node, KeysOf(*node));
  }

  std::vector<Node*> nodes;
  std::unordered_map<const Node*, NodeKeys> keys;

 private:
  Key KeyOfConstant(const Value* value) {
    const auto [entry, is_new] = constants_.emplace(value, 0);
    if (!is_new || value == nullptr || value->sparse_initializer() != nullptr) return entry->second;
    if (const std::optional<Tensor> tensor = ConstantOf(value)) entry->second = KeyOfTensor(*tensor);
    return entry->second;
  }

  NodeKeys KeysOf(const Node& node) {
    NodeKeys own;
    own.op = Mix(Mix(4, node.op_type()), IsDefaultDomain(node.domain()) ? "" : node.domain());
    Key attributes = 0;  // A sum, since their order means nothing.
    for (const Attribute& attribute : node.attributes()) {
      Key key = Mix(5, attribute.proto.SerializeAsString());
      for (const Tensor& tensor : attribute.tensors) key = Mix(key, KeyOfTensor(tensor));
      attributes += key;
    }
    own.local = Mix(own.op, attributes);
    for (const Value* input : node.inputs()) own.local = Mix(own.local, KeyOfConstant(input));
    own.history = own.local;
    for (const Value* input : node.inputs()) own.history = Mix(own.history, history_[input]);
    for (const Value* output : node.outputs()) {
      if (output != nullptr) history_[output] = Mix(own.history, output->output_index());
    }
    if (!node.name().empty()) own.name = Mix(6, node.name());
    if (node.output() != nullptr) own.output = Mix(7, node.output()->name());
    return own;
  }

  std::unordered_map<const Value*, Key> history_;
  std::unordered_map<const Value*, Key> constants_;
};

}  // namespace

class Matching::GraphMatcher {
 public:
  GraphMatcher(Matching& matching, const Graph& before, const Graph& after)
      : matching_(matching), graphs_{&before, &after}, sides_{KeyedNodes(before, after), KeyedNodes(after, before)} {}

  void Match() {
    matching_.Pair(graphs_[0], graphs_[1]);
    MatchPorts();
    const auto with_names = [](Key key, const NodeKeys& keys) { return Mix(Mix(key, keys.name), keys.output); };
    PairAll([&](const NodeKeys& keys) { return with_names(keys.history, keys); }, Ties::kInOrder);
    PairAll([](const NodeKeys& keys) { return keys.history; });
    PairAll([](const NodeKeys& keys) { return keys.local; });
    Spread(&NodeKeys::local);
    PairAll([&](const NodeKeys& keys) { return with_names(keys.local, keys); });
    Spread(&NodeKeys::local);
    PairAll([](const NodeKeys& keys) { return keys.history; }, Ties::kInOrder);
    PairAll([&](const NodeKeys& keys) { return with_names(keys.op, keys); });
    Spread(&NodeKeys::op);
    PairAll([](const NodeKeys& keys) { return keys.name == 0 ? 0 : Mix(keys.op, keys.name); });
    PairAll([](const NodeKeys& keys) { return keys.output == 0 ? 0 : Mix(keys.op, keys.output); });
    Spread(&NodeKeys::op);
    PairAll([](const NodeKeys& keys) { return keys.output == 0 ? 0 : Mix(keys.name, keys.output); });
    MatchSubgraphs();
  }

 private:
  enum class Ties { kSkip, kInOrder };
  using KeyOf = std::function<Key(const NodeKeys&)>;  // 0 for none.
  using Likeness = Key NodeKeys::*;

  // Inputs pair by name, and those left over by position if there are as many on both sides.
  void MatchPorts() {
    std::vector<Value*> inputs[2] = {graphs_[0]->FedInputs(), graphs_[1]->FedInputs()};
    for (const Value* input : inputs[0]) PairValues(input, NamesakeInput(*input, *graphs_[1]));
    for (auto& side : inputs) std::erase_if(side, [&](const Value* input) { return matching_.Twin(input) != nullptr; });
    if (inputs[0].size() == inputs[1].size() || !graphs_[0]->is_main()) {
      for (size_t index = 0; index < std::min(inputs[0].size(), inputs[1].size()); ++index) {
        PairValues(inputs[0][index], inputs[1][index]);
      }
    }
    const std::vector<Port>& outputs = graphs_[0]->outputs();
    for (size_t index = 0; index < outputs.size(); ++index) {
      const Value* other = graphs_[0]->is_main() ? graphs_[1]->Resolve(outputs[index].value->name()) : nullptr;
      if (other == nullptr && outputs.size() == graphs_[1]->outputs().size())
        other = graphs_[1]->outputs()[index].value;
      if (other != nullptr && other->is_output()) edges_.emplace_back(outputs[index].value, other);
    }
  }

  void PairValues(const Value* before, const Value* after) {
    if (matching_.Pair(before, after)) forks_.emplace_back(before, after);
  }

  void PairNodes(const Node& before, const Node& after) {
    if (!matching_.Pair(&before, &after)) return;
    for (size_t index = 0; index < before.outputs().size(); ++index)
      PairValues(before.output(index), after.output(index));
    for (size_t index = 0; index < before.inputs().size(); ++index) {
      if (before.input(index) != nullptr && after.input(index) != nullptr) {
        edges_.emplace_back(before.input(index), after.input(index));
      }
    }
  }

  bool IsFree(const Node* node, int side) const {
    return node != nullptr && &node->graph() == graphs_[side] && matching_.Twin(node) == nullptr;
  }

  void PairAmong(const std::vector<Node*>& before, const std::vector<Node*>& after, const KeyOf& key_of, Ties ties) {
    std::map<Key, std::array<std::vector<const Node*>, 2>> groups;
    for (const int side : {0, 1}) {
      for (const Node* node : side == 0 ? before : after) {
        const Key key = IsFree(node, side) ? key_of(sides_[side].keys.at(node)) : 0;
        if (key != 0) groups[key][side].push_back(node);
      }
    }
    for (const auto& [key, group] : groups) {
      if (ties == Ties::kSkip && (group[0].size() > 1 || group[1].size() > 1)) continue;
      for (size_t index = 0; index < std::min(group[0].size(), group[1].size()); ++index) {
        PairNodes(*group[0][index], *group[1][index]);
      }
    }
  }

  void PairAll(const KeyOf& key_of, Ties ties = Ties::kSkip) {
    PairAmong(sides_[0].nodes, sides_[1].nodes, key_of, ties);
  }

  // A slot has one producer but a value may have many readers, so going backward is surer and comes first.
  void Spread(Likeness likeness) {
    for (size_t edge = 0, fork = 0; edge < edges_.size() || fork < forks_.size();) {
      if (edge < edges_.size()) {
        const Node* before = edges_[edge].first->producer();
        const Node* after = edges_[edge++].second->producer();
        if (!IsFree(before, 0) || !IsFree(after, 1)) continue;
        if (sides_[0].keys.at(before).*likeness == sides_[1].keys.at(after).*likeness) PairNodes(*before, *after);
      } else {
        const auto [before, after] = forks_[fork++];
        PairAmong(
            before->Consumers(), after->Consumers(), [&](const NodeKeys& keys) { return keys.*likeness; }, Ties::kSkip);
      }
    }
  }

  void MatchSubgraphs() {
    for (const Node* node : sides_[0].nodes) {
      const Node* twin = matching_.Twin(node);
      if (twin == nullptr) continue;
      for (const Attribute& attribute : node->attributes()) {
        const Attribute* other = attribute.graphs.empty() ? nullptr : twin->attribute(attribute.name());
        if (other == nullptr) continue;
        for (size_t index = 0; index < std::min(attribute.graphs.size(), other->graphs.size()); ++index) {
          if (matching_.Twin(other->graphs[index]) != nullptr) continue;
          GraphMatcher(matching_, *attribute.graphs[index], *other->graphs[index]).Match();
        }
      }
    }
  }

  Matching& matching_;
  const Graph* graphs_[2];
  KeyedNodes sides_[2];
  std::vector<std::pair<const Value*, const Value*>> edges_;  // Read in the same place, so their producers may pair.
  std::vector<std::pair<const Value*, const Value*>> forks_;  // Paired, so their readers may pair.
};

Matching::Matching(const Model& before, const Model& after) {
  GraphMatcher(*this, before.graph(), after.graph()).Match();
  PairFunctions(before, after);
  PairConstants(before);
}

bool Matching::Pair(const void* before, const void* after) {
  if (before == nullptr || after == nullptr || twins_.contains(before) || twins_.contains(after)) return false;
  twins_[before] = after;
  twins_[after] = before;
  return true;
}

void Matching::PairFunctions(const Model& before, const Model& after) {
  const auto key_of = [](const Graph* function) {
    const onnx::FunctionProto& header = function->function_header();
    return std::tuple(header.domain(), header.name(), header.overload());
  };
  std::multimap<std::tuple<std::string, std::string, std::string>, const Graph*> free;
  for (const Graph* function : after.functions()) free.emplace(key_of(function), function);
  for (const Graph* function : before.functions()) {
    const auto namesake = free.lower_bound(key_of(function));
    if (namesake == free.end() || namesake->first != key_of(function)) continue;
    GraphMatcher(*this, *function, *free.extract(namesake).mapped()).Match();
  }
}

// Initializers pair where paired nodes read them, those of one name first, and then by name alone.
void Matching::PairConstants(const Model& before) {
  const auto pair_initializers = [&](const Value* left, const Value* right, bool needs_same_name) {
    if (left == nullptr || right == nullptr || !left->is_initializer() || !right->is_initializer()) return;
    if (Twin(&left->graph()) == &right->graph() && (!needs_same_name || left->name() == right->name()))
      Pair(left, right);
  };
  const std::vector<Node*> nodes = before.AllNodes();
  for (const bool needs_same_name : {true, false}) {
    for (const Node* node : nodes) {
      const Node* twin = Twin(node);
      for (size_t index = 0; twin != nullptr && index < node->inputs().size(); ++index) {
        pair_initializers(node->input(index), twin->input(index), needs_same_name);
      }
    }
  }
  for (const Graph* graph : before.AllGraphs()) {
    const Graph* twin = Twin(graph);
    if (twin == nullptr) continue;
    for (const Value* value : graph->Initializers()) pair_initializers(value, twin->Resolve(value->name()), true);
    for (size_t index = 0; index < std::min(graph->outputs().size(), twin->outputs().size()); ++index) {
      pair_initializers(graph->outputs()[index].value, twin->outputs()[index].value, false);
    }
  }
}

}  // namespace onnxsmith
