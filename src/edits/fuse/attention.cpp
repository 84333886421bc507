// Before: an attention block, with perhaps a cache and repeated key heads. After: Attention, MultiHeadAttention or
// GroupQueryAttention, with all its masks as one bias.
#include <algorithm>
#include <cmath>

#include "edits/fuse/attention_bias.h"
#include "edits/fuse/attention_sources.h"
#include "graph/rewiring.h"
#include "rules/einsum.h"
#include "tensor/element_codec.h"

namespace onnxsmith {
namespace {

// `value` with other leading axes. One of their sizes may be -1.
Value& WithLeadingAxes(NodeBuilder& add, Value& value, const Shape& sizes) {
  Value& matrix = add.Add("Shape", {&value}, {IntAttribute("start", -2)});
  return add.ReshapeExactly(value, sizes.empty() ? matrix : add.Concat({&List(add, sizes), &matrix}, 0));
}

HeadOperands OperandsOf(NodeBuilder& add, const AttentionBlock& block, Shapes& shapes) {
  Value* query = block.scores->input(0);
  for (const auto [node, index, kind] : block.steps) {
    if (kind == ScoreStep::Kind::kQueryFactor) query = &add.Add("Mul", {query, node->input(1 - index)});
  }
  const auto by_head = [&](Value* operand, int64_t heads) {
    return shapes.DimsOf(*operand)->size() == 4 ? operand : &WithLeadingAxes(add, *operand, {-1, heads});
  };
  return {by_head(query, block.heads), by_head(block.scores->input(1), block.key_heads),
          by_head(block.mixing->input(1), block.key_heads)};
}

// It needs queries and keys of one length, and sizes that its kernels have.
bool FitsGroupQueryAttention(const Sources& sources) {
  return !sources.memory_by_head && sources.query.features() % 8 == 0 &&
         sources.query.features() == sources.value.features() &&
         sources.query.SizeOf(Role::kPosition) == sources.key.SizeOf(Role::kPosition);
}

class AttentionWriter {
 public:
  AttentionWriter(Fusion& fusion, NodeBuilder& add, const AttentionBlock& block, const Sources& sources)
      : fusion_(&fusion),
        add_(&add),
        block_(&block),
        sources_(&sources),
        scores_(fusion.shapes.DimsOf(*block.scores->output()).value()),
        type_(fusion.shapes.ElementTypeOf(*block.scores->output())),
        query_(sources.query_by_head ? sources.query.value : &Pack(add, sources.query)),
        key_(sources.memory_by_head ? sources.key.value : &Pack(add, sources.key)),
        value_(sources.memory_by_head ? sources.value.value : &Pack(add, sources.value)) {}

  void Write(bool groups_queries, bool is_causal) {
    const bool has_cache = sources_->key_cache != nullptr;
    if (has_cache) AnswerCacheShapes();
    sizes_ = {&fusion_->SizeOf(*add_, *query_, 0), &fusion_->SizeOf(*add_, *query_, sources_->query_by_head ? 2 : 1),
              &fusion_->SizeOf(*add_, *key_, sources_->memory_by_head ? 2 : 1)};
    if (has_cache)
      sizes_.keys = &add_->Add("Add", {&fusion_->SizeOf(*add_, *PastOf(sources_->key_cache), 2), sizes_.keys});
    Value* bias = BuildBias(*fusion_, *add_, *block_, sizes_);
    if (bias != nullptr) bias = &Revived(*bias);
    Node& fused = !fusion_->for_runtime ? AddStandard(bias)
                  : groups_queries      ? AddGroupQueries(bias, is_causal)
                                        : AddMultiHead(bias);
    fused.SetAttribute(FloatAttribute("scale", static_cast<float>(sources_->scale)));
    if (block_->cap != 0) fused.SetAttribute(FloatAttribute("softcap", static_cast<float>(block_->cap)));
    if (has_cache) {
      fused.SetOutput(1, sources_->key_cache->output());
      fused.SetOutput(2, sources_->value_cache->output());
      RemoveWithUnreadInputs(*sources_->key_cache);
      RemoveWithUnreadInputs(*sources_->value_cache);
    }
    const bool stacks_groups = fusion_->for_runtime && !groups_queries && sources_->group() > 1;
    add_->Replace(*block_->mixing, ResultOf(stacks_groups ? Unstacked(*fused.output()) : *fused.output()));
  }

