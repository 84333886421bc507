#pragma once

#include <memory>
#include <string>
#include <vector>

#include "compose/boundary.h"
#include "compose/region.h"
#include "support/json.h"

namespace onnxsmith {

// A model that parts are cut from.
struct Quarry {
  Quarry(Model& source, const GivenTypes& types) : model(source), tracer(source), boundary(source, types) {}

  Model& model;
  RegionTracer tracer;
  Boundary boundary;
};

struct Part {
  std::string name;
  std::string file;
  Quarry* quarry = nullptr;
  Region region;
  // False for a part of a plan that another stands in for: a parent whose children do all its work, or a child of one
  // whose children do not.
  bool in_chain = true;
};

// The content of split.json: see SplitManifest in ts/results/split.ts. `parts` are in running order.
Json SplitManifest(const Model& whole, const std::vector<Part>& parts);

}  // namespace onnxsmith
