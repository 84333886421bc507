#include "edits/shapes/trace/variables.h"

#include <algorithm>

#include "support/text.h"

namespace onnxsmith {
namespace {

// A variable's name is this, then its index. No model's symbol starts so.
constexpr std::string_view kVariableMark = "\1\2variable";

bool IsVariableName(const std::string& name) { return name.starts_with(kVariableMark); }

}  // namespace

Variables::Variables(std::vector<SizeChange> changes) : changes_(std::move(changes)) {}

Dim Variables::Variable(size_t index) const { return Dim::PositiveSymbol(Text(kVariableMark, index)); }

bool Variables::Varies(const Dim& dim) const {
  if (dim.constant()) return false;
  const std::vector<std::string> names = dim.Symbols();
  return std::any_of(names.begin(), names.end(), IsVariableName);
}

bool Variables::AnyVaries(const std::optional<Dims>& dims) const {
  return dims && std::any_of(dims->begin(), dims->end(), [this](const Dim& dim) { return Varies(dim); });
}

Dim Variables::Replace(const Dim& dim, const std::function<Dim(const SizeChange&)>& size) const {
  return dim.Substitute([&](const std::string& name) -> std::optional<Dim> {
    for (size_t i = 0; IsVariableName(name) && i < changes_.size(); ++i) {
      if (name == Text(kVariableMark, i)) return size(changes_[i]);
    }
    return std::nullopt;
  });
}

Dim Variables::Old(const Dim& dim) const {
  return Replace(dim, [](const SizeChange& change) { return Dim(change.from); });
}

Dim Variables::New(const Dim& dim) const {
  return Replace(dim, [](const SizeChange& change) { return change.to; });
}

Dims Variables::New(const Dims& dims) const {
  Dims result;
  for (const Dim& dim : dims) result.push_back(New(dim));
  return result;
}

bool Variables::Agree(const Dim& left, const Dim& right) const {
  if (left == right) return true;
  if (Old(left) != Old(right)) return false;
  if (New(left) == New(right)) return true;
  if (!Varies(left) || !Varies(right)) return false;
  for (const int64_t halves : {4, 8, 1}) {
    const auto probe = [halves](const SizeChange& change) {
      if (change.to.constant()) return change.to;
      return change.from > 1 || halves > 1 ? CeilDivide(Dim(change.from) * halves, 2) : Dim(3);
    };
    if (Replace(left, probe) == Replace(right, probe)) return true;
  }
  return false;
}

}  // namespace onnxsmith
