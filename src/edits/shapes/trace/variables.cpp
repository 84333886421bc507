#include "edits/shapes/trace/variables.h"

#include <algorithm>

#include "support/text.h"

namespace onnxsmith::tracing {
namespace {

// A variable's name is this, then its index. No model's symbol starts so.
constexpr std::string_view kVariableMark = "\1\2variable";

bool IsVariableName(const std::string& name) { return name.starts_with(kVariableMark); }

// Pairs of sizes at which a network that ran at `from` is likely to run too: multiples, one more than multiples, a few
// strides further, and smaller ones for a table with few rows to spare. Each variable gets other ones.
constexpr int kProbePairs = 4;
int64_t Probe(int pair, bool second, int64_t from, int64_t index) {
  const int64_t times = second ? 4 + 4 * index : 2 + index;
  if (pair == 0) return from * times;
  if (pair == 1) return std::max<int64_t>(from - 1, 1) * times + 1;
  if (pair == 2) return from + 32 * times;
  return second ? (from + 1) / (2 + index) : from - 1 - index;
}

}  // namespace

Variables::Variables(std::vector<SizeChange> changes) : changes_(std::move(changes)) {
  for (size_t i = 0; i < changes_.size(); ++i) variables_.push_back(Dim::PositiveSymbol(Text(kVariableMark, i)));
}

bool Variables::Varies(const Dim& dim) const {
  if (dim.constant()) return false;
  const std::vector<std::string> names = dim.Symbols();
  return std::any_of(names.begin(), names.end(), IsVariableName);
}

bool Variables::AnyVaries(const std::optional<Dims>& dims) const {
  return dims && std::any_of(dims->begin(), dims->end(), [this](const Dim& dim) { return Varies(dim); });
}

Dim Variables::Replace(const Dim& dim, const std::function<Dim(const SizeChange&, int64_t)>& size) const {
  return dim.Substitute([&](const std::string& name) -> std::optional<Dim> {
    for (size_t i = 0; IsVariableName(name) && i < changes_.size(); ++i) {
      if (name == variables_[i].symbol()) return size(changes_[i], static_cast<int64_t>(i));
    }
    return std::nullopt;
  });
}

Dim Variables::Old(const Dim& dim) const {
  return Replace(dim, [](const SizeChange& change, int64_t) { return Dim(change.from); });
}

Dim Variables::New(const Dim& dim) const {
  return Replace(dim, [](const SizeChange& change, int64_t) { return change.to; });
}

Dims Variables::New(const Dims& dims) const {
  Dims result;
  for (const Dim& dim : dims) result.push_back(New(dim));
  return result;
}

std::string Variables::Words(const Dim& dim) const {
  return Printable(Replace(dim, [](const SizeChange& change, int64_t) { return Dim::Symbol(change.name); }).ToString());
}

bool Variables::Agree(const Dim& left, const Dim& right) const {
  if (left == right) return true;
  if (Old(left) != Old(right)) return false;
  if (New(left) == New(right)) return true;
  if (!Varies(left) || !Varies(right) || (New(left).constant() && New(right).constant())) return false;
  const auto agree_at = [&](int pair, bool second) {
    const auto probe = [&](const SizeChange& change, int64_t index) {
      return change.to.constant() ? change.to
                                  : Dim(Probe(pair, second, std::min<int64_t>(change.from, INT32_MAX), index));
    };
    return Replace(left, probe) == Replace(right, probe) && (!second || Replace(left, probe) != Old(left));
  };
  for (int pair = 0; pair < kProbePairs; ++pair) {
    if (agree_at(pair, false) && agree_at(pair, true)) return true;
  }
  return false;
}

Dims Variables::TidyFactors(const Dims& factors) const {
  Dims tidy;
  for (const Dim& factor : factors) {
    if (!tidy.empty() && !Varies(factor) && !Varies(tidy.back())) {
      tidy.back() = tidy.back() * factor;
    } else if (factor != 1) {
      tidy.push_back(factor);
    }
  }
  return AnyVaries(tidy) ? tidy : Dims();
}

}  // namespace onnxsmith::tracing
