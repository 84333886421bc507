#include "edits/shapes/conditions.h"

#include <set>

#include "analysis/shapes/frame.h"
#include "support/text.h"

namespace onnxsmith {
namespace {

constexpr int64_t kLargestStep = 256;
constexpr int64_t kStepsTried = 8;
constexpr int64_t kLargestSizeTried = int64_t{1} << 24;

}  // namespace

SizeConditions::SizeConditions(const Model& model) {
  Frame frame(model, false);
  std::set<std::pair<size_t, size_t>> known;
  for (const Node* node = model.graph().first_node(); node != nullptr; node = node->next()) {
    for (Requirement& requirement : frame.RequirementsOf(*node)) {
      if (requirement.left.Symbols().empty() && requirement.right.Symbols().empty()) continue;
      if (known.emplace(requirement.left.Hash(), requirement.right.Hash()).second)
        conditions_.emplace_back(std::move(requirement), onnxsmith::Describe(*node));
    }
  }
}

std::string SizeConditions::Unmet(const SymbolSizes& sizes) const {
  const auto value_of = [&sizes](const std::string& name) {
    const auto found = sizes.find(name);
    return found != sizes.end() ? std::optional<Dim>(found->second) : std::nullopt;
  };
  for (const auto& [requirement, node] : conditions_) {
    const Dim left = requirement.left.Substitute(value_of);
    const Dim right = requirement.right.Substitute(value_of);
    if (left.constant() && right.constant() && left != right) return node;
  }
  return "";
}

int64_t SizeConditions::StepOf(const std::string& symbol, SymbolSizes sizes) const {
  const int64_t start = sizes[symbol];
  for (int64_t step = 1; step <= kLargestStep; ++step) {
    // Small steps may stay for a while among sizes that all round alike.
    const int64_t count = std::max(kStepsTried, 64 / step);
    int64_t taken = 1;
    for (; taken <= count; ++taken) {
      sizes[symbol] = start + taken * step;
      if (!Unmet(sizes).empty()) break;
    }
    if (taken > count) return step;
  }
  return 0;
}

std::string SizeConditions::Describe(const std::string& symbol, SymbolSizes sizes) const {
  const int64_t start = sizes[symbol];
  if (conditions_.empty() || start > kLargestSizeTried || !Unmet(sizes).empty()) return "";
  const int64_t step = StepOf(symbol, sizes);
  const auto unmet_at = [&](int64_t size) {
    sizes[symbol] = size;
    return Unmet(sizes);
  };
  if (step == 1) {
    if (unmet_at(kLargestSizeTried).empty()) return "";
  }
  // The first size at which it fails, if every smaller one from the start on works.
  int64_t good = start;
  int64_t bad = step == 1 ? kLargestSizeTried : start + 1;
  while (step != 1 && bad < start + 2 * kLargestStep && unmet_at(bad).empty()) good = bad++;
  while (bad - good > 1) (unmet_at((good + bad) / 2).empty() ? good : bad) = (good + bad) / 2;
  const std::string node = unmet_at(bad);
  if (step > 1) {
    return Text(node, " does not run at every ", Printable(symbol), ", such as ", bad, ". It runs where ",
                Printable(symbol), " is ", MultipleText(start, step), ".");
  }
  return node.empty() ? ""
                      : Text(node, " runs where ", Printable(symbol), " is ", good, ", but not where it is ", bad, ".");
}

std::string MultipleText(int64_t size, int64_t step) {
  return Text(size % step == 0 ? "" : Text(size % step, " more than "), "a multiple of ", step);
}

}  // namespace onnxsmith
