// Tables that an exporter folded from arange, linspace and meshgrid. For each entry of the axes that stay, the numbers
// lie on a line along the axes that vary, or are the sine of one.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "edits/shapes/extent/table.h"
#include "edits/shapes/extent/terms.h"

namespace onnxsmith::tracing::extent {
namespace {

constexpr double kPi = std::numbers::pi;

// phase + first + the sum of step * position. Only a sine has a phase.
struct Line {
  double first = 0;
  std::vector<double> steps;  // For each varying axis.
  double phase = 0;
};
using Lines = std::vector<Line>;  // For each entry of a block.

bool IsNear(double number, double wanted, double tolerance) { return std::abs(number - wanted) <= tolerance; }
bool IsWhole(double number, double tolerance) { return IsNear(number, std::round(number), tolerance); }

double ValueAt(const Block& block, const Line& line, const Shape& position) {
  double value = line.phase + line.first;
  for (size_t k = 0; k < line.steps.size(); ++k) value += line.steps[k] * static_cast<double>(position[block.ramps[k]]);
  return value;
}

std::optional<Lines> FitLines(const Block& block, ElementType type) {
  Lines lines;
  std::vector<double> slack;
  for (const size_t origin : block.Origins()) {
    Line& line = lines.emplace_back(Line{block.numbers[origin]});
    double largest = std::abs(line.first);
    for (const size_t axis : block.ramps) {
      const auto last = static_cast<size_t>(block.old_view[axis] - 1);
      const double end = block.numbers[origin + last * block.Stride(axis)];
      line.steps.push_back(end == line.first ? 0 : (end - line.first) / static_cast<double>(last));
      largest = std::max(largest, std::abs(end));
      if (!IsFloat(type) && (type == kBool ? line.steps.back() != 0 : !IsWhole(line.steps.back(), 0)))
        return std::nullopt;
    }
    const bool flat = std::count(line.steps.begin(), line.steps.end(), 0.0) == std::ssize(line.steps);
    slack.push_back(flat ? 0 : ToleranceOf(type) * largest);
  }
  const bool fits = block.ForEach([&](size_t element, size_t entry, const Shape& position) {
    const double number = block.numbers[element];
    return slack[entry] == 0 && number == lines[entry].first && !std::isfinite(number)
               ? true
               : IsNear(number, ValueAt(block, lines[entry], position), slack[entry]);
  });
  return fits ? std::optional(lines) : std::nullopt;
}

// The rate at which sin(phase + rate * (i + start)) gives the series, if any does.
std::optional<double> FitRate(const std::vector<double>& series, double phase, double start, double tolerance) {
  // The last point before the wave turns gives a first guess, which more and more points then sharpen.
  const auto angle = [&](size_t i) { return phase == 0 ? std::asin(series[i]) : std::acos(series[i]); };
  size_t known = start == 0 ? 1 : 0;
  while (known + 1 < series.size() && std::abs(angle(known + 1)) < 1 &&
         std::abs(angle(known + 1)) >= std::abs(angle(known)))
    ++known;
  double rate = angle(known) / (static_cast<double>(known) + start);
  for (size_t count = known + 1;; count = std::min(count * 2, series.size())) {
    for (int round = 0; round < 2; ++round) {
      double push = 0;
      double weight = 0;
      for (size_t i = 0; i < count; ++i) {
        const double time = static_cast<double>(i) + start;
        const double slope = time * std::cos(phase + rate * time);
        push += slope * (series[i] - std::sin(phase + rate * time));
        weight += slope * slope;
      }
      if (weight > 1e-12) rate += push / weight;
    }
    for (size_t i = 0; i < count; ++i) {
      const double turned = rate * (static_cast<double>(i) + start);
      if (!IsNear(series[i], std::sin(phase + turned), tolerance + 3e-7 * std::abs(turned))) return std::nullopt;
    }
    if (count == series.size()) return rate;
  }
}

std::optional<Line> FitWave(const Block& block, size_t origin, double tolerance) {
  constexpr int64_t kFewestPoints = 5;
  Line line{0, std::vector<double>(block.ramps.size()), std::asin(block.numbers[origin])};
  for (size_t k = 0; k < block.ramps.size(); ++k) {
    std::vector<double> series;
    for (size_t i = 0; i < static_cast<size_t>(block.old_view[block.ramps[k]]); ++i)
      series.push_back(block.numbers[origin + i * block.Stride(block.ramps[k])]);
    if (std::count(series.begin(), series.end(), series[0]) == std::ssize(series)) continue;
    if (std::ssize(series) < kFewestPoints) return std::nullopt;
    for (const double start : {0.0, 1.0, 0.5, 2.0}) {
      const double phase = series[0] > series[1] && series[1] > -1 && series[0] > 0.5 ? kPi / 2 : 0;
      for (const double tried : {phase, kPi / 2 - phase}) {
        const std::optional<double> rate = FitRate(series, tried, start, tolerance);
        if (!rate) continue;
        line.steps[k] = *rate;
        return Line{*rate * start, line.steps, tried};
      }
    }
    return std::nullopt;
  }
  return line;
}

std::optional<Lines> FitWaves(const Block& block, ElementType type) {
  const auto outside = [](double number) { return !(std::abs(number) <= 1); };
  if (!IsFloat(type) || std::any_of(block.numbers.begin(), block.numbers.end(), outside)) return std::nullopt;
  const double tolerance = 2 * ToleranceOf(type);
  Lines lines;
  for (const size_t origin : block.Origins()) {
    const std::optional<Line> line = FitWave(block, origin, tolerance);
    if (!line) return std::nullopt;
    lines.push_back(*line);
  }
  const bool fits = block.ForEach([&](size_t element, size_t entry, const Shape& position) {
    const double angle = ValueAt(block, lines[entry], position);
    return IsNear(block.numbers[element], std::sin(angle), tolerance + 3e-7 * std::abs(angle));
  });
  return fits ? std::optional(lines) : std::nullopt;
}

// Writes the lines of one block as terms: as they are, or with whatever in them stands for a size following it.
class LineReader {
 public:
  LineReader(const Block& block, const Lines& lines, const Variables& sizes, ElementType type)
      : block_(block),
        lines_(lines),
        sizes_(sizes),
        whole_(!IsFloat(type)),
        tolerance_(std::max(20 * ToleranceOf(type), 1e-9)) {
    for (size_t k = 0; k < block.ramps.size(); ++k) divisors_.push_back(DivisorOf(k));
  }

