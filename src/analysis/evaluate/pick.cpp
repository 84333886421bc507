// The one routine behind every kernel that only moves elements. It reads its sources in bounded pieces.
#include <algorithm>
#include <cstring>

#include "analysis/evaluate/kernel.h"

namespace onnxsmith::evaluation {
namespace {

// A stretch of a source up to this long is read whole, even if only some of its elements are wanted.
constexpr uint64_t kWindowBytes = uint64_t{1} << 20;

struct Wanted {
  uint64_t from;  // In the source.
  size_t to;      // In the piece being made.
};

void CopyWanted(const ByteRange& source, size_t width, std::vector<Wanted>& wanted, std::string& piece) {
  const auto by_source = [](const Wanted& left, const Wanted& right) { return left.from < right.from; };
  if (!std::is_sorted(wanted.begin(), wanted.end(), by_source)) std::sort(wanted.begin(), wanted.end(), by_source);
  std::string window;
  for (size_t first = 0, last = 0; first < wanted.size(); first = last) {
    const uint64_t base = wanted[first].from;
    while (last < wanted.size() && (wanted[last].from - base) * width < kWindowBytes) ++last;
    window.resize(static_cast<size_t>(wanted[last - 1].from - base + 1) * width);
    source.Read(base * width, window);
    for (size_t i = first; i < last; ++i) {
      std::memcpy(&piece[wanted[i].to * width], &window[static_cast<size_t>(wanted[i].from - base) * width], width);
    }
  }
}

Tensor PickStrings(const std::vector<Tensor>& sources, const Shape& shape,
                   const std::function<int64_t(int64_t)>& locate) {
  std::vector<std::string> pool;
  for (const Tensor& source : sources) {
    for (std::string& text : source.Strings()) pool.push_back(std::move(text));
  }
  std::vector<std::string> picked;
  uint64_t bytes = 0;
  for (int64_t index = 0, count = SizeOfAxes(shape, 0, shape.size()); index < count; ++index) {
    picked.push_back(pool[static_cast<size_t>(locate(index))]);
    bytes += picked.back().size() + 1;
    Require(bytes <= kHeldElements);
  }
  return Tensor::FromStrings(shape, picked);
}

}  // namespace

Tensor Pick(const Operands& in, std::vector<Tensor> sources, const Shape& shape,
            std::function<int64_t(int64_t)> locate) {
  Require(!sources.empty());
  const ElementType type = sources[0].type();
  in.Admit(type, shape);
  std::vector<uint64_t> starts = {0};
  for (const Tensor& source : sources) {
    Require(source.type() == type);
    starts.push_back(starts.back() + source.element_count());
  }
  if (type == kString) return PickStrings(sources, shape, locate);
  Require(TraitsOf(type).bits >= 8);
  const auto width = static_cast<size_t>(TraitsOf(type).bits / 8);
  return Produce(
      type, shape, [=, sources = std::move(sources), locate = std::move(locate)](uint64_t first, size_t count) {
        std::vector<std::vector<Wanted>> wanted(sources.size());
        for (size_t i = 0; i < count; ++i) {
          const auto index = static_cast<uint64_t>(locate(static_cast<int64_t>(first + i)));
          const auto source =
              static_cast<size_t>(std::upper_bound(starts.begin(), starts.end(), index) - starts.begin() - 1);
          wanted[source].push_back({index - starts[source], i});
        }
        std::string piece(count * width, '\0');
        for (size_t source = 0; source < sources.size(); ++source) {
          if (!wanted[source].empty()) CopyWanted(sources[source].Data(), width, wanted[source], piece);
        }
        return piece;
      });
}

}  // namespace onnxsmith::evaluation
