// What a probe can measure of a value. A new statistic is a function and a row in statistics.cpp, and a reader of its
// numbers in ts/runtime/measure.ts.
#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "graph/model.h"

namespace onnxsmith {

// Appends a probe's nodes to one scope, which must follow opset 7 or a later one.
class ProbeBuilder {
 public:
  explicit ProbeBuilder(Graph& graph) : graph_(&graph) {}

  Value& Add(std::string_view op_type, std::vector<Value*> inputs, std::vector<Attribute> attributes = {});
  Value& Constant(Tensor tensor);
  // A float32 scalar, shared by all who ask for it.
  Value& Number(float number);
  Value& Flat(Value& value);
  Value& Concat(std::vector<Value*> parts);

 private:
  Graph* graph_;
  std::map<float, Value*> numbers_;
  Value* flat_shape_ = nullptr;
};

// Each of its numbers is a maximum, so that the iterations of a loop combine by one rule, and -inf means "never ran".
struct Statistic {
  std::string_view name;
  // How many numbers it gives.
  size_t width;
  // Takes a float32 tensor, and gives flat float32 tensors that hold those numbers between them.
  std::vector<Value*> (*build)(ProbeBuilder& builder, Value& value);
};

// Refuses an unknown name.
const Statistic& FindStatistic(std::string_view name);

}  // namespace onnxsmith
