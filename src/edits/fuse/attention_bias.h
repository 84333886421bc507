// The masks and biases of an attention block as one bias. They stay as the exporter computed them, so any padding
// holds.
#pragma once

#include "edits/fuse/attention_block.h"
#include "edits/fuse/fusion.h"

namespace onnxsmith {

// Lists of one number each, which depend on nothing that the fused operator replaces.
struct ScoreSizes {
  Value* batch;
  Value* queries;
  Value* keys;
};

// What the block's steps add to the scaled scores, as [batch or 1, heads or 1, queries, keys]; null if nothing. Nodes
// that read the shape of the scores get it from `sizes` instead, and the graph then needs sorting.
Value* BuildBias(Fusion& fusion, NodeBuilder& add, const AttentionBlock& block, const ScoreSizes& sizes);

// Whether the bias is minus infinity wherever a key comes after its query, for queries that are the last of the keys.
bool IsProvablyCausal(const AttentionBlock& block, Shapes& shapes);

// False if the bias is shown to be finite.
bool MayBeInfinite(const Value& bias);

}  // namespace onnxsmith
