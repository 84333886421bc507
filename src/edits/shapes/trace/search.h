// Steers a trace: finds readings that fit the whole graph, then finds which other readings would fit too.
#pragma once

#include <set>
#include <string>
#include <variant>
#include <vector>

#include "edits/shapes/trace/trace.h"

namespace onnxsmith::tracing {

struct Solution {
  std::vector<Patch> patches;
  std::vector<std::string> warnings;
  std::vector<Traced> outputs;  // Of the main graph.
  // The solution stands only once these are answered.
  std::vector<OpenChoice> questions;
  std::set<std::string> answered;  // The ids whose answers were used.
};

// The obstacle's cause is kGaveUp if there were more readings than could be tried; otherwise nothing fits.
std::variant<Solution, Obstacle> Solve(Trace& trace);

}  // namespace onnxsmith::tracing
