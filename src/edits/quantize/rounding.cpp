#include "edits/quantize/rounding.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "support/error.h"
#include "tensor/element_codec.h"
#include "tensor/rounding_kernels.h"
#include "tensor/transforms.h"

namespace onnxsmith {
namespace {

// So many columns of every row fit the processor's second cache.
constexpr size_t kStripColumns = 64;

size_t BlockRows(const WeightMatrix& matrix, const RoundingScheme& scheme) {
  return scheme.block > 0 ? scheme.block : PaddedWidth(matrix.depth);
}

size_t BlockCount(const WeightMatrix& matrix, const RoundingScheme& scheme) {
  return (matrix.depth + BlockRows(matrix, scheme) - 1) / BlockRows(matrix, scheme);
}

// Some rows and columns of the matrix. The rows are whole blocks, and `columns` is padded.
struct Tile {
  const float* data;
  size_t stride;
  size_t first_row;
  size_t rows;
  size_t first_column;
  size_t columns;
};

class Rounder {
 public:
  Rounder(const WeightMatrix& matrix, const RoundingScheme& scheme, const std::string& name)
      : matrix_(&matrix), scheme_(&scheme), name_(&name), block_(BlockRows(matrix, scheme)) {
    result_.blocks = BlockCount(matrix, scheme);
    result_.column_bytes = result_.blocks * block_ * scheme.bits / 8;
  }

  // With `sample_only`, it rounds one tile for the error and keeps nothing.
  RoundedWeights Run(bool sample_only) {
    keeps_ = !sample_only;
    weighs_ = sample_only || !scheme_->importance.empty();
    if (keeps_) {
      result_.levels.resize(matrix_->width * result_.column_bytes);
      result_.scales.resize(matrix_->width * result_.blocks);
      result_.zeros.resize(result_.scales.size());
    }
    // A sample needs every row if they differ in importance, or share their scales.
    const bool samples_columns = sample_only && (scheme_->block == 0 || !scheme_->importance.empty());
    const bool by_strips = matrix_->by_columns || samples_columns;
    const size_t rows_at_once = by_strips || scheme_->feedback ? matrix_->depth : block_;
    const size_t columns_at_once = by_strips ? kStripColumns : matrix_->width;
    std::vector<float> numbers;
    for (size_t row = 0; row < matrix_->depth; row += rows_at_once) {
      for (size_t column = 0; column < matrix_->width; column += columns_at_once) {
        const size_t rows = std::min(rows_at_once, matrix_->depth - row);
        const size_t columns = std::min(columns_at_once, matrix_->width - column);
        const size_t stride = PaddedWidth(columns);
        matrix_->ReadTile(row, rows, column, columns, stride, numbers);
        const size_t strip = scheme_->feedback ? kStripColumns : stride;
        for (size_t start = 0; start < stride; start += strip)
          RoundTile({&numbers[start], stride, row, rows, column + start, std::min(strip, stride - start)});
        if (sample_only) return Finish();
      }
    }
    return Finish();
  }

 private:
  RoundedWeights Finish() {
    result_.error = signal_ > 0 ? noise_ / signal_ : 0;
    return std::move(result_);
  }

  float Importance(size_t row) const { return scheme_->importance.empty() ? 1 : scheme_->importance[row]; }

  kernels::Grids GridsAt(size_t offset) const {
    const auto highest = static_cast<float>((1 << scheme_->bits) - 1);
    return {&scales_[offset], &inverses_[offset], &zeros_[offset], scheme_->grid == Grid::kBalanced ? 1.0F : 0.0F,
            highest};
  }

  // `low` is at most 0, and `high` at least 0.
  void SetGrid(size_t at, size_t column, float low, float high) {
    const auto middle = static_cast<float>(1 << (scheme_->bits - 1));
    float scale = scheme_->grid == Grid::kShifted    ? (high - low) / (2 * middle - 1)
                  : scheme_->grid == Grid::kBalanced ? std::max(-low, high) / (middle - 1)
                                                     : (-low > high ? low : high) / -middle;
    if (column < scheme_->least_scales.size()) scale = std::max(scale, scheme_->least_scales[column]);
    if (matrix_->tensor.type() != kFloat32) scale = static_cast<float>(RoundTo(matrix_->tensor.type(), scale));
    const bool vanishes = std::abs(scale) < 1e-30F;
    // Runtimes reject a scale of zero, and any other gives zeros here too.
    scales_[at] = vanishes ? 1 : scale;
    inverses_[at] = vanishes ? 0 : 1 / scale;
    zeros_[at] =
        scheme_->grid == Grid::kShifted ? std::min(std::nearbyint(-low * inverses_[at]), 2 * middle - 1) : middle;
  }

