// Where a fused attention takes its queries, keys, values and cache from.
#pragma once

#include "edits/fuse/attention_block.h"
#include "edits/fuse/fusion.h"
#include "edits/fuse/head_layout.h"

namespace onnxsmith {

// The operands of a block's products, each with four axes.
struct HeadOperands {
  Value* query;
  Value* transposed_key;
  Value* value;
};

struct Sources {
  HeadLayout query;
  HeadLayout key;
  HeadLayout value;
  double scale;
  // The Concats of a cache and its new entries: both or neither.
  Node* key_cache = nullptr;
  Node* value_cache = nullptr;
  // As [batch, heads, position, features], and not packed.
  bool memory_by_head = false;
  bool query_by_head = false;

  int64_t group() const { return query.heads() / key.heads(); }
};

Sources FindSources(Fusion& fusion, const AttentionBlock& block, const HeadOperands& operands);

}  // namespace onnxsmith