  Terms Continued() const {
    Terms terms(block_.view, block_.fixed);
    for (size_t entry = 0; entry < lines_.size(); ++entry) {
      terms.Add(entry, {lines_[entry].phase});
      terms.Add(entry, {lines_[entry].first});
      for (size_t k = 0; k < block_.ramps.size(); ++k) terms.Add(entry, {lines_[entry].steps[k]}, block_.ramps[k]);
    }
    return terms;
  }

  Terms Followed() const {
    Terms terms(block_.view, block_.fixed);
    for (size_t entry = 0; entry < lines_.size(); ++entry) {
      const Line& line = lines_[entry];
      terms.Add(entry, {line.phase});
      const auto moving = std::ssize(line.steps) - std::count(line.steps.begin(), line.steps.end(), 0.0);
      if (moving != 1) terms.Add(entry, moving > 1 ? SizeOrNumber(line.first, 0) : Quantity{line.first});
      for (size_t k = 0; k < line.steps.size(); ++k) {
        const Quantity step = moving > 1 && divisors_[k] == 1
                                  ? SizeOrNumber(line.steps[k], k + 1)
                                  : Quantity{line.steps[k] * Old(divisors_[k]), 1, divisors_[k]};
        terms.Add(entry, step, block_.ramps[k]);
        if (moving == 1 && line.steps[k] != 0) AddStart(terms, entry, k, step);
      }
    }
    return terms;
  }

  double LargestStep(size_t k) const {
    double largest = 0;
    for (const Line& line : lines_) largest = std::max(largest, std::abs(line.steps[k]));
    return largest;
  }
  bool IsNormalized(size_t k) const { return divisors_[k] != 1; }
  // Whether only a guess says that the steps shrink as the axis grows.
  bool guessed() const { return guessed_; }

 private:
  double Old(const Dim& size) const { return static_cast<double>(sizes_.OldNumber(size)); }
  bool Is(double number, double wanted) const {
    return IsNear(number, wanted, std::min(tolerance_, 4e-3) * std::abs(wanted));
  }

  // The size by which the positions along an axis were divided, or 1.
  Dim DivisorOf(size_t k) {
    const double step = LargestStep(k);
    const Dim& size = block_.view[block_.ramps[k]];
    if (step == 0 || whole_ || (step > 0.9 && Is(step, std::round(step)))) return 1;
    for (const Dim& divisor : {size, size - 1, size + 1}) {
      for (const double span : {1.0, 2.0, kPi, 2 * kPi}) {
        if (Is(step * Old(divisor), span)) return divisor;
      }
    }
    // Pixels as a share of the image.
    for (const Dim& input : sizes_.all()) {
      const double pixels = step * Old(input);
      if (input != size && input.Symbols() == size.Symbols() && pixels > 0.9 && Is(pixels, std::round(pixels)))
        return input;
    }
    // Several rates, as for the heads of an attention, come from no linspace.
    const auto differs = [&](const Line& line) { return line.steps[k] != 0 && !Is(std::abs(line.steps[k]), step); };
    if (std::any_of(lines_.begin(), lines_.end(), differs)) return 1;
    guessed_ = guessed_ || IsWhole(step * 200, tolerance_);
    return size - 1;
  }

