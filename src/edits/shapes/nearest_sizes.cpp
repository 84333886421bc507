// The change is first made with symbols, which tells cheaply what sizes may work. Each one named is then really tried.
#include "edits/shapes/nearest_sizes.h"

#include <algorithm>

#include "analysis/basics.h"
#include "edits/shapes/conditions.h"

namespace onnxsmith {
namespace {

constexpr int64_t kFarthestNeighbour = 512;
constexpr int64_t kLargestAdvisedSize = int64_t{1} << 30;

using Apply = std::function<bool(const std::vector<DimRequest>&)>;

// The requests that ask the same of the same size.
struct Wanted {
  std::string symbol;
  int64_t from;  // 0 if it was dynamic.
  int64_t to;
  std::vector<size_t> requests;
};

class Adviser {
 public:
  Adviser(Model& model, const std::vector<DimRequest>& requests, const Apply& apply)
      : model_(model), requests_(requests), apply_(apply) {
    for (size_t i = 0; i < requests.size(); ++i) {
      const auto& declared =
          FedTensorType(model, requests[i].place.input).shape().dim(static_cast<int>(requests[i].place.axis));
      const int64_t from = IsFixedSize(declared) ? declared.dim_value() : 0;
      const int64_t to = requests[i].dim.constant().value_or(from);
      if (to == from || from == 1 || std::max(from, to) > kLargestAdvisedSize) continue;
      auto same = std::find_if(wanted_.begin(), wanted_.end(),
                               [&](const Wanted& one) { return one.from == from && one.to == to; });
      if (same == wanted_.end()) same = wanted_.insert(same, {Text("\3", wanted_.size()), from, to});
      same->requests.push_back(i);
    }
  }

  std::string Advise() {
    constexpr size_t kMostAdvisedAxes = 4;
    if (wanted_.empty() || wanted_.size() > kMostAdvisedAxes) return "";
    {
      const Transaction trial(model_.journal());
      if (!apply_(With([](const Wanted& one) { return Dim::Symbol(one.symbol); }))) return "";
      conditions_.emplace(model_);
    }
    std::string advice;
    for (const Wanted& one : wanted_) advice += AdviseOn(one);
    return advice;
  }

 private:
  std::vector<DimRequest> With(const std::function<Dim(const Wanted&)>& size) const {
    std::vector<DimRequest> requests = requests_;
    for (const Wanted& one : wanted_) {
      for (const size_t index : one.requests) requests[index].dim = size(one);
    }
    return requests;
  }

  // The other axes stay as they were.
  SymbolSizes SizesWith(const Wanted& changed, int64_t size) const {
    SymbolSizes sizes;
    for (const Wanted& one : wanted_) {
      if (one.from > 0) sizes[one.symbol] = one.from;
    }
    sizes[changed.symbol] = size;
    return sizes;
  }

  bool Works(const Wanted& changed, int64_t size) const {
    if (size == changed.from) return true;
    if (!conditions_->Unmet(SizesWith(changed, size)).empty()) return false;
    const Transaction trial(model_.journal());
    return apply_(With([&](const Wanted& one) {
      return &one == &changed ? size : one.from > 0 ? one.from : Dim::Symbol(one.symbol);
    }));
  }

  // The nearest size in one direction that meets the conditions and lies whole steps from the old one, if it works.
  std::optional<int64_t> Neighbour(const Wanted& one, int64_t direction, int64_t step) const {
    for (int64_t size = one.to + direction; size > 0 && std::abs(size - one.to) <= kFarthestNeighbour;
         size += direction) {
      if (step > 1 && (size - one.from) % step != 0) continue;
      if (conditions_->Unmet(SizesWith(one, size)).empty())
        return Works(one, size) ? std::optional(size) : std::nullopt;
    }
    return std::nullopt;
  }

  // A window may need a least size, and a table allow a greatest. That lies between the old size and the one asked for.
  int64_t Limit(const Wanted& one, int64_t step) const {
    const int64_t stride = one.to > one.from ? step : -step;
    int64_t good = 0;
    int64_t bad = (one.to - one.from) / stride + 1;
    while (bad - good > 1) (Works(one, one.from + (good + bad) / 2 * stride) ? good : bad) = (good + bad) / 2;
    return one.from + good * stride;
  }

  std::string AdviseOn(const Wanted& one) const {
    if (wanted_.size() > 1 && Works(one, one.to)) return "";
    int64_t step = one.from > 0 ? conditions_->StepOf(one.symbol, SizesWith(one, one.from)) : 0;
    std::vector<int64_t> sizes;
    for (const int64_t direction : {-1, 1}) {
      if (const auto size = Neighbour(one, direction, step)) sizes.push_back(*size);
    }
    if (sizes.empty() && one.from > 0) sizes.push_back(Limit(one, std::max<int64_t>(step, 1)));
    if (sizes.empty() || (sizes == std::vector{one.from} && step == 0)) return "";
    if (one.from == 0) step = conditions_->StepOf(one.symbol, SizesWith(one, sizes[0]));
    const InputAxis& place = requests_[one.requests[0]].place;
    return Text(" For axis ", place.axis, " of ", Quoted(place.input),
                step > 1 ? Text(" use ", MultipleText(sizes[0], step), ":") : ",",
                sizes.size() > 1 ? Text(" the nearest sizes that work are ", sizes[0], " and ", sizes[1])
                                 : Text(" the nearest size that works is ", sizes[0]),
                ".");
  }

  Model& model_;
  const std::vector<DimRequest>& requests_;
  const Apply& apply_;
  std::vector<Wanted> wanted_;
  std::optional<SizeConditions> conditions_;
};

}  // namespace

std::string AdviseOnSizes(Model& model, const std::vector<DimRequest>& requests, const Apply& apply) {
  return Adviser(model, requests, apply).Advise();
}

}  // namespace onnxsmith
