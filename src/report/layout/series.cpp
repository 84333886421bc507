#include "report/layout/series.h"

#include <map>
#include <string_view>

namespace onnxsmith {
namespace {

constexpr size_t kShortestSeries = 8;

}  // namespace

std::vector<Series> SeriesAmong(const std::vector<const Value*>& values) {
  std::map<std::string_view, Series> by_stem;
  for (const Value* value : values) {
    const std::string_view name = value->name();
    const size_t digit = name.find_first_of("0123456789");
    if (digit != std::string_view::npos) by_stem[name.substr(0, digit)].push_back(value);
  }
  std::vector<Series> found;
  for (auto& [stem, series] : by_stem) {
    if (series.size() >= kShortestSeries) found.push_back(std::move(series));
  }
  return found;
}

}  // namespace onnxsmith
