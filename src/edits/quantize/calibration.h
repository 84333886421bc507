// What quantization measures on samples. The statistics of a model lie end to end in one float32 list, in an order that
// follows from the model and the mode alone, so one measurement serves any choice of layers.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "edits/quantize/layers.h"
#include "support/json.h"

namespace onnxsmith {

enum class Measure {
  // Of a group's inputs, for each channel.
  kGram,
  kSums,
  kSquares,
  kHighs,
  kLows,  // Negated.
  // One number: how many elements each channel had.
  kRows,
  // Of one value: its largest elements, falling, and its smallest, negated; and how many were not zero.
  kUpperTail,
  kLowerTail,
  kNonZeros,
};

class Calibration {
 public:
  // `activations` are the values whose ranges the static mode needs.
  Calibration(const FoundLayers& found, QuantizeMode mode, const std::vector<Value*>& activations, Shapes& shapes);

  // Adds the nodes that reduce each value inside the graph. For each statistic it gives the names of their results, how
  // runs combine, and where the numbers go.
  Json AddProbes() const;

  // Refuses numbers that were measured on another model or in another mode, and those that are not finite.
  void Adopt(const Tensor& numbers);
  bool measured() const { return numbers_.has_value(); }

  // Empty without samples, and for a value that they never reached.
  std::vector<float> OfGroup(size_t group, Measure measure) const;
  std::vector<float> OfValue(const Value& value, Measure measure) const;

 private:
  struct Slot {
    Measure measure;
    std::vector<Value*> values;
    ElementType type;
    size_t channels;
    // Of a convolution's input, whose channels are on axis 1 and not last.
    bool channels_first;
    uint64_t offset = 0;

    uint64_t length() const;
  };

  size_t AddSlot(Slot slot);
  std::vector<float> Read(size_t slot) const;

  std::vector<Slot> slots_;
  std::map<std::pair<size_t, Measure>, size_t> group_slots_;
  std::map<std::pair<const Value*, Measure>, size_t> value_slots_;
  uint64_t length_ = 0;
  std::optional<Tensor> numbers_;
};

}  // namespace onnxsmith
