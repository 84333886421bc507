// What the files of the extents' role share. Each step lists the readings of an argument that may have held the old
// size.
#pragma once

#include "edits/shapes/trace/told_sizes.h"

namespace onnxsmith::tracing::extent {

// The sizes so far that used to be `old_size`, oldest first. With `like`, only those that follow its variables.
Dims EarlierSizes(const Visit& visit, const Dim& old_size, const std::optional<Dim>& like = std::nullopt);
// The factors of an axis, whether or not it varies.
Dims FactorsOfAxis(const Visit& visit, size_t index, size_t axis);

// targets.cpp
void FollowRepeats(Visit& visit);
void FollowBroadcastGrid(Visit& visit);
void FollowResize(Visit& visit);
void FollowImageShape(Visit& visit);
void FollowTopK(Visit& visit);
void FollowDft(Visit& visit);
void FollowOneHot(Visit& visit);

// slices.cpp
void FollowSlice(Visit& visit);
void FollowSplit(Visit& visit);
void FollowConcat(Visit& visit);

// windows.cpp
void FollowPool(Visit& visit);
void FollowWindowPads(Visit& visit);
void FollowPad(Visit& visit);

// indices.cpp
void FollowIndices(Visit& visit);
void FollowLengths(Visit& visit);

// numbers.cpp
void FollowNumbers(Visit& visit);

// ties.cpp
void PassTies(Visit& visit);

// growth.cpp
std::vector<Demand> PlanGrowth(Visit& visit, size_t index, const FactorsByAxis& axes);
bool IsGridOfPositions(const Visit& visit, const Tensor& tensor, const FactorsByAxis& axes);
void RebuildInput(Visit& visit, size_t index, const FactorsByAxis& axes);
void FollowProduct(Visit& visit);
void FollowNormalization(Visit& visit);
void FollowSamplingGrid(Visit& visit);

}  // namespace onnxsmith::tracing::extent
