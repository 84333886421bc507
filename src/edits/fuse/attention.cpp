// Before: an attention block, with perhaps a cache and repeated key heads. After: Attention, MultiHeadAttention or
// GroupQueryAttention. Its masks stay as the exporter computed them, and go in as one bias, so any padding holds.
#include <algorithm>
#include <cmath>
#include <map>

#include "edits/fuse/attention_block.h"
#include "edits/fuse/fusion.h"
#include "edits/fuse/head_layout.h"
#include "graph/rewiring.h"
#include "operators/operands.h"
#include "tensor/element_codec.h"

namespace onnxsmith {
namespace {

// The earliest layout that is [batch, heads, position, features].
std::optional<HeadLayout> EarliestByHead(const std::vector<HeadLayout>& layouts) {
  const auto found =
      std::find_if(layouts.rbegin(), layouts.rend(), [](const HeadLayout& each) { return each.IsByHead(); });
  return found != layouts.rend() ? std::optional(*found) : std::nullopt;
}

// The Concat of a cache and new entries where the layouts end, if nothing else waits for its result.
Node* CacheBehind(const std::vector<HeadLayout>& layouts, const Graph& graph, Shapes& shapes) {
  Node* join = layouts.back().IsByHead() ? MadeBy(layouts.back().value, "Concat") : nullptr;
  if (join == nullptr || join->inputs().size() != 2 || Operands(*join).Axis(4) != 2U || &join->graph() != &graph ||
      join->input(0)->producer() != nullptr || !join->input(0)->is_input() || join->output()->uses().size() != 1) {
    return nullptr;
  }
  const Dims added = shapes.DimsOf(*join->input(1)).value_or(Dims());
  return added.size() == 4 && added[1].constant() && added[3].constant() && shapes.DimsOf(*join->input(0)) ? join
                                                                                                           : nullptr;
}

// Where the fused operator takes its operands from.
struct Sources {
  HeadLayout query;
  HeadLayout key;
  HeadLayout value;
  double scale;
  // Both or neither.
  Node* key_cache = nullptr;
  Node* value_cache = nullptr;
  // As [batch, heads, position, features], and not packed.
  bool memory_by_head = false;
  bool query_by_head = false;

  bool is_grouped() const { return key.heads() != query.heads(); }
};

Sources FindSources(Fusion& fusion, const AttentionBlock& block, bool through_repeats) {
  using enum Role;
  const auto trace = [&](Value& value, std::vector<Role> roles, TraceLimits limits) {
    if (fusion.shapes.DimsOf(value)->size() == 3) std::erase(roles, kHead);
    return TraceLayouts(value, roles, fusion.shapes, limits);
  };
  const std::vector<Role> by_head = {kBatch, kHead, kPosition, kFeature};
  const auto queries = trace(*block.scores->input(0), by_head, {true, false});
  const auto keys = trace(*block.scores->input(1), {kBatch, kHead, kFeature, kPosition}, {true, through_repeats});
  const auto values = trace(*block.mixing->input(1), by_head, {false, through_repeats});
  Sources sources = {BestToPack(queries), BestToPack(keys), BestToPack(values), block.scale};
  double key_scale = sources.key.scale;
  Node* key_cache = CacheBehind(keys, block.mixing->graph(), fusion.shapes);
  Node* value_cache = CacheBehind(values, block.mixing->graph(), fusion.shapes);
  if (key_cache != nullptr && value_cache != nullptr && key_cache != value_cache) {
    std::tie(sources.key_cache, sources.value_cache, key_scale) = std::tuple(key_cache, value_cache, keys.back().scale);
    sources.key = BestToPack(trace(*key_cache->input(1), by_head, {}));
    sources.value = BestToPack(trace(*value_cache->input(1), by_head, {}));
  } else if (const auto [key, value] = std::pair(EarliestByHead(keys), EarliestByHead(values));
             key && value && PackingTransposes(sources.key) && PackingTransposes(sources.value) &&
             !(fusion.for_runtime && key->heads() != sources.query.heads())) {
    // As the keys of cross-attention come from their cache, which packing would copy at every step.
    std::tie(sources.key, sources.value, key_scale) = std::tuple(*key, *value, key->scale);
    sources.memory_by_head = true;
    sources.query_by_head = !fusion.for_runtime;
    if (sources.query_by_head) sources.query = EarliestByHead(queries).value();
  }
  sources.scale *= sources.query.scale * key_scale;
  return sources;
}

bool HasOperatorFor(const Sources& sources, bool for_runtime) {
  if (sources.key.heads() != sources.value.heads()) return false;
  return !for_runtime || !sources.is_grouped() ||
         (sources.query.features() % 8 == 0 && sources.query.features() == sources.value.features() &&
          sources.query.SizeOf(Role::kPosition) == sources.key.SizeOf(Role::kPosition));
}

class AttentionWriter {
 public:
  AttentionWriter(Fusion& fusion, const AttentionBlock& block, const Sources& sources)
      : fusion_(&fusion),
        block_(&block),
        sources_(&sources),
        add_(block.mixing->graph(), block.mixing, StemOf(*block.softmax)),
        scores_(fusion.shapes.DimsOf(*block.scores->output()).value()),
        type_(fusion.shapes.ElementTypeOf(*block.scores->output())),
        query_(sources.query_by_head ? sources.query.value : &Pack(add_, sources.query)),
        key_(sources.memory_by_head ? sources.key.value : &Pack(add_, sources.key)),
        value_(sources.memory_by_head ? sources.value.value : &Pack(add_, sources.value)) {}

