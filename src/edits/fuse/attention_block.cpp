#include "edits/fuse/attention_block.h"

#include <algorithm>
#include <cmath>

#include "edits/fuse/fusion.h"
#include "edits/fuse/head_layout.h"
#include "graph/constants.h"
#include "operators/views.h"

namespace onnxsmith {
namespace {

constexpr int kLongestChain = 12;
// Added to this, any score is lost in rounding, so putting it in a score's place is the same as adding it.
constexpr double kAbsorbingFill = -1e9;
// Against any ordinary score, this still gives a weight of zero.
constexpr double kMaskingFill = -1e4;

bool IsProductOfActivations(const Node& node) {
  return OperatorName(node) == "MatMul" && !ConstantOf(node.input(0)) && !ConstantOf(node.input(1));
}

// The nodes from a product of activations up to `value`, the last first.
bool FindChain(const Value* value, std::vector<std::pair<Node*, size_t>>& chain, int& budget) {
  Node* maker = value != nullptr ? value->producer() : nullptr;
  if (maker == nullptr || std::ssize(chain) > kLongestChain || --budget < 0) return false;
  const bool is_product = IsProductOfActivations(*maker);
  if (!is_product && !HasTrait(*maker, trait::kPointwise | trait::kReshapes)) return false;
  const size_t operands = HasTrait(*maker, trait::kBroadcasts) ? maker->inputs().size() : 1;
  for (size_t index = 0; index < operands; ++index) {
    chain.emplace_back(maker, index);
    if (is_product || FindChain(maker->input(index), chain, budget)) return true;
    chain.pop_back();
  }
  return false;
}

// The one reader that is not a Shape, and whether there are those too.
std::pair<Node*, bool> OnlyDataReader(const Value& value) {
  std::vector<Node*> readers;
  for (const Use& use : value.uses()) {
    if (!use.node->Is("Shape")) readers.push_back(use.node);
  }
  return {readers.size() == 1 && !value.is_output() ? readers.front() : nullptr, readers.size() < value.uses().size()};
}

// Whether a mask is cut from a constant whose first column is true, as a causal one is.
bool KeepsFirstKey(const Value* mask, Shapes& shapes) {
  for (int step = 0; step < kLongestChain && mask != nullptr; ++step) {
    if (const std::optional<Tensor> table = ConstantOf(mask);
        table && table->rank() > 0 && table->element_count() > 0) {
      for (uint64_t at = 0; at < table->element_count(); at += static_cast<uint64_t>(table->shape().back())) {
        if (table->Doubles(at, 1).front() != 1) return false;
      }
      return true;
    }
    const Node* maker = mask->producer();
    if (maker == nullptr || !(maker->Is("Cast") || maker->Is("Slice"))) return false;
    const size_t rank = shapes.DimsOf(*mask).value_or(Dims()).size();
    const Operands operands(*maker);
    const auto axes = maker->Is("Slice") ? operands.Axes(rank) : std::vector<size_t>();
    if (!axes || (std::ranges::count(*axes, rank - 1) > 0 && operands.ConstantList("starts") != Shape(axes->size(), 0)))
      return false;
    mask = maker->input(0);
  }
  return false;
}

// Takes in the steps between the product and the Softmax.
Obstacle ReadChain(const std::vector<std::pair<Node*, size_t>>& chain, AttentionBlock& block, Shapes& shapes) {
  int biases = 0;
  bool has_weak_mask = false;
  for (const auto& [node, index] : chain) {
    const auto [reader, has_shape_readers] = OnlyDataReader(*node->output());
    if (reader == nullptr) return "its scores are read elsewhere too";
    block.reshapes_scores = block.reshapes_scores || HasTrait(*node, trait::kReshapes);
    block.needs_full_scores = block.needs_full_scores || has_shape_readers || block.reshapes_scores;
    const std::string_view name = OperatorName(*node);
    const std::optional<double> fill = name == "Where" && index > 0 ? ScalarOf(node->input(3 - index)) : std::nullopt;
    if (const auto scaling = ScalingOf(*node, shapes)) {
      block.scale *= scaling->first;
    } else if (name == "Add" || (name == "Sub" && index == 0) || (fill && *fill * block.scale <= kAbsorbingFill)) {
      ++biases;
    } else if (fill && *fill * block.scale <= kMaskingFill && index == 1 && KeepsFirstKey(node->input(0), shapes)) {
      ++biases;
      has_weak_mask = true;
    } else if (name == "Where") {
      return "its mask replaces scores, and gives other weights than a bias would where a whole row is masked";
    } else if (node != block.scores && !HasTrait(*node, trait::kReshapes)) {
      return Text("its scores pass through ", Describe(*node));
    }
  }
  if (has_weak_mask && biases > 1)
    return "its two masks give other weights than a bias would where a whole row is masked";
  block.has_bias = biases > 0;
  return "";
}

// Follows the weights to the product that mixes the values.
Obstacle FindMixing(AttentionBlock& block) {
  const Value* weights = block.softmax->output();
  for (int step = 0; step < kLongestChain; ++step) {
    const std::vector<Node*> readers = weights->Consumers();
    const auto guard = std::ranges::find_if(readers, [weights](const Node* node) {
      const Node* test = node->Is("Where") ? MadeBy(node->input(0), "IsNaN") : nullptr;
      return test != nullptr && test->input(0) == weights && node->input(2) == weights &&
             ScalarOf(node->input(1)) == 0 && test->output()->SoleConsumer() != nullptr;
    });
    const bool is_guarded = guard != readers.end();
    if (readers.size() != (is_guarded ? 2U : 1U) || weights->is_output()) return "its weights are read elsewhere too";
    Node* next = is_guarded ? *guard : readers.front();
    block.zeroes_dead_rows = block.zeroes_dead_rows || is_guarded;
    if (OperatorName(*next) == "MatMul" && next->input(0) == weights && next->input(1) != weights) {
      block.mixing = next;
      return "";
    }
    if (!is_guarded && !HasTrait(*next, trait::kReshapes)) return Text("its weights pass through ", Describe(*next));
    weights = next->output();
  }
  return "its weights meet no values";
}

Obstacle CheckShapes(const AttentionBlock& block, Shapes& shapes) {
  const std::optional<Dims> scores = shapes.DimsOf(*block.scores->output());
  const std::optional<Dims> normalized = shapes.DimsOf(*block.softmax->input(0));
  const auto mixed = normalized ? MixedAxesOf(Operands(*block.softmax), normalized->size()) : std::nullopt;
  if (!scores || !mixed) return "the number of its axes is unknown";
  if (scores->size() != 3 && scores->size() != 4) return Text("its scores have ", scores->size(), " axes");
  if (*mixed != std::vector{normalized->size() - 1}) return "its Softmax is not over the keys";
  // A bias can only match the scores or be smaller, unless they have an axis of 1 for it to stretch.
  const Dims weights = shapes.DimsOf(*block.mixing->input(0)).value_or(Dims());
  const auto stays = [&block](const Dim& before, const Dim& after) {
    return before == after || (!block.reshapes_scores && before != 1 && !after.constant());
  };
  if (!std::ranges::equal(*scores, weights, stays) || !stays(scores->back(), normalized->back()) ||
      (MadeBy(block.mixing->input(0), "Softmax") == nullptr && weights.size() != normalized->size() &&
       weights.back() != normalized->back())) {
    return "its scores change their shape on the way";
  }
  const ElementType type = shapes.ElementTypeOf(*block.scores->output());
  if (type != kFloat32 && type != kFloat16) return "it is neither float32 nor float16";
  const Dims queries = shapes.DimsOf(*block.scores->input(0)).value_or(Dims());
  const Dims keys = shapes.DimsOf(*block.scores->input(1)).value_or(Dims());
  const Dims values = shapes.DimsOf(*block.mixing->input(1)).value_or(Dims());
  for (const Dims* operand : {&queries, &keys, &values}) {
    if (operand->size() != scores->size() || (operand->front() == 1) != (scores->front() == 1))
      return "its queries, keys and values are broadcast against each other";
    if (!(*operand)[operand->size() - (operand == &keys ? 2 : 1)].constant() ||
        (scores->size() == 4 && !(*operand)[1].constant()))
      return "the number or the size of its heads is not fixed";
  }
  return scores->size() == 4 && (queries[1] != (*scores)[1] || keys[1] != values[1]) ? "its numbers of heads differ"
                                                                                     : "";
}

// The first and the end of the positions that a Range, perhaps unsqueezed, lays along `axis` from the back.
std::optional<std::pair<Dim, Dim>> PositionsAlong(const Value* value, size_t axis, Shapes& shapes) {
  const Dims dims = value != nullptr ? shapes.DimsOf(*value).value_or(Dims()) : Dims();
  if (dims.size() < axis || Product(dims) != dims[dims.size() - axis]) return std::nullopt;
  while (value != nullptr && value->producer() != nullptr && HasTrait(*value->producer(), trait::kReshapes))
    value = value->producer()->input(0);
  const Node* range = MadeBy(value, "Range");
  if (range == nullptr || range->inputs().size() != 3 || shapes.ContentsOf(*range->input(2)) != Dims{1})
    return std::nullopt;
  const std::optional<Dims> first = shapes.ContentsOf(*range->input(0));
  const std::optional<Dims> end = shapes.ContentsOf(*range->input(1));
  return first && end ? std::optional(std::pair(first->front(), end->front())) : std::nullopt;
}

bool ImpliesCausality(const Value* allowed, const Dim& queries, const Dim& keys, Shapes& shapes, int depth) {
  const Node* maker = allowed != nullptr && depth < 6 ? allowed->producer() : nullptr;
  if (maker == nullptr) return false;
  const auto implied_by = [&](size_t index) {
    return ImpliesCausality(maker->input(index), queries, keys, shapes, depth + 1);
  };
  if (maker->Is("And")) return implied_by(0) || implied_by(1);
  if (maker->Is("Expand")) return implied_by(0);
  if (!maker->Is("LessOrEqual") && !maker->Is("GreaterOrEqual")) return false;
  const size_t key_side = maker->Is("LessOrEqual") ? 0 : 1;
  return PositionsAlong(maker->input(key_side), 1, shapes) == std::pair(Dim(0), keys) &&
         PositionsAlong(maker->input(1 - key_side), 2, shapes) == std::pair(keys - queries, keys);
}

}  // namespace

std::variant<AttentionBlock, Obstacle> FindAttention(Node& softmax, Shapes& shapes) {
  std::vector<std::pair<Node*, size_t>> chain;
  int budget = 256;
  if (OperatorName(softmax) != "Softmax" || softmax.output() == nullptr || !FindChain(softmax.input(0), chain, budget))
    return Obstacle();
  AttentionBlock block = {chain.back().first, nullptr, &softmax};
  Obstacle obstacle = FindMixing(block);
  if (obstacle.empty()) obstacle = ReadChain(chain, block, shapes);
  if (obstacle.empty()) obstacle = CheckShapes(block, shapes);
  if (obstacle.empty() && &block.scores->graph() != &block.mixing->graph()) obstacle = "it lies in several scopes";
  if (!obstacle.empty()) return obstacle;
  return block;
}

bool IsProvablyCausal(const Value& bias, const Dim& queries, const Dim& keys, Shapes& shapes) {
  const Node* choice = MadeBy(&bias, "Where");
  return choice != nullptr && ScalarOf(choice->input(2)) == -INFINITY &&
         ImpliesCausality(choice->input(0), queries, keys, shapes, 0);
}

}  // namespace onnxsmith
