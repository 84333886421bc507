// A constant as a small picture. Its first axis longer than 1 gives the rows, and the rest the columns. A cell holds
// the element of largest magnitude in its block, so outliers and dead channels both show.
#include <algorithm>
#include <cmath>

#include "graph/constants.h"
#include "report/view/view_support.h"
#include "support/progress.h"

namespace onnxsmith {
namespace {

constexpr uint64_t kHeatMapSide = 128;
constexpr uint64_t kHeatMapPiece = uint64_t{1} << 16;

void HeatMap(Call& call) {
  const std::optional<Tensor> tensor = ConstantOf(&ViewedValue(call));
  if (!tensor || tensor->type() == kString || IsComplex(tensor->type()) || tensor->element_count() == 0) {
    Refuse(Code::kBadArgument, Quoted(call.String("name")), " is not a constant of real numbers.");
  }
  const uint64_t count = tensor->element_count();
  const auto first_axis =
      std::find_if(tensor->shape().begin(), tensor->shape().end(), [](int64_t size) { return size > 1; });
  uint64_t rows = first_axis == tensor->shape().end() ? 1 : static_cast<uint64_t>(*first_axis);
  if (rows == count) rows = 1;
  const uint64_t columns = count / rows;
  const uint64_t height = std::min(rows, kHeatMapSide);
  const uint64_t width = std::min(columns, kHeatMapSide);

  std::vector<float> cells(static_cast<size_t>(width * height));
  for (uint64_t first = 0; first < count; first += kHeatMapPiece) {
    ReportProgress("Reading the constant", static_cast<double>(first), static_cast<double>(count));
    const std::vector<double> numbers =
        tensor->Doubles(first, static_cast<size_t>(std::min(kHeatMapPiece, count - first)));
    for (size_t at = 0; at < numbers.size();) {
      const uint64_t column = (first + at) % columns;
      const uint64_t x = column * width / columns;
      const uint64_t cell_end = ((x + 1) * columns + width - 1) / width;
      const auto end = static_cast<size_t>(std::min<uint64_t>(numbers.size(), at + cell_end - column));
      float& cell = cells[static_cast<size_t>((first + at) / columns * height / rows * width + x)];
      for (; at < end; ++at) {
        if (std::abs(numbers[at]) > std::abs(cell) || std::isnan(numbers[at])) cell = static_cast<float>(numbers[at]);
      }
    }
  }
  Json& result = call.result();
  result["rows"] = rows;
  result["columns"] = columns;
  result["width"] = width;
  result["height"] = height;
  result["cells"] = TypedArray(kFloat32, {reinterpret_cast<const char*>(cells.data()), cells.size() * sizeof(float)});
}

const Registration kHeatMap(ViewQuery("heatMap", "A constant, shrunk to a small grid.",
                                      {GraphIdParameter(), Required("name", Kind::kString, "The constant.")}, HeatMap));

}  // namespace
}  // namespace onnxsmith
