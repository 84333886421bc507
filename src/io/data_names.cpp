#include "io/data_names.h"

#include <algorithm>

#include "support/text.h"

namespace onnxsmith {
namespace {

std::string_view WithoutDotFolder(std::string_view location) {
  while (location.starts_with("./")) location.remove_prefix(2);
  return location;
}

// Without a leading `mark` and the digits after it, if it has them.
std::string_view AfterNumber(std::string_view text, char mark) {
  const size_t end = std::min(text.find_first_not_of("0123456789", 1), text.size());
  return text.starts_with(mark) && end > 1 ? text.substr(end) : text;
}

bool IsInSeries(std::string_view name, std::string_view first, DataLayout layout) {
  if (layout == DataLayout::kOneFile) return name == first;
  return name.starts_with(first) && AfterNumber(name.substr(first.size()), '_').empty();
}

}  // namespace

std::string UnusedDataName(std::string_view model_name, DataLayout layout, const std::set<std::string>& taken) {
  for (size_t number = 0;; ++number) {
    std::string first =
        Text(model_name, number > 0 ? Text(".", number) : "", layout == DataLayout::kSpread ? "_data" : ".data");
    const auto clashes = [&](const std::string& name) { return IsInSeries(WithoutDotFolder(name), first, layout); };
    if (std::none_of(taken.begin(), taken.end(), clashes)) return first;
  }
}

std::string NthDataName(std::string_view first, size_t index) {
  return index == 0 ? std::string(first) : Text(first, "_", index);
}

bool IsOwnDataName(std::string_view model_name, std::string_view location) {
  location = WithoutDotFolder(location);
  if (!location.starts_with(model_name)) return false;
  const std::string_view ending = AfterNumber(location.substr(model_name.size()), '.');
  return ending == ".data" || IsInSeries(ending, "_data", DataLayout::kSpread);
}

}  // namespace onnxsmith
