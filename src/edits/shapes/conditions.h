// At which values of its symbols a model runs.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "analysis/shapes/inference.h"

namespace onnxsmith {

using SymbolSizes = std::map<std::string, int64_t>;

// The sizes that nodes of the main graph need equal, where they depend on symbols.
class SizeConditions {
 public:
  explicit SizeConditions(const Model& model);

  // The first node that cannot run; empty if none is known. Conditions on other symbols count as met.
  std::string Unmet(const SymbolSizes& sizes) const;
  // The smallest step from `sizes`, along one symbol, at which the model runs again and again; 0 if there is none.
  int64_t StepOf(const std::string& symbol, SymbolSizes sizes) const;
  // A sentence on the values of a symbol at which the model runs, given that it runs at `sizes`. Empty if all work.
  std::string Describe(const std::string& symbol, SymbolSizes sizes) const;

 private:
  std::vector<std::pair<Requirement, std::string>> conditions_;  // With the node's description.
};

// "a multiple of 32", "1 more than a multiple of 32".
std::string MultipleText(int64_t size, int64_t step);

}  // namespace onnxsmith