  // A flat index rises by the width from row to row, and an index of relative positions starts at the size less one.
  Quantity SizeOrNumber(double number, size_t first_ramp) const {
    for (size_t k = first_ramp; k < block_.ramps.size() && std::abs(number) > 2; ++k) {
      const Dim& size = block_.view[block_.ramps[k]];
      for (const Dim& form : {size, size - 1}) {
        if (std::abs(number) == Old(form)) return {number < 0 ? -1.0 : 1.0, form};
      }
    }
    return {number};
  }

  // Positions count from the start, the end or the middle of the axis.
  void AddStart(Terms& terms, size_t entry, size_t k, const Quantity& step) const {
    const Line& line = lines_[entry];
    const Dim& size = block_.view[block_.ramps[k]];
    const double start = line.first / line.steps[k];
    for (const double anchor : {0.0, 1.0, 0.5}) {
      const bool floors = anchor == 0.5 && whole_;
      const double offset = start + (floors ? Old(FloorDivide(size, 2)) : anchor * Old(size));
      const double rounded = std::round(offset * 2) / 2;
      if (!IsNear(offset, rounded, tolerance_ * Old(size)) || rounded < 0 || rounded > (anchor == 0 ? 2 : 1)) continue;
      terms.Add(entry, {step.times * rounded, 1, step.below});
      terms.Add(entry, floors ? Quantity{-step.times, FloorDivide(size, 2)}
                              : Quantity{-step.times * anchor, size, step.below});
      return;
    }
    terms.Add(entry, {line.first});
  }

