#include "edits/fuse/attention_block.h"

#include <algorithm>
#include <cmath>

#include "edits/fuse/fusion.h"
#include "edits/fuse/head_layout.h"
#include "graph/constants.h"
#include "operators/views.h"

namespace onnxsmith {
namespace {

using Kind = ScoreStep::Kind;

constexpr int kLongestChain = 12;
// Added to this, an ordinary score is lost in rounding, so putting it in a score's place is the same as adding it.
constexpr double kAbsorbingFill = -1e9;
// Against any ordinary score, this still gives a weight of zero.
constexpr double kMaskingFill = -1e4;

bool IsProductOfActivations(const Node& node) {
  return IsOneOf(node, "MatMul Einsum") && node.inputs().size() == 2 && !ConstantOf(node.input(0)) &&
         !ConstantOf(node.input(1));
}

// The nodes from a product of activations up to `value`, the last first. The shortest way is taken, since a bias may
// come from a product too.
std::vector<ScoreStep> ChainTo(const Value* value) {
  constexpr size_t kMostWays = 256;
  std::vector<std::vector<ScoreStep>> ways(1);
  for (size_t next = 0; next < std::min(ways.size(), kMostWays); ++next) {
    std::vector<ScoreStep> way = ways[next];
    const Value* end = way.empty() ? value : way.back().node->input(way.back().index);
    Node* maker = end != nullptr ? end->producer() : nullptr;
    if (maker == nullptr || std::ssize(way) > kLongestChain) continue;
    way.push_back({maker, 0});
    if (IsProductOfActivations(*maker)) return way;
    if (!HasTrait(*maker, trait::kPointwise | trait::kReshapes)) continue;
    for (const size_t count = HasTrait(*maker, trait::kBroadcasts) ? maker->inputs().size() : 1;
         way.back().index < count; ++way.back().index)
      ways.push_back(way);
  }
  return {};
}

bool HasOneDataReader(const Value& value) {
  return !value.is_output() && std::ranges::count_if(value.uses(), [](const Use& use) {
                                 return MadeBy(use.node->output(), "Shape") == nullptr;
                               }) == 1;
}

// Half-precision models normalize in float32, as the fused kernels do.
bool IsHarmlessCast(const Node& node, const AttentionBlock& block, Shapes& shapes) {
  const ElementType type = shapes.ElementTypeOf(*node.output());
  return IsOneOf(node, "Cast") && (type == kFloat32 || type == shapes.ElementTypeOf(*block.scores->output()));
}

// Takes in one step, after all that follow it.
Obstacle ReadStep(ScoreStep& step, AttentionBlock& block, Shapes& shapes) {
  const Node& node = *step.node;
  const bool follows_scales = std::all_of(block.steps.data(), &step, [&shapes](const ScoreStep& earlier) {
    return ScalingOf(*earlier.node, shapes).has_value();
  });
  const bool is_pair = node.inputs().size() == 2;
  const std::optional<double> fill = IsOneOf(node, "Where") && step.index > 0 ? ScalarOf(node.input(3 - step.index))
                                     : IsOneOf(node, "Max") && is_pair        ? ScalarOf(node.input(1 - step.index))
                                                                              : std::nullopt;
  if (HasTrait(node, trait::kReshapes)) {
    step.kind = Kind::kView;
  } else if (const auto scaling = ScalingOf(node, shapes)) {
    step.kind = Kind::kScale;
    block.scale *= scaling->first;
  } else if (IsOneOf(node, "Where") && fill && *fill * block.scale <= kMaskingFill) {
    step.kind = *fill * block.scale <= kAbsorbingFill ? Kind::kBias : Kind::kMildMask;
  } else if (IsOneOf(node, "Add") || (IsOneOf(node, "Sub") && step.index == 0) ||
             (fill && *fill * block.scale <= kAbsorbingFill)) {
    step.kind = Kind::kBias;
  } else if (IsOneOf(node, "Mul") && follows_scales &&
             DimAt(shapes.DimsOf(*node.input(1 - step.index)), -1) == Dim(1)) {
    step.kind = Kind::kQueryFactor;
  } else if (IsOneOf(node, "Tanh") && follows_scales) {
    block.cap = block.scale;
  } else if (IsOneOf(node, "Where")) {
    return "its mask replaces scores by a number that leaves them some weight";
  } else if (!IsHarmlessCast(node, block, shapes)) {
    return Text("its scores pass through ", Describe(node));
  }
  if (step.joins_bias() && shapes.ElementTypeOf(*node.output()) != shapes.ElementTypeOf(*block.scores->output()))
    return "its mask has another type than its scores";
  return "";
}

Obstacle ReadSteps(AttentionBlock& block, Shapes& shapes) {
  if (!HasOneDataReader(*block.scores->output())) return "its scores are read elsewhere too";
  for (auto step = block.steps.rbegin(); step != block.steps.rend(); ++step) {
    if (!HasOneDataReader(*step->node->output())) return "its scores are read elsewhere too";
    if (Obstacle obstacle = ReadStep(*step, block, shapes); !obstacle.empty()) return obstacle;
  }
  const auto count = [&block](Kind kind) { return std::ranges::count(block.steps, kind, &ScoreStep::kind); };
  // Float16 has no number that absorbs a score, and beside a second mask the mild number's size matters.
  const bool may_deepen =
      count(Kind::kMildMask) + count(Kind::kBias) == 1 && shapes.ElementTypeOf(*block.scores->output()) == kFloat32;
  if (count(Kind::kMildMask) > 0 && !may_deepen)
    return "its mask replaces scores, and gives other weights than a bias would where a whole row is masked";
  for (auto& [node, index, kind] : block.steps) {
    if (may_deepen && kind == Kind::kBias && node->Is("Where") && ScalarOf(node->input(3 - index)) > kAbsorbingNumber)
      kind = Kind::kMildMask;
  }
  return "";
}

// The Where that turns the NaNs among `weights` into zeros.
Node* GuardOf(const Value* weights) {
  for (Node* node : weights->Consumers()) {
    const Node* test = node->Is("Where") ? MadeBy(node->input(0), "IsNaN") : nullptr;
    if (test != nullptr && test->input(0) == weights && node->input(2) == weights && ScalarOf(node->input(1)) == 0 &&
        test->output()->SoleConsumer() != nullptr)
      return node;
  }
  return nullptr;
}

// The nodes from a Softmax to the first that is no guard, Cast or reshaping; empty if something else reads on the way.
std::vector<Node*> ChainFrom(const Node& softmax) {
  std::vector<Node*> chain;
  for (const Value* weights = softmax.output(); weights != nullptr && std::ssize(chain) < kLongestChain;) {
    Node* guard = GuardOf(weights);
    if (weights->Consumers().size() != (guard != nullptr ? 2U : 1U) || weights->is_output()) return {};
    chain.push_back(guard != nullptr ? guard : weights->Consumers().front());
    if (guard == nullptr && !IsOneOf(*chain.back(), "Cast") && !HasTrait(*chain.back(), trait::kReshapes)) break;
    weights = chain.back()->output();
  }
  return chain;
}

Obstacle FindMixing(AttentionBlock& block, Shapes& shapes) {
  std::vector<Node*> chain = ChainFrom(*block.softmax);
  if (chain.empty()) return "its weights are read elsewhere too";
  block.mixing = chain.back();
  chain.pop_back();
  const Value* weights = (chain.empty() ? block.softmax : chain.back())->output();
  if (!IsOneOf(*block.mixing, "MatMul") || block.mixing->input(0) != weights || block.mixing->input(1) == weights)
    return Text("its weights pass through ", Describe(*block.mixing));
  for (const Node* node : chain) {
    if (node->Is("Cast") && !IsHarmlessCast(*node, block, shapes))
      return Text("its weights pass through ", Describe(*node));
    block.zeroes_dead_rows = block.zeroes_dead_rows || node->Is("Where");
  }
  return "";
}

// Whether a mask is cut to one row at most, as a decoder's is for a single token.
bool HasOneRowAtMost(const Value* mask, Shapes& shapes) {
  const Node* maker = MadeBy(mask, "Cast Slice");
  for (int step = 0; step < kLongestChain && maker != nullptr; ++step, maker = MadeBy(maker->input(0), "Cast Slice")) {
    const size_t rank = shapes.DimsOf(*maker->output()).value_or(Dims()).size();
    if (!maker->Is("Slice") || Operands(*maker).Axes(rank) != std::vector{rank - 2}) continue;
    const std::optional<Dims> first = shapes.ContentsOf(*maker->input(1));
    const std::optional<Dims> end = shapes.ContentsOf(*maker->input(2));
    return first && end && first->front().IsNonNegative() && end->front() - first->front() == 1;
  }
  return false;
}

// A bias can only match the scores or be smaller, unless they have an axis of 1 for it to stretch.
bool KeepsShape(const ScoreStep& step, Shapes& shapes) {
  const Dims before = shapes.DimsOf(*step.node->input(step.index)).value_or(Dims());
  const Dims after = shapes.DimsOf(*step.node->output()).value_or(Dims());
  if (before.size() < 2 || after.size() < 2) return false;
  if (step.kind == Kind::kView) return before.back() == after.back();
  if (before.size() != after.size()) return false;
  for (size_t axis = 0; axis < before.size(); ++axis) {
    if (before[axis] == after[axis] || (before[axis] != 1 && (axis + 2 >= before.size() || !after[axis].constant())))
      continue;
    if (!step.node->Is("Where") || axis + 2 != before.size() || !HasOneRowAtMost(step.node->input(0), shapes))
      return false;
  }
  return true;
}

Obstacle CheckScores(const AttentionBlock& block, Shapes& shapes) {
  const std::optional<Dims> scores = shapes.DimsOf(*block.scores->output());
  const std::optional<Dims> normalized = shapes.DimsOf(*block.softmax->input(0));
  const std::optional<Dims> weights = shapes.DimsOf(*block.mixing->input(0));
  const auto mixed = normalized ? MixedAxesOf(Operands(*block.softmax), normalized->size()) : std::nullopt;
  if (!scores || !mixed || !weights) return "the number of its axes is unknown";
  if (*mixed != std::vector{normalized->size() - 1}) return "its Softmax is not over the keys";
  const bool is_viewed = std::ranges::count(block.steps, Kind::kView, &ScoreStep::kind) > 0 || weights != normalized;
  if (scores->size() < 2 || weights->size() != scores->size() || weights->back() != normalized->back() ||
      !std::ranges::all_of(block.steps, [&shapes](const ScoreStep& step) { return KeepsShape(step, shapes); }) ||
      (is_viewed && !std::equal(scores->begin(), scores->end() - 2, weights->begin()))) {
    return "its scores change their shape on the way";
  }
  const ElementType type = shapes.ElementTypeOf(*block.scores->output());
  if (type != shapes.ElementTypeOf(*block.mixing->output())) return "its keys and values have different types";
  return type != kFloat32 && type != kFloat16 ? "it is neither float32 nor float16" : "";
}

// Where batch and heads share an axis, the width that the result is given later tells how many heads there are.
int64_t HeadsJoinedLater(const Node& mixing, const Dim& all, int64_t features, Shapes& shapes) {
  const Value* result = mixing.output();
  for (int step = 0; step < kLongestChain; ++step) {
    const Node* reader = result->SoleConsumer();
    if (reader == nullptr || reader->input(0) != result ||
        !(IsOneOf(*reader, "Transpose") || HasTrait(*reader, trait::kReshapes)))
      break;
    result = reader->output();
  }
  const int64_t width = DimAt(shapes.DimsOf(*result), -1).value_or(0).constant().value_or(0);
  return width > features && width % features == 0 && DivideExactly(all, width / features) ? width / features : 1;
}

Obstacle CountHeads(AttentionBlock& block, Shapes& shapes) {
  const Dims scores = shapes.DimsOf(*block.scores->output()).value();
  const Dims queries = shapes.DimsOf(*block.scores->input(0)).value_or(Dims());
  const Dims keys = shapes.DimsOf(*block.scores->input(1)).value_or(Dims());
  const Dims values = shapes.DimsOf(*block.mixing->input(1)).value_or(Dims());
  const size_t leading = scores.size() - 2;
  for (const Dims* operand : {&queries, &keys, &values}) {
    if (operand->size() != scores.size() || (leading > 0 && (operand->front() == 1) != (scores.front() == 1)))
      return "its queries, keys and values are broadcast against each other";
    if (!((*operand)[operand == &keys ? leading : leading + 1].constant() > 0) ||
        !ConstantsOf(std::span(*operand).first(leading).subspan(std::min<size_t>(leading, 1))))
      return "the number or the size of its heads is not fixed";
  }
  for (size_t axis = 1; axis < leading; ++axis) {
    // Query heads that share a key must lie together.
    if (queries[axis] != scores[axis] || keys[axis] != values[axis] || keys[axis] == 0 ||
        (keys[axis] != 1 && block.key_heads != block.heads))
      return "its numbers of heads differ";
    block.heads *= *queries[axis].constant();
    block.key_heads *= *keys[axis].constant();
  }
  if (leading == 1)
    block.heads = block.key_heads = HeadsJoinedLater(*block.mixing, scores[0], *values.back().constant(), shapes);
  return "";
}

}  // namespace

std::variant<AttentionBlock, Obstacle> FindAttention(Node& softmax, Shapes& shapes) {
  const std::vector<ScoreStep> chain =
      IsOneOf(softmax, "Softmax") ? ChainTo(softmax.input(0)) : std::vector<ScoreStep>();
  if (chain.empty()) return Obstacle();
  AttentionBlock block = {chain.back().node, nullptr, &softmax, {chain.rbegin() + 1, chain.rend()}};
  Obstacle obstacle = block.scores->Is("MatMul") ? FindMixing(block, shapes) : "its Einsum is no plain product";
  if (obstacle.empty()) obstacle = ReadSteps(block, shapes);
  if (obstacle.empty()) obstacle = CheckScores(block, shapes);
  if (obstacle.empty()) obstacle = CountHeads(block, shapes);
  if (obstacle.empty() && &block.scores->graph() != &block.mixing->graph()) obstacle = "it lies in several scopes";
  if (!obstacle.empty()) return obstacle;
  return block;
}

std::vector<Node*> EinsumsAround(Node& softmax) {
  const std::vector<ScoreStep> before =
      IsOneOf(softmax, "Softmax") ? ChainTo(softmax.input(0)) : std::vector<ScoreStep>();
  const std::vector<Node*> after = before.empty() ? std::vector<Node*>() : ChainFrom(softmax);
  if (after.empty()) return {};
  std::vector<Node*> products = {before.back().node, after.back()};
  std::erase_if(products, [](const Node* node) { return MadeBy(node->output(), "Einsum") == nullptr; });
  return products;
}

}  // namespace onnxsmith
