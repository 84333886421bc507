#include "analysis/diff/tensor_difference.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "graph/types.h"
#include "support/progress.h"
#include "support/text.h"
#include "tensor/compare.h"
#include "tensor/value_text.h"

namespace onnxsmith {
namespace {

constexpr size_t kElementsAtOnce = size_t{1} << 16;
// Up to this many elements are shown in full, such as a Reshape's target.
constexpr uint64_t kElementsShown = 8;

struct Tally {
  uint64_t differing = 0;
  uint64_t not_finite = 0;
  double largest = 0;
};

void TallyNumbers(const std::vector<double>& before, const std::vector<double>& after, size_t per_element,
                  Tally& tally) {
  for (size_t first = 0; first < before.size(); first += per_element) {
    bool differs = false;
    for (size_t index = first; index < first + per_element; ++index) {
      if (before[index] == after[index] || (std::isnan(before[index]) && std::isnan(after[index]))) continue;
      differs = true;
      const double distance = std::abs(before[index] - after[index]);
      if (std::isfinite(distance)) {
        tally.largest = std::max(tally.largest, distance);
      } else {
        ++tally.not_finite;
      }
    }
    tally.differing += differs ? 1 : 0;
  }
}

// Doubles cannot tell large 64-bit integers apart.
void TallyIntegers(const std::vector<int64_t>& before, const std::vector<int64_t>& after, bool is_signed,
                   Tally& tally) {
  for (size_t index = 0; index < before.size(); ++index) {
    if (before[index] == after[index]) continue;
    const auto left = static_cast<uint64_t>(before[index]);
    const auto right = static_cast<uint64_t>(after[index]);
    const bool rises = is_signed ? before[index] < after[index] : left < right;
    tally.largest = std::max(tally.largest, static_cast<double>(rises ? right - left : left - right));
    ++tally.differing;
  }
}

Tally TallyElements(const Tensor& before, const Tensor& after) {
  Tally tally;
  if (before.type() == kString) {
    const std::vector<std::string> left = before.Strings();
    const std::vector<std::string> right = after.Strings();
    for (size_t index = 0; index < left.size(); ++index) tally.differing += left[index] != right[index] ? 1 : 0;
    return tally;
  }
  const uint64_t total = before.element_count();
  for (uint64_t first = 0; first < total; first += kElementsAtOnce) {
    const auto count = static_cast<size_t>(std::min<uint64_t>(kElementsAtOnce, total - first));
    if (before.type() == after.type() && IsInteger(before.type())) {
      TallyIntegers(before.Ints(first, count), after.Ints(first, count), before.type() != kUint64, tally);
    } else {
      TallyNumbers(before.Doubles(first, count), after.Doubles(first, count), IsComplex(before.type()) ? 2 : 1, tally);
    }
    if (first > 0) ReportProgress("Comparing weights", static_cast<double>(first), static_cast<double>(total));
  }
  return tally;
}

bool HaveComparableElements(const Tensor& before, const Tensor& after) {
  return before.shape() == after.shape() && (before.type() == kString) == (after.type() == kString) &&
         IsComplex(before.type()) == IsComplex(after.type());
}

std::string TallyText(const Tally& tally, const Tensor& tensor) {
  if (tally.differing == 0) return "the numbers are equal";
  std::string text = Text(tally.differing, " of ", Counted(tensor.element_count(), "element"),
                          tally.differing == 1 ? " differs" : " differ");
  if (tally.largest > 0) {
    const bool fits = tally.largest < 1e38 && tally.largest > 1e-37 && !IsInteger(tensor.type());
    text += Text(", by at most ", fits ? ShortestDecimal(kFloat32, static_cast<float>(tally.largest)) : tally.largest);
  }
  if (tally.not_finite > 0) text += Text(", ", tally.not_finite, " with a NaN or an infinity");
  return text;
}

}  // namespace

std::optional<TensorDifference> CompareTensors(const Tensor& before, const Tensor& after) {
  for (const Tensor* tensor : {&before, &after}) {
    if (!tensor->readable()) return TensorDifference{.summary = Text("cannot be compared: ", tensor->Defect())};
  }
  if (before.IsSameObject(after) || HaveSameContent(before, after)) return std::nullopt;
  TensorDifference difference;
  std::vector<std::string> remarks;
  if (before.type() != after.type() || before.shape() != after.shape()) {
    remarks.push_back(Text(TypeText(TypeOfTensor(before)), " -> ", TypeText(TypeOfTensor(after))));
  }
  if (before.type() != kString && after.type() != kString &&
      std::max(before.element_count(), after.element_count()) <= kElementsShown) {
    const auto shown = [](const Tensor& tensor) {
      return DumpJson(ElementsToJson(tensor, 0, static_cast<size_t>(tensor.element_count())));
    };
    if (shown(before) != shown(after)) remarks.push_back(Text(shown(before), " -> ", shown(after)));
  }
  if (HaveComparableElements(before, after)) {
    const Tally tally = TallyElements(before, after);
    difference.differing = tally.differing;
    if (before.type() != kString) difference.largest = tally.largest;
    remarks.push_back(TallyText(tally, before));
  }
  difference.summary = Join(remarks, "; ");
  return difference;
}

// The dense forms may be of any size, so they are never walked.
std::optional<TensorDifference> CompareTensors(const SparseTensor& before, const SparseTensor& after) {
  if (before.shape() != after.shape()) {
    return TensorDifference{.summary = Text(ListText(before.shape()), " -> ", ListText(after.shape()))};
  }
  if (const std::optional<TensorDifference> places = CompareTensors(before.indices, after.indices)) {
    return TensorDifference{.summary = Text("sparse indices: ", places->summary)};
  }
  return CompareTensors(before.values, after.values);
}

}  // namespace onnxsmith
