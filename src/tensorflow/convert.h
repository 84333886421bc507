#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "graph/model.h"
#include "support/json.h"

namespace onnxsmith::tensorflow {

// A tensor is named "node:port", or "node" for port 0.
struct ConversionOptions {
  std::vector<std::string> inputs;   // The placeholders that the outputs need follow these.
  std::vector<std::string> outputs;  // If there are none, they are found.
  Json shapes = Json::object();      // Of inputs: arrays of sizes, symbols and -1.
  Json types = Json::object();       // Of inputs: names of element types.
  int64_t opset = 0;                 // 0 for the default.
  bool simplify = true;
  bool assume_ranks = true;  // Of inputs that have none.
};

struct Conversion {
  std::unique_ptr<Model> model;
  std::vector<std::string> warnings;
};

// The model's large weights refer to `file`.
Conversion ConvertFrozenGraph(const SourcePtr& file, const ConversionOptions& options = {});

}  // namespace onnxsmith::tensorflow