 private:
  Value& Number(double number) { return add_->Constant("number", Tensor::Scalar(type_, number)); }
  static Value* PastOf(const Node* cache) { return cache != nullptr ? cache->input(0) : nullptr; }

  // The fused operator makes the joined cache, but the queries or the masks may need its length before that.
  void AnswerCacheShapes() {
    for (const auto& [cache, added] :
         {std::pair(sources_->key_cache, key_), std::pair(sources_->value_cache, value_)}) {
      Value& count = add_->Add("Shape", {added}, {IntAttribute("start", 1), IntAttribute("end", 2)});
      Value& growth = add_->Concat({&List(*add_, {0, 0}), &count, &List(*add_, {0})}, 0);
      AnswerShapeReaders(*add_, *cache->output(), add_->Add("Add", {&add_->Add("Shape", {PastOf(cache)}), &growth}));
    }
  }

  // Makes a row in which every key is masked give what it gave before.
  Value& Revived(Value& bias) {
    if (!fusion_->for_runtime) {
      // ONNX's operator zeroes rows of minus infinity, but ONNX Runtime's kernel those of the lowest float too.
      const double lowest = -LargestFinite(type_);
      return add_->Add("Where", {&add_->Add("Equal", {&bias, &Number(lowest)}),
                                 &Number(lowest * (type_ == kFloat32 ? 0.5 : 0.999)), &bias});
    }
    if (!block_->zeroes_dead_rows || !MayBeInfinite(bias)) return bias;
    alive_ = &add_->Add("Greater", {&add_->Reduce("ReduceMax", bias, -1, true), &Number(-INFINITY)});
    return add_->Add("Where", {alive_, &bias, &Number(0)});
  }

  Node& AddStandard(Value* bias) {
    std::vector<Attribute> attributes;
    if (!sources_->query_by_head)
      attributes = {IntAttribute("q_num_heads", sources_->query.heads()),
                    IntAttribute("kv_num_heads", sources_->key.heads())};
    if (fusion_->shapes.ElementTypeOf(*block_->softmax->output()) != type_)
      attributes.push_back(IntAttribute("softmax_precision", kFloat32));
    return fusion_->Add(*add_, "Attention",
                        {query_, key_, value_, bias, PastOf(sources_->key_cache), PastOf(sources_->value_cache)},
                        attributes);
  }

  // It has one key for each head. So the queries that share a key are stacked as further rows of one head.
  Node& AddMultiHead(Value* bias) {
    const int64_t group = sources_->group();
    const int64_t heads = sources_->key.heads();
    Value* query = query_;
    if (group > 1) {
      Value& split = add_->Reshape(*query, {0, 0, heads, group, sources_->query.features()});
      query = &add_->Reshape(add_->Transpose(split, {0, 3, 1, 2, 4}), {0, -1, heads * sources_->query.features()});
      if (bias != nullptr) bias = &Stacked(*bias);
    }
    return fusion_->Add(
        *add_, "ms:MultiHeadAttention",
        {query, key_, value_, nullptr, nullptr, bias, PastOf(sources_->key_cache), PastOf(sources_->value_cache)},
        {IntAttribute("num_heads", heads)});
  }

  Value& Stacked(Value& bias) {
    if (DimAt(fusion_->shapes.DimsOf(bias), 1) == Dim(1))
      return add_->Add("Tile", {&bias, &List(*add_, {1, 1, sources_->group(), 1})});
    Value& for_each_head = add_->Add("Expand", {&bias, &List(*add_, {sources_->query.heads(), 1, 1})});
    return add_->Reshape(for_each_head, {0, sources_->key.heads(), -1, 0});
  }

  Value& Unstacked(Value& result) {
    const int64_t features = sources_->value.features();
    Value& shape = add_->Concat({sizes_.batch, &List(*add_, {sources_->group()}), sizes_.queries,
                                 &List(*add_, {sources_->key.heads(), features})},
                                0);
    return add_->Reshape(add_->Transpose(add_->ReshapeExactly(result, shape), {0, 2, 3, 1, 4}),
                         {0, 0, sources_->query.heads() * features});
  }