  void Write() {
    Value* bias = block_->has_bias ? &SumOfMasks() : nullptr;
    const bool is_causal = bias != nullptr && block_->zeroes_dead_rows &&
                           IsProvablyCausal(*bias, scores_[scores_.size() - 2], scores_.back(), fusion_->shapes);
    if (bias != nullptr) bias = &Revived(Stretched(*bias));
    Node& fused = !fusion_->for_runtime    ? AddStandard(bias)
                  : sources_->is_grouped() ? AddGroupQueries(bias, is_causal)
                                           : AddMultiHead(bias);
    fused.SetAttribute(FloatAttribute("scale", static_cast<float>(sources_->scale)));
    if (sources_->key_cache != nullptr) {
      fused.SetOutput(1, sources_->key_cache->output());
      fused.SetOutput(2, sources_->value_cache->output());
      RemoveWithUnreadInputs(*sources_->key_cache);
      RemoveWithUnreadInputs(*sources_->value_cache);
    }
    add_.Replace(*block_->mixing, ResultOf(fused));
  }

 private:
  Value& Number(double number) { return add_.Constant("number", Tensor::Scalar(type_, number)); }
  Value& List(const Shape& numbers) { return add_.Constant("sizes", Tensor::Int64List(numbers)); }
  Value* PastOf(const Node* cache) const { return cache != nullptr ? cache->input(0) : nullptr; }
  Value& QueryCount() { return fusion_->SizeOf(add_, *query_, sources_->query_by_head ? 2 : 1); }

  Value& KeyCount() {
    Value& added = fusion_->SizeOf(add_, *key_, sources_->memory_by_head ? 2 : 1);
    if (sources_->key_cache == nullptr) return added;
    return add_.Add("Add", {&fusion_->SizeOf(add_, *PastOf(sources_->key_cache), 2), &added});
  }

