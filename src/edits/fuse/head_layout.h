// Follows the batch, head, position and feature axes of a query, key or value back through reshapes and transposes, by
// their symbolic sizes. So attention is matched by meaning, however an exporter spells its layouts.
#pragma once

#include <optional>
#include <vector>

#include "analysis/shapes.h"
#include "edits/common/node_builder.h"

namespace onnxsmith {

// In the order of the packed form, [batch, position, heads * features]. A group is the heads that share a key.
enum class Role { kBatch, kPosition, kHead, kGroup, kFeature };

// One of the values that the same elements pass through.
struct HeadLayout {
  struct Part {
    Role role;
    Dim size;
  };

  Value* value;
  // What each axis of `value` is made of, the slowest part first. Parts of size 1 are left out.
  std::vector<std::vector<Part>> axes;
  // Times this, its elements are those of the value at which the trace began.
  double scale = 1;

  Dim SizeOf(Role role) const;
  int64_t heads() const { return (SizeOf(Role::kHead) * SizeOf(Role::kGroup)).constant().value_or(0); }
  int64_t features() const { return SizeOf(Role::kFeature).constant().value_or(0); }
  // Whether it is [batch, heads, position, features].
  bool IsByHead() const;
};

struct TraceLimits {
  bool through_scales;
  // Past an Expand that repeats each head for a group of queries.
  bool through_repeats;
};

// The layouts from `value`, whose axes have these roles, back to where its elements were computed.
std::vector<HeadLayout> TraceLayouts(Value& value, const std::vector<Role>& roles, Shapes& shapes, TraceLimits limits);

// The one that is cheapest to pack, counting the nodes that it saves.
const HeadLayout& BestToPack(const std::vector<HeadLayout>& layouts);
// Whether packing it moves elements.
bool PackingTransposes(const HeadLayout& layout);
Value& Pack(NodeBuilder& add, const HeadLayout& layout);
// From the packed form to [batch, heads, position, features], or with position and heads the other way round.
Value& Unpack(NodeBuilder& add, Value& packed, int64_t heads, int64_t features, bool by_head = true);

// The factor of a Mul or a Div by one constant number, and the operand that it scales.
std::optional<std::pair<double, Value*>> ScalingOf(const Node& node, Shapes& shapes);
// Nothing unless it is a constant of one element.
std::optional<double> ScalarOf(const Value* value);

}  // namespace onnxsmith