  // It takes lengths, which know nothing of padding on the left. So every sequence is given in full, with the bias.
  Node& AddGroupQueries(Value* bias, bool is_causal) {
    Value& total = add_->Cast(*sizes_.keys, kInt32);
    Value& last = add_->Add("Sub", {&total, &add_->Constant("one", Tensor::Scalar(kInt32, 1))});
    Node& fused = fusion_->Add(
        *add_, "ms:GroupQueryAttention",
        {query_, key_, value_, PastOf(sources_->key_cache), PastOf(sources_->value_cache),
         &add_->Add("Expand", {&last, sizes_.batch}), &total, nullptr, nullptr, nullptr, bias},
        {IntAttribute("num_heads", sources_->query.heads()), IntAttribute("kv_num_heads", sources_->key.heads())});
    for (size_t index = 1; index <= 2 && sources_->key_cache == nullptr; ++index)
      fused.SetOutput(index, &add_->graph().NewValue(fused.name() + "_present"));
    if (!is_causal) {
      fused.SetAttribute(IntAttribute("causal", 0));
      fusion_->WarnOnce(fused, " needs ONNX Runtime 1.31 or later, as its mask is not plainly causal.");
    }
    if (sources_->key_cache != nullptr && scores_.front() != 1) {
      fusion_->WarnOnce(fused,
                        " refuses a batch of several that adds several tokens to a filled cache. If you need "
                        "that, set chunkedBatches.");
    }
    return fused;
  }

  // In the layout of the product that it replaces.
  Value& ResultOf(Value& attended) {
    Value* result = &attended;
    if (alive_ != nullptr && DimAt(fusion_->shapes.DimsOf(*alive_), 1) == Dim(1))
      result = &add_->Add("Mul", {result, &add_->Cast(add_->Squeeze(*std::exchange(alive_, nullptr), {1}), type_)});
    if (!sources_->query_by_head) result = &Unpack(*add_, *result, sources_->query.heads(), sources_->value.features());
    if (alive_ != nullptr) result = &add_->Add("Mul", {result, &add_->Cast(*alive_, type_)});
    if (scores_.size() == 4) return *result;
    Shape leading;
    for (size_t axis = 0; axis + 2 < scores_.size(); ++axis)
      leading.push_back(axis == 0 ? -1 : *scores_[axis].constant());
    return WithLeadingAxes(*add_, *result, leading);
  }

  Fusion* fusion_;
  NodeBuilder* add_;
  const AttentionBlock* block_;
  const Sources* sources_;
  Dims scores_;
  ElementType type_;
  Value* query_;
  Value* key_;
  Value* value_;
  ScoreSizes sizes_ = {};
  // For each query, whether any key is left to it.
  Value* alive_ = nullptr;
};

Obstacle Fuse(Fusion& fusion, const AttentionBlock& block) {
  NodeBuilder add(block.mixing->graph(), block.mixing, StemOf(*block.softmax));
  const Sources sources = FindSources(fusion, block, OperandsOf(add, block, fusion.shapes));
  if (!std::isnormal(static_cast<float>(sources.scale))) return "its scale is outside the range of float32";
  const bool may_group = FitsGroupQueryAttention(sources) && !(fusion.chunked_batches && sources.key_cache != nullptr);
  if (fusion.for_runtime && block.cap != 0 && !may_group)
    return "only GroupQueryAttention caps scores, and that does not fit it";
  const bool is_causal = IsProvablyCausal(block, fusion.shapes);
  const bool groups = may_group && (block.cap != 0 || (sources.group() > 1 && is_causal));
  AttentionWriter(fusion, add, block, sources).Write(groups, is_causal);
  return "";
}

}  // namespace

void SpellOutEinsums(Fusion& fusion, Node& node) {
  for (Node* einsum : EinsumsAround(node)) {
    NodeBuilder add(*einsum);
    const std::vector<Value*> results = rules::EinsumByProducts(*einsum, add, fusion.shapes);
    if (!results.empty()) add.Replace(*einsum, *results.front());
  }
}

void FuseAttention(Fusion& fusion, Node& node) {
  const auto found = FindAttention(node, fusion.shapes);
  const AttentionBlock* block = std::get_if<AttentionBlock>(&found);
  const Obstacle obstacle = block != nullptr ? Fuse(fusion, *block) : std::get<Obstacle>(found);
  if (!obstacle.empty()) fusion.report->unfused.push_back({&node, obstacle});
}

}  // namespace onnxsmith