  // The steps from the scores to the Softmax are run on zeros in place of the scores.
  Value& SumOfMasks() {
    Value& scores = *block_->scores->output();
    const Node& first = *scores.uses().begin()->node;
    if (!block_->needs_full_scores && scores.SoleConsumer() != nullptr && first.Is("Add") &&
        first.output() == block_->softmax->input(0))
      return *first.input(first.input(0) == &scores ? 1 : 0);
    Value* zeros = &Number(0);
    if (block_->needs_full_scores) {
      std::vector<Value*> sizes = {&fusion_->SizeOf(add_, *query_, 0), &QueryCount(), &KeyCount()};
      if (scores_.size() == 4) sizes.insert(sizes.begin() + 1, &List({sources_->query.heads()}));
      full_shape_ = &add_.Concat(sizes, 0);
      zeros = &add_.Add("Expand", {zeros, full_shape_});
    }
    // Copies are made, since what is known of the old values' shapes no longer holds.
    std::map<const Value*, Value*> copies = {{&scores, zeros}};
    Value& sum = CopyOf(*block_->softmax->input(0), copies);
    return block_->reshapes_scores && fusion_->shapes.DimsOf(*block_->softmax->input(0)) != scores_
               ? add_.Add("Reshape", {&sum, full_shape_})
               : sum;
  }

  // `value` as it would be with other scores. Only what comes after them in the graph can depend on them.
  Value& CopyOf(Value& value, std::map<const Value*, Value*>& copies) {
    if (copies.contains(&value)) return *copies[&value];
    const Node* maker = value.producer();
    if (maker == nullptr || &maker->graph() != &add_.graph() || !block_->scores->IsBefore(*maker) ||
        maker->outputs().size() != 1 || !IsDefaultDomain(maker->domain()) || !maker->Subgraphs().empty())
      return value;
    std::vector<Value*> inputs;
    for (Value* input : maker->inputs()) inputs.push_back(input != nullptr ? &CopyOf(*input, copies) : nullptr);
    return *(copies[&value] =
                 inputs == maker->inputs() ? &value : &add_.Add(maker->op_type(), inputs, maker->attributes()));
  }

  // Runtimes want four axes, and broadcast only the first two.
  Value& Stretched(Value& bias) {
    const std::optional<Dims> dims = fusion_->shapes.DimsOf(bias);
    Value* result = &bias;
    const bool has_queries = DimAt(dims, -2) == scores_[scores_.size() - 2];
    const bool has_keys = DimAt(dims, -1).value_or(1) != 1 || scores_.back() == 1;
    if (!has_queries || !has_keys || dims->size() != scores_.size()) {
      std::vector<Value*> sizes = {&List(Shape(scores_.size() - 2, 1)), &QueryCount(),
                                   has_keys ? &List({1}) : &KeyCount()};
      result = &add_.Add("Expand", {result, &add_.Concat(sizes, 0)});
    }
    return scores_.size() == 4 ? *result : add_.Unsqueeze(*result, {1});
  }

  // Makes a row in which every key is masked give what it gave before.
  Value& Revived(Value& bias) {
    if (!fusion_->for_runtime) {
      // ONNX's operator zeroes rows of minus infinity, but ONNX Runtime's kernel those of the lowest float too.
      const double lowest = -LargestFinite(type_);
      return add_.Add("Where", {&add_.Add("Equal", {&bias, &Number(lowest)}),
                                &Number(lowest * (type_ == kFloat32 ? 0.5 : 0.999)), &bias});
    }
    if (!block_->zeroes_dead_rows) return bias;
    alive_ = &add_.Add("Greater", {&add_.Add("ReduceMax", {&bias, &List({-1})}), &Number(-INFINITY)});
    return add_.Add("Where", {alive_, &bias, &Number(0)});
  }

  Node& AddTrimmed(std::string_view name, std::vector<Value*> inputs, std::vector<Attribute> attributes) {
    while (inputs.back() == nullptr) inputs.pop_back();
    return fusion_->Add(add_, name, std::move(inputs), std::move(attributes));
  }

  Node& AddStandard(Value* bias) {
    std::vector<Attribute> heads;
    if (!sources_->query_by_head)
      heads = {IntAttribute("q_num_heads", sources_->query.heads()),
               IntAttribute("kv_num_heads", sources_->key.heads())};
    return AddTrimmed("Attention",
                      {query_, key_, value_, bias, PastOf(sources_->key_cache), PastOf(sources_->value_cache)}, heads);
  }

