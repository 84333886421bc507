// Steps, and parts of steps, that serve both roles.
#pragma once

#include "edits/shapes/trace/visit.h"
#include "operators/views.h"

namespace onnxsmith::tracing {

// These meet the demands on the node's result.
void FollowExpand(Visit& visit);
void FollowTile(Visit& visit);
void FollowConstantOfShape(Visit& visit);
void FollowRange(Visit& visit);
// `follow` may change each range.
void RewriteSlice(Visit& visit, const std::function<void(SliceRange&)>& follow);

// Whether each row of the node's indices addresses several axes.
inline bool IsIndexTable(const Node& node) { return IsOneOf(node, "GatherND ScatterND"); }
// The axes of the data that the indices address: the first, and how many.
std::pair<size_t, size_t> IndexedAxes(const Visit& visit);

}  // namespace onnxsmith::tracing
