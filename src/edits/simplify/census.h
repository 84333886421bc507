// The before-and-after table of `simplify`.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "graph/model.h"
#include "support/json.h"

namespace onnxsmith::simplify {

// Over every scope, functions too.
struct Census {
  std::map<std::string, uint64_t> operators;
  uint64_t nodes = 0;
  uint64_t initializers = 0;
  uint64_t tensor_bytes = 0;
};

// Of the initializers and tensor attributes that can be read.
uint64_t TensorBytes(const Model& model);

Census TakeCensus(const Model& model);

// Fills in SimplifyResult's counts and its table.
void CompareCensuses(const Census& before, const Census& after, Json& result);

}  // namespace onnxsmith::simplify
