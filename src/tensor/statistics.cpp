#include "tensor/statistics.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "support/error.h"
#include "support/progress.h"
#include "tensor/element_codec.h"
#include "tensor/statistics_kernels.h"

namespace onnxsmith {
namespace {

using PieceVisitor = std::function<void(std::string_view bytes, size_t count)>;

// `count` leaves out the padding in the last byte of a packed type.
void ForEachCountedPiece(const Tensor& tensor, const PieceVisitor& visit) {
  if (!HasStatistics(tensor.type()))
    Refuse(Code::kUnsupported, "a tensor of ", NameOf(tensor.type()), " has no statistics");
  const auto bits = static_cast<uint64_t>(TraitsOf(tensor.type()).bits);
  const ByteRange data = tensor.Data();
  // Whole groups of eight, so that no 6-bit element spans two pieces.
  const uint64_t most = ByteRange::kPieceBytes / bits * 8;
  std::string bytes;
  for (uint64_t first = 0; first < tensor.element_count(); first += most) {
    const uint64_t count = std::min(most, tensor.element_count() - first);
    bytes.resize(static_cast<size_t>(PackedSize(tensor.type(), count)));
    data.Read(PackedSize(tensor.type(), first), bytes);
    visit(bytes, static_cast<size_t>(count));
  }
}

void DecodeMagnitudes(ElementType type, std::string_view bytes, size_t count, std::vector<double>& numbers) {
  numbers.resize(IsComplex(type) ? 2 * count : count);
  DecodeDoubles(type, bytes, numbers);
  if (!IsComplex(type)) return;
  for (size_t index = 0; index < count; ++index)
    numbers[index] = std::hypot(numbers[2 * index], numbers[2 * index + 1]);
  numbers.resize(count);
}

void AddToSummary(Summary& summary, double number, uint64_t times) {
  if (times == 0) return;
  if (!std::isfinite(number)) {
    (std::isnan(number) ? summary.nans : summary.infinities) += times;
    return;
  }
  summary.finite += times;
  summary.min = std::min(summary.min, number);
  summary.max = std::max(summary.max, number);
  summary.sum += number * static_cast<double>(times);
}

std::optional<kernels::Totals> RunKernel(ElementType type, std::string_view vectors) {
  using Proto = onnx::TensorProto;
  switch (type) {
    case Proto::FLOAT:
      return kernels::TotalFloat32(vectors);
    case Proto::BFLOAT16:
      return kernels::TotalBfloat16(vectors);
    case Proto::FLOAT16:
      return kernels::TotalSmallFloats(vectors, {16, 5, 15, 0x7BFF, false});
    case Proto::FLOAT8E4M3FN:
      return kernels::TotalSmallFloats(vectors, {8, 4, 7, 0x7E, false});
    case Proto::FLOAT8E4M3FNUZ:
      return kernels::TotalSmallFloats(vectors, {8, 4, 8, 0x7F, true});
    case Proto::FLOAT8E5M2:
      return kernels::TotalSmallFloats(vectors, {8, 5, 15, 0x7B, false});
    case Proto::FLOAT8E5M2FNUZ:
      return kernels::TotalSmallFloats(vectors, {8, 5, 16, 0x7F, true});
    case Proto::INT8:
    case Proto::UINT8:
      return kernels::TotalBytes(vectors, type == Proto::INT8);
    default:
      return std::nullopt;
  }
}

// For elements of a byte or less: counts each byte value, and decodes it once.
void AddByByteCounts(Summary& summary, ElementType type, std::string_view bytes) {
  std::array<uint32_t, 256> counts{};
  for (const char byte : bytes) ++counts[static_cast<uint8_t>(byte)];
  std::vector<double> numbers(8 / TraitsOf(type).bits);
  for (size_t value = 0; value < counts.size(); ++value) {
    if (counts[value] == 0) continue;
    const char byte = static_cast<char>(value);
    DecodeDoubles(type, {&byte, 1}, numbers);
    for (const double number : numbers) AddToSummary(summary, number, counts[value]);
  }
}

// Takes the whole vectors among `count` elements where there is a quick way. Returns how many elements it took.
size_t AddQuickly(Summary& summary, ElementType type, std::string_view bytes, size_t count) {
  const auto bits = static_cast<size_t>(TraitsOf(type).bits);
  const std::string_view vectors = bytes.substr(0, count * bits / 8 / kernels::kVectorBytes * kernels::kVectorBytes);
  if (vectors.empty()) return 0;
  const size_t taken = vectors.size() * 8 / bits;
  if (const std::optional<kernels::Totals> totals = RunKernel(type, vectors)) {
    summary.finite += taken;
    summary.min = std::min(summary.min, totals->min);
    summary.max = std::max(summary.max, totals->max);
    summary.sum += totals->sum;
    return taken;
  }
  if (8 % bits != 0) return 0;
  AddByByteCounts(summary, type, vectors);
  return taken;
}

void LayOutBins(Distribution& distribution, ElementType type, size_t most_bins) {
  const Summary& summary = distribution.summary;
  const auto most = static_cast<double>(most_bins);
  distribution.first_bin_start = summary.min;
  if (IsFloat(type) || IsComplex(type)) {
    distribution.bin_width = summary.max / most - summary.min / most;
    distribution.bins.resize(distribution.bin_width > 0 ? most_bins : 1);
    return;
  }
  const double span = summary.max - summary.min + 1;
  distribution.bin_width = std::ceil(span / most);
  distribution.bins.resize(static_cast<size_t>(std::min(most, std::ceil(span / distribution.bin_width))));
}

size_t BinOf(const Distribution& distribution, double number) {
  if (distribution.bins.size() == 1) return 0;
  const double place = (number - distribution.first_bin_start) / distribution.bin_width;
  return static_cast<size_t>(std::min(place, static_cast<double>(distribution.bins.size() - 1)));
}

}  // namespace

bool HasStatistics(ElementType type) { return TraitsOf(type).bits > 0; }

Summary Summarize(const Tensor& tensor, uint64_t implicit_zeros) {
  const ElementType type = tensor.type();
  Summary summary;
  std::vector<double> numbers;
  ForEachCountedPiece(tensor, [&](std::string_view bytes, size_t count) {
    const size_t taken = AddQuickly(summary, type, bytes, count);
    DecodeMagnitudes(type, bytes.substr(static_cast<size_t>(PackedSize(type, taken))), count - taken, numbers);
    for (const double number : numbers) AddToSummary(summary, number, 1);
  });
  AddToSummary(summary, 0, implicit_zeros);
  return summary;
}

Distribution DistributionOf(const Tensor& tensor, size_t most_bins, uint64_t implicit_zeros) {
  Distribution distribution;
  distribution.summary = Summarize(tensor, implicit_zeros);
  if (distribution.summary.finite == 0) return distribution;
  LayOutBins(distribution, tensor.type(), std::max<size_t>(most_bins, 1));

  const double mean = distribution.summary.mean();
  double squares = 0;
  const auto add = [&](double number, uint64_t times) {
    squares += (number - mean) * (number - mean) * static_cast<double>(times);
    distribution.bins[BinOf(distribution, number)] += times;
    if (number == 0) distribution.zeros += times;
  };
  std::vector<double> numbers;
  double done = 0;
  ForEachCountedPiece(tensor, [&](std::string_view bytes, size_t count) {
    DecodeMagnitudes(tensor.type(), bytes, count, numbers);
    for (const double number : numbers) {
      if (std::isfinite(number)) add(number, 1);
    }
    done += static_cast<double>(count);
    ReportProgress("Reading weights", done, static_cast<double>(tensor.element_count()));
  });
  if (implicit_zeros > 0) add(0, implicit_zeros);
  distribution.standard_deviation = std::sqrt(squares / static_cast<double>(distribution.summary.finite));
  return distribution;
}

}  // namespace onnxsmith