  Node& AddMultiHead(Value* bias) {
    return AddTrimmed(
        "ms:MultiHeadAttention",
        {query_, key_, value_, nullptr, nullptr, bias, PastOf(sources_->key_cache), PastOf(sources_->value_cache)},
        {IntAttribute("num_heads", sources_->query.heads())});
  }

  // It takes lengths, which know nothing of padding on the left. So every sequence is given in full, with the bias.
  Node& AddGroupQueries(Value* bias, bool is_causal) {
    Value& total = add_.Cast(KeyCount(), kInt32);
    Value& last = add_.Add("Sub", {&total, &add_.Constant("one", Tensor::Scalar(kInt32, 1))});
    Value& lasts = add_.Add("Expand", {&last, &fusion_->SizeOf(add_, *query_, 0)});
    Node& fused = AddTrimmed(
        "ms:GroupQueryAttention",
        {query_, key_, value_, PastOf(sources_->key_cache), PastOf(sources_->value_cache), &lasts, &total, nullptr,
         nullptr, nullptr, bias},
        {IntAttribute("num_heads", sources_->query.heads()), IntAttribute("kv_num_heads", sources_->key.heads())});
    for (size_t index = 1; index <= 2 && sources_->key_cache == nullptr; ++index)
      fused.SetOutput(index, &add_.graph().NewValue(fused.name() + "_present"));
    if (!is_causal) fused.SetAttribute(IntAttribute("causal", 0));
    if (fusion_->counts["GroupQueryAttention"] > 1) return fused;
    if (!is_causal)
      fusion_->warnings.push_back(Describe(fused) +
                                  " needs ONNX Runtime 1.31 or later, as its mask is not plainly causal.");
    if (sources_->key_cache != nullptr && scores_.front() != 1) {
      fusion_->warnings.push_back("ONNX Runtime refuses to run " + Describe(fused) +
                                  " on a batch of several that adds several tokens to a filled cache. Fuse to ONNX's "
                                  "own operators if you need that.");
    }
    return fused;
  }

  // In the layout of the product that it replaces.
  Value& ResultOf(const Node& fused) {
    Value* result = fused.output();
    if (alive_ != nullptr && DimAt(fusion_->shapes.DimsOf(*alive_), 1) == Dim(1))
      result = &add_.Add("Mul", {result, &add_.Cast(add_.Squeeze(*std::exchange(alive_, nullptr), {1}), type_)});
    if (scores_.size() == 4 && !sources_->query_by_head)
      result = &Unpack(add_, *result, sources_->query.heads(), sources_->value.features());
    if (alive_ == nullptr) return *result;
    return add_.Add("Mul", {result, &add_.Cast(scores_.size() == 4 ? *alive_ : add_.Squeeze(*alive_, {1}), type_)});
  }

  Fusion* fusion_;
  const AttentionBlock* block_;
  const Sources* sources_;
  NodeBuilder add_;
  Dims scores_;
  ElementType type_;
  Value* query_;
  Value* key_;
  Value* value_;
  Value* full_shape_ = nullptr;
  // For each query, whether any key is left to it.
  Value* alive_ = nullptr;
};

}  // namespace

void FuseAttention(Fusion& fusion, Node& node) {
  auto found = FindAttention(node, fusion.shapes);
  if (const AttentionBlock* block = std::get_if<AttentionBlock>(&found)) {
    for (const bool through_repeats : {true, false}) {
      const Sources sources = FindSources(fusion, *block, through_repeats);
      if (HasOperatorFor(sources, fusion.for_runtime)) return AttentionWriter(fusion, *block, sources).Write();
    }
    found = "no operator takes its shared keys";
  }
  if (const Obstacle& obstacle = std::get<Obstacle>(found); !obstacle.empty())
    fusion.unfused.push_back({node.name(), node.output()->name(), Describe(node), obstacle});
}

}  // namespace onnxsmith