  const Block& block_;
  const Lines& lines_;
  const Variables& sizes_;
  bool whole_;
  double tolerance_;
  bool guessed_ = false;
  Dims divisors_;
};

// `ceiling` is for boxes that were clipped to the image.
Rebuild RebuildOf(Reading reading, const std::vector<Terms>& blocks, ElementType type, bool sine,
                  bool ceiling = false) {
  return {std::move(reading), [=](Builder& builder, size_t block) -> Value& {
            const ElementType working = WorkingType(type);
            Value* value = &blocks[block].Build(builder, working);
            if (sine) value = &builder.Add("Sin", {value});
            if (ceiling) value = &builder.Add("Min", {value, &builder.Number({}, working)});
            return builder.Typed(*value, working, type);
          }};
}

// The widths and heights of a detector's prior boxes, as shares of the image. They come in pairs, width first.
std::optional<Rebuild> AsBoxSizes(const Table& table, const std::vector<Lines>& lines,
                                  const std::vector<LineReader>& readers, const Variables& sizes) {
  const Shape& view = table.blocks[0].old_view;
  const bool flattened = table.blocks[0].view.size() > table.blocks[0].dims.size();
  if (!IsFloat(table.type) || !flattened || (view.back() != 2 && view.back() != 4) || table.blocks[0].fixed.back() == 1)
    return std::nullopt;
  const Dims sides = {sizes.all().back(), sizes.all().front()};
  const auto pixels = [&](const Lines& block, size_t entry) {
    return block[entry].first * static_cast<double>(sizes.OldNumber(sides[entry % 2]));
  };
  std::vector<Terms> blocks;
  bool clipped = false;
  bool any = false;
  for (size_t i = 0; i < lines.size(); ++i) {
    Terms& terms = blocks.emplace_back(readers[i].Followed());
    for (size_t entry = 0; entry < lines[i].size(); ++entry) {
      const Line& line = lines[i][entry];
      if (std::count(line.steps.begin(), line.steps.end(), 0.0) != std::ssize(line.steps)) continue;
      if (!(line.first > 0 && line.first < 2)) return std::nullopt;
      any = any || !IsWhole(line.first * 2, 0);
      // A side that was clipped is taken to have been as long as the other.
      const double size =
          line.first == 1 ? std::max(pixels(lines[i], entry), pixels(lines[i], entry ^ 1U)) : pixels(lines[i], entry);
      clipped = clipped || line.first == 1;
      terms.Add(entry, {-line.first});
      terms.Add(entry, {size, 1, sides[entry % 2]});
    }
  }
  if (!any) return std::nullopt;
  return RebuildOf({"boxes of as many pixels", "its numbers are shares of the image"}, blocks, table.type, false,
                   clipped);
}

// A table of one number, such as the weights of a mean.
std::optional<Rebuild> AsShareOfSize(const Table& table, const Variables& sizes) {
  const Block& block = table.blocks[0];
  const double number = block.numbers[0];
  if (table.blocks.size() > 1 || !IsFloat(table.type) ||
      std::count(block.numbers.begin(), block.numbers.end(), number) != std::ssize(block.numbers))
    return std::nullopt;
  Dims counts;
  for (const size_t axis : block.ramps) counts.push_back(block.view[axis]);
  counts.push_back(Product(counts));
  for (const Dim& count : counts) {
    for (const Quantity& form :
         {Quantity{1, 1, count}, Quantity{1, count}, Quantity{1, 1, count, Quantity::Curve::kSqrt}}) {
      if (sizes.OldNumber(count) < 5 || !IsNear(number, *form.Old(sizes).number(), ToleranceOf(table.type) * number))
        continue;
      Terms terms(block.view, block.fixed);
      for (size_t entry = 0; entry < ElementCount(block.fixed); ++entry) terms.Add(entry, form);
      return RebuildOf({form.New(sizes).ToString(), "its number stands for " + form.Words(sizes)}, {terms}, table.type,
                       false);
    }
  }
  return std::nullopt;
}

// Needs no arithmetic, so it serves every type and keeps infinities.
Rebuild Repeated(const Table& table, const std::vector<Lines>& lines) {
  std::vector<std::pair<Tensor, Dims>> blocks;
  for (size_t i = 0; i < lines.size(); ++i) {
    std::vector<double> numbers;
    for (const Line& line : lines[i]) numbers.push_back(line.first);
    blocks.emplace_back(Tensor::FromDoubles(table.type, table.blocks[i].fixed, numbers), table.blocks[i].view);
  }
  return {{"the same numbers", "they have nothing to do with the size", true},
          [blocks](Builder& builder, size_t block) -> Value& {
            const auto& [tensor, view] = blocks[block];
            return builder.Spread(builder.Constant(tensor, "repeated"),
                                  Dims(tensor.shape().begin(), tensor.shape().end()), view);
          }};
}

}  // namespace

Rebuilds AsGrid(const Table& table, const Variables& sizes) {
  std::vector<Lines> lines;
  bool sine = false;
  for (const Block& block : table.blocks) {
    std::optional<Lines> fitted = FitLines(block, table.type);
    sine = !fitted && table.blocks.size() == 1;
    if (sine) fitted = FitWaves(block, table.type);
    if (!fitted) return {};
    lines.push_back(std::move(*fitted));
  }
  std::vector<LineReader> readers;
  Ties ties{Ties::Kind::kCells};
  bool shown = false;   // Some line has enough points not to be chance,
  bool hidden = false;  // and some axis has too few to show its step.
  bool guessed = false;
  for (size_t i = 0; i < lines.size(); ++i) {
    const Block& block = table.blocks[i];
    const LineReader& reader = readers.emplace_back(block, lines[i], sizes, table.type);
    guessed = guessed || reader.guessed();
    for (size_t k = 0; k < block.ramps.size(); ++k) {
      hidden = hidden || block.old_view[block.ramps[k]] == 1;
      if (reader.LargestStep(k) == 0) continue;
      shown = shown || block.old_view[block.ramps[k]] > 2 || !IsFloat(table.type);
      ties.factors.push_back(block.view[block.ramps[k]]);
      if (reader.IsNormalized(k)) ties.kind = Ties::Kind::kFraction;
    }
  }
  const bool rises = !ties.factors.empty();
  if (rises && (!shown || hidden)) return {};
  std::vector<Terms> continued;
  std::vector<Terms> followed;
  for (const LineReader& reader : readers) {
    continued.push_back(reader.Continued());
    followed.push_back(reader.Followed());
  }
  Rebuilds rebuilds{Doubt::kAsk};
  if (auto boxes = sine ? std::nullopt : AsBoxSizes(table, lines, readers, sizes))
    rebuilds.ways.push_back(std::move(*boxes));
  if (auto share = AsShareOfSize(table, sizes)) rebuilds.ways.push_back(std::move(*share));
  const auto follows = [&](const Terms& terms) { return terms.Follows(sizes); };
  if (rebuilds.ways.empty() && std::any_of(followed.begin(), followed.end(), follows))
    rebuilds.ways.push_back(
        RebuildOf({"the same span", "its positions are relative to the size"}, followed, table.type, sine));
  const Reading same_steps = {"the same steps", "its positions go on as they began", true};
  rebuilds.ways.push_back(rises ? RebuildOf(same_steps, continued, table.type, sine) : Repeated(table, lines));
  if (guessed) {
    std::reverse(rebuilds.ways.begin(), rebuilds.ways.end());
    rebuilds.doubt = Doubt::kWarn;
  }
  for (Rebuild& way : rebuilds.ways) way.ties = sine ? Ties() : ties;
  return rebuilds;
}

}  // namespace onnxsmith::tracing::extent
