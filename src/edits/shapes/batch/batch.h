// What the files of the batch's role share.
#pragma once

#include "edits/shapes/trace/visit.h"

namespace onnxsmith::tracing::batch {

// The variable, and the old number of items.
inline const Dim& Batch(const Visit& visit) { return visit.sizes.Variable(0); }
inline int64_t OldBatch(const Visit& visit) { return visit.sizes.changes().front().from; }

[[noreturn]] inline void StopCounting(const Visit& visit) { visit.Stop("computes with the number of items"); }

// The factors of a batch's axis as the sizes outside and inside the batch.
struct BatchPlace {
  Dim outer;
  Dim inner;
};
BatchPlace PlaceOfBatch(const Variables& sizes, const Dims& factors);

// steps.cpp
std::span<const Step> Steps();

// indices.cpp
void FollowIndices(Visit& visit);
Dims StepOfResult(Visit& visit);

// growth.cpp. One axis of an input is split into `view`, broadcast to `factors` and merged again.
struct Widening {
  size_t axis;
  Dims view;
  Dims factors;
  // For index tables: entry i along the axis is the first one plus i times this. One number, or one for each column.
  Dims step;
  // For indices that were relative to the only item and may be negative.
  bool normalizes = false;
};
// `source` is the constant cut down to one item, which takes the input's place.
void Widen(Visit& visit, size_t index, const Widening& widening, const std::optional<Tensor>& source = std::nullopt);
std::vector<Demand> PlanGrowth(Visit& visit, size_t index, const FactorsByAxis& axes);
void MeetDemand(Visit& visit, size_t index, size_t axis, const Dims& factors);

}  // namespace onnxsmith::tracing::batch