  void ChooseGrids(const Tile& tile, size_t first, size_t end, size_t offset) {
    low_.assign(tile.columns, 0);
    high_.assign(tile.columns, 0);
    for (size_t row = first; row < end; ++row)
      kernels::WidenRanges(tile.data + row * tile.stride, low_.data(), high_.data(), tile.columns);
    if (std::any_of(low_.begin(), low_.end(), [](float low) { return std::isnan(low); }))
      Refuse(Code::kBadValue, "The weights ", Quoted(*name_), " hold NaN or infinity, so they cannot be quantized.");
    // At 8 bits, cutting a weight short costs more than finer steps gain.
    const bool narrows = !scheme_->importance.empty() && scheme_->bits < 8;
    std::vector<float> shares(tile.columns, 1);
    std::vector<float> least(narrows ? tile.columns : 0, INFINITY);
    for (int step = 0; narrows && step < 8; ++step) {
      const float share = 1.02F - 0.04F * static_cast<float>(step);
      for (size_t i = 0; i < tile.columns; ++i)
        SetGrid(offset + i, tile.first_column + i, share * low_[i], share * high_[i]);
      const std::vector<float> errors = ErrorsOf(tile, first, end, GridsAt(offset));
      for (size_t i = 0; i < tile.columns; ++i) {
        if (errors[i] < least[i]) std::tie(least[i], shares[i]) = std::pair(errors[i], share);
      }
    }
    for (size_t i = 0; i < tile.columns; ++i)
      SetGrid(offset + i, tile.first_column + i, shares[i] * low_[i], shares[i] * high_[i]);
  }

  std::vector<float> ErrorsOf(const Tile& tile, size_t first, size_t end, const kernels::Grids& grids) const {
    std::vector<float> errors(tile.columns);
    for (size_t row = first; row < end; ++row) {
      kernels::AddRoundingErrors(tile.data + row * tile.stride, grids, Importance(tile.first_row + row), errors.data(),
                                 tile.columns);
    }
    return errors;
  }

  void Weigh(const Tile& tile, size_t first, size_t end, size_t offset) {
    // With every level worth nothing, the error is the signal.
    const std::vector<float> nothing(tile.columns);
    for (const float power : ErrorsOf(tile, first, end, {nothing.data(), nothing.data(), nothing.data(), 0, 0}))
      signal_ += power;
    if (scheme_->feedback) return;
    for (const float power : ErrorsOf(tile, first, end, GridsAt(offset))) noise_ += power;
  }

  void RoundTile(const Tile& tile) {
    const size_t blocks = (tile.rows + block_ - 1) / block_;
    for (std::vector<float>* each : {&scales_, &inverses_, &zeros_}) each->resize(blocks * tile.columns);
    for (size_t block = 0; block < blocks; ++block) {
      const size_t end = std::min((block + 1) * block_, tile.rows);
      ChooseGrids(tile, block * block_, end, block * tile.columns);
      if (weighs_) Weigh(tile, block * block_, end, block * tile.columns);
    }
    if (!keeps_) return;
    const size_t rows_per_word = 32 / scheme_->bits;
    words_.assign(blocks * block_ / rows_per_word * tile.columns, 0);
    levels_.resize(tile.columns);
    const auto round = [&](size_t row, const float* target, float* rest) {
      const kernels::Grids grids = GridsAt(row / block_ * tile.columns);
      kernels::RoundToLevels(target, grids, levels_.data(), tile.columns);
      kernels::PackLevels(levels_.data(), static_cast<int>(row % rows_per_word) * scheme_->bits,
                          &words_[row / rows_per_word * tile.columns], tile.columns);
      if (rest != nullptr)
        kernels::TakeLevels(tile.data + row * tile.stride, levels_.data(), grids, rest, tile.columns);
    };
    if (scheme_->feedback) {
      noise_ += scheme_->feedback->Round(tile.data, tile.stride, tile.columns, round);
    } else {
      for (size_t row = 0; row < tile.rows; ++row) round(row, tile.data + row * tile.stride, nullptr);
    }
    Store(tile, blocks);
  }

  void Store(const Tile& tile, size_t blocks) {
    const size_t words = words_.size() / tile.columns;
    const size_t columns = std::min(tile.columns, matrix_->width - tile.first_column);
    char* levels = &result_.levels[tile.first_column * result_.column_bytes + tile.first_row * scheme_->bits / 8];
    size_t at = tile.first_column * result_.blocks + tile.first_row / block_;
    for (size_t i = 0; i < columns; ++i, at += result_.blocks) {
      for (size_t word = 0; word < words; ++word)
        std::memcpy(levels + i * result_.column_bytes + 4 * word, &words_[word * tile.columns + i], 4);
      for (size_t block = 0; block < blocks; ++block) {
        result_.scales[at + block] = scales_[block * tile.columns + i];
        result_.zeros[at + block] = static_cast<uint8_t>(zeros_[block * tile.columns + i]);
      }
    }
  }

