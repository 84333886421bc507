// What the edits that put pre- and post-processing into a model share.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analysis/shapes.h"
#include "edits/common/node_builder.h"
#include "operation/operation.h"

namespace onnxsmith {

// Converts an older model, and says so. Call it before looking up any value.
void RaiseOpsetTo(Call& call, int64_t least);

class StepBuilder : public NodeBuilder {
 public:
  using NodeBuilder::NodeBuilder;

  Value& Floats(std::string_view role, const Shape& shape, const std::vector<double>& numbers);
  Value& Number(std::string_view role, double number) { return Floats(role, {}, {number}); }
  Value& Ints(std::string_view role, const std::vector<int64_t>& numbers);
  Value& Gather(Value& data, int64_t axis, const std::vector<int64_t>& indices);
  // One entry, without its axis.
  Value& Pick(Value& data, int64_t axis, int64_t index);
  // Adds no node if the types are equal.
  Value& Convert(Value& data, ElementType from, ElementType to);
  // The `count` greatest along the last axis, falling, and their places. Needs opset 10.
  std::pair<Value*, Value*> TopK(Value& data, Value& count);
};

// A float output of the main graph, and what is known of it.
struct FloatOutput {
  Value* value;
  ElementType type;
  Dims dims;
  // As it would be declared.
  Json declared_dims;

  std::string Text() const;
};

// The output in the argument `name`. Without it: the one called `usual`, or else the only float output of that `rank`,
// or of any if that is 0.
FloatOutput ChooseOutput(Call& call, std::string_view name, std::string_view usual, size_t rank = 0);

// The same for the argument "output", of shape [batch, tokens, width]. Refuses one that has its tokens first.
FloatOutput ChooseTokenOutput(Call& call, std::string_view usual);

// The float input of four axes in the argument "input", or else the only one.
Value& ChooseImageInput(const Call& call);

struct NewOutput {
  std::string name;
  Value* value;
  ElementType type;
  Json dims;
};

// The new outputs come first. An inner value that has one of their names gives way.
void ReplaceOutputs(Call& call, const std::vector<Value*>& replaced, const std::vector<NewOutput>& outputs);

// Height and width from the argument "size", which may give one number for both.
Shape GivenImageSize(const Call& call);

}  // namespace onnxsmith
