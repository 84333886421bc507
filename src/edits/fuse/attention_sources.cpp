#include "edits/fuse/attention_sources.h"

#include <algorithm>
#include <set>

#include "edits/fuse/columns.h"
#include "operators/operands.h"

namespace onnxsmith {
namespace {

// The earliest layout that is [batch, heads, position, features].
std::optional<HeadLayout> EarliestByHead(const std::vector<HeadLayout>& layouts) {
  const auto found =
      std::find_if(layouts.rbegin(), layouts.rend(), [](const HeadLayout& each) { return each.IsByHead(); });
  return found != layouts.rend() ? std::optional(*found) : std::nullopt;
}

// The Concat of a cache and new entries where the layouts end.
Node* CacheBehind(const std::vector<HeadLayout>& layouts, const Graph& graph, Shapes& shapes) {
  Node* join = layouts.back().IsByHead() ? MadeBy(layouts.back().value, "Concat") : nullptr;
  if (join == nullptr || join->inputs().size() != 2 || Operands(*join).Axis(4) != 2U || &join->graph() != &graph ||
      join->input(0)->producer() != nullptr || !join->input(0)->is_input()) {
    return nullptr;
  }
  const Dims added = shapes.DimsOf(*join->input(1)).value_or(Dims());
  return added.size() == 4 && added[1].constant() && added[3].constant() && shapes.DimsOf(*join->input(0)) ? join
                                                                                                           : nullptr;
}

// Whether the block needs the joined cache for more than its keys or values, so that the fused operator cannot make it.
// Its own Shape does not count, since that is answered from the parts.
bool IsNeededEarlier(const Node& join, const Node& other_join, const AttentionBlock& block) {
  std::set<const Node*> seen;
  for (std::vector<const Value*> pending = {join.output()}; !pending.empty();) {
    const Value* value = pending.back();
    pending.pop_back();
    for (const auto [reader, index] : value->uses()) {
      const bool is_product = reader == block.scores || reader == block.mixing;
      if (reader == &other_join || (is_product && index == 0) || &reader->graph() != &join.graph()) return true;
      if (is_product || !reader->IsBefore(*block.mixing) || (value == join.output() && reader->Is("Shape")) ||
          !seen.insert(reader).second)
        continue;
      for (const Value* result : reader->outputs()) {
        if (result != nullptr) pending.push_back(result);
      }
    }
  }
  return false;
}

// Then the product's weights can be put in the packed order, which costs nothing when the model runs.
bool IsCutFromProduct(const Value* value) {
  constexpr int kMostSteps = 8;
  if (MadeBy(value, "Gather Split Slice Squeeze") == nullptr) return false;
  for (int step = 0; step < kMostSteps && value->producer() != nullptr && MovesColumns(*value->producer()); ++step)
    value = value->producer()->input(0);
  return MadeBy(value, "MatMul Add") != nullptr;
}

}  // namespace

Sources FindSources(Fusion& fusion, const AttentionBlock& block, const HeadOperands& operands) {
  using enum Role;
  const std::vector<Role> by_head = {kBatch, kHead, kPosition, kFeature};
  const auto trace_memory = [&](bool through_repeats) {
    return std::pair(TraceLayouts(*operands.transposed_key, {kBatch, kHead, kFeature, kPosition}, fusion.shapes,
                                  {true, through_repeats}),
                     TraceLayouts(*operands.value, by_head, fusion.shapes, {false, through_repeats}));
  };
  const auto queries = TraceLayouts(*operands.query, by_head, fusion.shapes, {true, false});
  auto [keys, values] = trace_memory(true);
  if (BestToPack(keys).heads() != BestToPack(values).heads() || keys.back().heads() != values.back().heads())
    std::tie(keys, values) = trace_memory(false);
  Sources sources = {BestToPack(queries), BestToPack(keys), BestToPack(values), block.scale};
  double key_scale = sources.key.scale;
  Node* key_cache = CacheBehind(keys, block.mixing->graph(), fusion.shapes);
  Node* value_cache = CacheBehind(values, block.mixing->graph(), fusion.shapes);
  if (key_cache != nullptr && value_cache != nullptr && key_cache != value_cache &&
      !IsNeededEarlier(*key_cache, *value_cache, block) && !IsNeededEarlier(*value_cache, *key_cache, block)) {
    std::tie(sources.key_cache, sources.value_cache, key_scale) = std::tuple(key_cache, value_cache, keys.back().scale);
    sources.key = BestToPack(TraceLayouts(*key_cache->input(1), by_head, fusion.shapes, {}));
    sources.value = BestToPack(TraceLayouts(*value_cache->input(1), by_head, fusion.shapes, {}));
  } else if (const auto [key, value] = std::pair(EarliestByHead(keys), EarliestByHead(values));
             key && value && key->heads() == value->heads() && PackingTransposes(sources.key) &&
             PackingTransposes(sources.value) && !IsCutFromProduct(value->value)) {
    // As the keys of cross-attention come from their cache, which packing would copy at every step.
    std::tie(sources.key, sources.value, key_scale) = std::tuple(*key, *value, key->scale);
    sources.memory_by_head = true;
    sources.query_by_head = !fusion.for_runtime;
    if (sources.query_by_head) sources.query = EarliestByHead(queries).value();
  }
  sources.scale *= sources.query.scale * key_scale;
  return sources;
}

}  // namespace onnxsmith
