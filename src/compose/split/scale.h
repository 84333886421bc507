#pragma once

#include <cstdint>
#include <vector>

#include "analysis/shapes.h"
#include "compose/split/flow.h"

namespace onnxsmith {

enum class Measure {
  kWeights,   // Bytes of weights.
  kCost,      // Multiply-accumulates, and a little for each byte of results.
  kFileSize,  // Bytes in the saved files, rounded up generously.
};

// The bytes of the tensors and attributes that a node holds, in its subgraphs too.
uint64_t BytesHeldBy(const Node& node);
// Of an initializer, as it is stored; else 0.
uint64_t BytesStoredIn(const Value& value);

// What every part may hold besides its nodes: the header and the functions.
uint64_t BytesOfEveryPart(const Model& model);

// Weighs a set of a flow's nodes as one part. A constant counts once however many of them read it, and counts again in
// the next part, which gets its own copy.
class Scale {
 public:
  Scale(const Flow& flow, Measure measure, Shapes& shapes);

  void Clear();
  // Returns the weight so far.
  double Add(const Node& node);

 private:
  const Flow& flow_;
  Measure measure_;
  std::vector<double> own_weight_;    // By node id.
  std::vector<uint32_t> weighed_in_;  // By value id: the round in which it was last counted.
  std::vector<const Node*> pending_;
  uint32_t round_ = 1;
  double total_ = 0;
};

}  // namespace onnxsmith