  const WeightMatrix* matrix_;
  const RoundingScheme* scheme_;
  const std::string* name_;
  size_t block_;
  bool keeps_ = true;
  bool weighs_ = false;
  double signal_ = 0;
  double noise_ = 0;
  RoundedWeights result_ = {};
  // For the present tile. The grids are [blocks, columns].
  std::vector<float> scales_, inverses_, zeros_, low_, high_, levels_;
  std::vector<uint32_t> words_;
};

}  // namespace

struct StoredLevels::Job {
  WeightMatrix matrix;
  RoundingScheme scheme;
  std::string name;
  std::shared_ptr<const RoundedWeights> held;
  std::weak_ptr<const RoundedWeights> recent;
};

StoredLevels::StoredLevels(WeightMatrix matrix, RoundingScheme scheme, std::string name)
    : job_(std::make_shared<Job>(Job{std::move(matrix), std::move(scheme), std::move(name)})) {
  if (job_->scheme.feedback) job_->held = Rounded();
  job_->scheme.feedback.reset();
  error_ = job_->held ? job_->held->error : Rounder(job_->matrix, job_->scheme, job_->name).Run(true).error;
}

size_t StoredLevels::blocks() const { return BlockCount(job_->matrix, job_->scheme); }

std::shared_ptr<const RoundedWeights> StoredLevels::Rounded() const {
  if (auto known = job_->recent.lock()) return known;
  // A save reads the levels and the scales of a layer one after the other.
  thread_local std::shared_ptr<const RoundedWeights> latest;
  latest.reset();
  latest = std::make_shared<RoundedWeights>(Rounder(job_->matrix, job_->scheme, job_->name).Run(false));
  job_->recent = latest;
  return latest;
}

Tensor StoredLevels::Derive(ElementType type, size_t length, bool by_columns,
                            std::function<double(const RoundedWeights&, size_t, size_t)> element) const {
  const size_t width = job_->matrix.width;
  const size_t inner = by_columns ? length : width;
  const Shape shape = {static_cast<int64_t>(by_columns ? width : length), static_cast<int64_t>(inner)};
  const auto produce = [=, self = *this, element = std::move(element)](uint64_t first, size_t count) {
    const auto rounded = self.Rounded();
    std::vector<double> numbers(count);
    auto major = static_cast<size_t>(first / inner);
    auto minor = static_cast<size_t>(first % inner);
    for (double& number : numbers) {
      number = by_columns ? element(*rounded, minor, major) : element(*rounded, major, minor);
      if (++minor == inner) std::tie(major, minor) = std::pair(major + 1, 0);
    }
    return EncodeDoubles(type, numbers);
  };
  return DeriveTensor(type, shape, produce).Replacing(job_->matrix.tensor);
}

Tensor StoredLevels::PackedLevels() const {
  const auto block_bytes = static_cast<int64_t>(BlockRows(job_->matrix, job_->scheme)) * job_->scheme.bits / 8;
  const Shape shape = {static_cast<int64_t>(job_->matrix.width), static_cast<int64_t>(blocks()), block_bytes};
  const auto read = [self = *this](uint64_t offset, std::span<char> out) {
    self.Rounded()->levels.copy(out.data(), out.size(), static_cast<size_t>(offset));
  };
  return Tensor::FromRange(kUint8, shape, WholeOf(ComputedSource(ElementCount(shape), read)))
      .Replacing(job_->matrix.tensor);
}

Tensor StoredLevels::PackedZeros() const {
  if (job_->scheme.bits == 8) return Zeros(kUint8, true);
  return Derive(kUint8, (blocks() + 1) / 2, true, [](const RoundedWeights& rounded, size_t pair, size_t column) {
    const size_t at = column * rounded.blocks + 2 * pair;
    return rounded.zeros[at] + (2 * pair + 1 < rounded.blocks ? 16 * rounded.zeros[at + 1] : 0);
  });
}

Tensor StoredLevels::Levels(ElementType type, bool by_columns) const {
  const int bits = job_->scheme.bits;
  const int centre = TraitsOf(type).kind == ElementClass::kSigned ? 1 << (bits - 1) : 0;
  return Derive(type, job_->matrix.depth, by_columns, [=](const RoundedWeights& rounded, size_t row, size_t column) {
    return rounded.Level(bits, row, column) - centre;
  });
}

Tensor StoredLevels::Zeros(ElementType type, bool by_columns) const {
  const int centre = TraitsOf(type).kind == ElementClass::kSigned ? 1 << (job_->scheme.bits - 1) : 0;
  return Derive(type, blocks(), by_columns, [=](const RoundedWeights& rounded, size_t block, size_t column) {
    return rounded.zeros[column * rounded.blocks + block] - centre;
  });
}

Tensor StoredLevels::Scales(bool by_columns) const {
  return Derive(job_->matrix.tensor.type(), blocks(), by_columns,
                [](const RoundedWeights& rounded, size_t block, size_t column) {
                  return rounded.scales[column * rounded.blocks + block];
                });
}

}  // namespace onnxsmith
