#include "edits/precision/magnitudes.h"

#include <algorithm>
#include <cmath>

#include "graph/constants.h"
#include "operators/views.h"
#include "support/progress.h"
#include "tensor/statistics.h"

namespace onnxsmith {
namespace {

constexpr double kLargestHalf = 65504;
// Elements are up to 32 times their tensor's size, and float16 holds whole numbers exactly only up to here.
constexpr double kLargestSize = 2048;
// Other inputs than the samples may give four times what was measured.
constexpr double kMeasuredPerSize = kLargestHalf / 4 / kLargestSize;
// For counts, squares and long sums. Their square roots are ordinary again.
constexpr double kUnbounded = 0x1p20;
// Trained layers keep activations ordinary; only a result beyond this shows that one does not.
constexpr double kLargestOrdinary = 512;
constexpr uint64_t kMostDivisorsRead = 1 << 16;
constexpr int kDeepestCall = 32;

double LargestIn(const Tensor& tensor) {
  const Summary summary = Summarize(tensor);
  return summary.finite > 0 ? std::max(-summary.min, summary.max) : 0;
}

// A few tiny weights among others do no harm; an epsilon or a scale that is tiny throughout does.
Magnitude OfSize(double size) { return {.size = size, .floor = size > 0 ? std::min(size, 1.0) : 1}; }

Magnitude OfConstant(const Tensor& tensor) {
  Magnitude magnitude = OfSize(LargestIn(tensor));
  magnitude.constant = true;
  magnitude.list = std::count(tensor.shape().begin(), tensor.shape().end(), 1) + 1 >= std::ssize(tensor.shape());
  return magnitude;
}

// For a value that may be either, or their sum.
Magnitude Join(const Magnitude& left, const Magnitude& right) {
  return {.size = std::max(left.size, right.size),
          .floor = std::min(left.floor, right.floor),
          .levels = left.levels || right.levels,
          .inverse = left.inverse || right.inverse,
          .carried = left.carried || right.carried};
}

Magnitude Scaled(const Magnitude& magnitude, double factor) {
  Magnitude scaled = Join(magnitude, magnitude);
  scaled.size *= factor;
  // Only an epsilon shrinks with its value: the floor of an ordinary one is its size.
  scaled.floor = std::min(OfSize(scaled.size).floor, magnitude.floor < 1 && factor > 0 ? magnitude.floor * factor : 1);
  return scaled;
}

double SmallestDivisorIn(const Tensor& tensor, double fallback) {
  if (tensor.element_count() > kMostDivisorsRead) return fallback;
  double smallest = fallback;
  for (const double number : tensor.Doubles()) {
    if (number != 0) smallest = std::min(smallest, std::abs(number));
  }
  return smallest;
}

// By how much a layer's weights change the size of its input. The largest say little, since trained networks pair them
// with channels that are nearly dead, so this goes by a median, as if the weights were a random square matrix.
double GainOf(const Tensor& weights, double largest) {
  constexpr uint64_t kSampled = 1024;
  constexpr double kSureGain = 64;
  std::vector<double> sample = weights.Doubles(0, static_cast<size_t>(std::min(weights.element_count(), kSampled)));
  std::erase_if(sample, [](double number) { return number == 0 || !std::isfinite(number); });
  for (double& number : sample) number = std::abs(number);
  std::sort(sample.begin(), sample.end());
  const double typical = sample.empty() || largest > kLargestSize ? largest : sample[sample.size() / 2];
  const double gain = 2 * typical * std::pow(static_cast<double>(weights.element_count()), 0.25);
  return gain > kSureGain ? gain : std::min(std::max(gain, largest), 1.0);
}

// The fill of a ConstantOfShape or an old Pad, a factor such as Gemm's alpha, or what Attention puts for its mask.
double LargestAttribute(const Node& node) {
  double largest = 0;
  for (const Attribute& attribute : node.attributes()) {
    if (std::isfinite(attribute.proto.f())) largest = std::max<double>(largest, std::abs(attribute.proto.f()));
  }
  return largest;
}

}  // namespace

bool Magnitude::IsHuge() const { return size > (constant ? kLargestHalf : kLargestSize); }
bool Magnitude::IsTiny() const { return floor < kSmallestNormalHalf; }
bool Magnitude::WasMeasuredHuge() const {
  return measured != nullptr && measured->largest > kLargestSize * kMeasuredPerSize;
}
bool Magnitude::WasMeasuredTiny() const {
  return measured != nullptr && measured->largest > 0 && measured->largest < kSmallestNormalHalf * kMeasuredPerSize;
}

Magnitudes::Magnitudes(const Model& model, Shapes& shapes, const MeasuredRanges& ranges)
    : shapes_(&shapes), ranges_(&ranges) {
  Visit(model.graph());
}

const Magnitude& Magnitudes::Of(const Value& value) {
  if (const auto found = known_.find(&value); found != known_.end()) return found->second;
  const std::optional<Tensor> tensor = ConstantOf(&value);
  Set(&value, tensor && tensor->type() == kFloat32 ? OfConstant(*tensor) : Magnitude());
  return known_[&value];
}

void Magnitudes::Set(const Value* value, Magnitude magnitude) {
  if (value == nullptr) return;
  const auto found = magnitude.constant || call_depth_ > 0 ? ranges_->end() : ranges_->find(value->name());
  magnitude.measured = found != ranges_->end() ? &found->second : nullptr;
  known_[value] = magnitude;
}

void Magnitudes::Visit(const Graph& graph) {
  for (const Node* node = graph.first_node(); node != nullptr; node = node->next()) {
    if (node->id() % 1024 == 1023) ReportProgress("Checking ranges", node->id(), 0);
    if (node->Is("Constant")) continue;
    if (const Graph* function = graph.model().FunctionCalledBy(*node)) {
      VisitCall(*node, *function);
    } else if (!node->Subgraphs().empty()) {
      VisitBodies(*node);
    } else {
      Magnitude result = Estimate(*node);
      const auto is_whole = [&](const Value* input) {
        return input == nullptr || shapes_->ElementTypeOf(*input) != kFloat32 || Of(*input).whole || Of(*input).list;
      };
      const bool has_floats = std::any_of(node->inputs().begin(), node->inputs().end(), [&](const Value* input) {
        return input != nullptr && shapes_->ElementTypeOf(*input) == kFloat32;
      });
      if (has_floats && !HasTrait(*node, trait::kRetypes))
        result.whole = std::all_of(node->inputs().begin(), node->inputs().end(), is_whole);
      for (const Value* output : node->outputs()) Set(output, result);
      // A skip normalization also gives the sum that it normalized.
      if (OperatorOf(*node) != nullptr && OperatorOf(*node)->family == Family::kNormalization)
        Set(node->output(3), Joined(*node));
    }
  }
}

// A body is seen once, whatever the number of its calls.
void Magnitudes::VisitCall(const Node& node, const Graph& function) {
  if (call_depth_ < kDeepestCall && function_results_.try_emplace(&function).second) {
    ++call_depth_;
    Visit(function);
    Magnitude results;
    for (const Port& output : function.outputs()) results = Join(results, Of(*output.value));
    function_results_[&function] = results;
    --call_depth_;
  }
  for (const Value* output : node.outputs()) Set(output, Join(function_results_[&function], Joined(node)));
}

void Magnitudes::VisitBodies(const Node& node) {
  std::vector<Magnitude> results(node.outputs().size(), {.size = 0});
  for (const Graph* body : node.Subgraphs()) {
    // Loop and the first Scan have inputs and results that the other side lacks, so the lists pair from their ends.
    const size_t count = body->inputs().size();
    const auto scanned = static_cast<size_t>(node.Int("num_scan_inputs", 0));
    for (size_t back = 1; back <= std::min(count, node.inputs().size()); ++back) {
      Magnitude given = Operand(node, node.inputs().size() - back);
      given = Join(given, Magnitude());
      given.carried = given.carried || (back > scanned && !node.Is("SequenceMap"));
      Set(body->inputs()[count - back].value, given);
    }
    Visit(*body);
    for (size_t back = 1; back <= std::min(results.size(), body->outputs().size()); ++back) {
      Magnitude& result = results[results.size() - back];
      result = Join(result, Of(*body->outputs()[body->outputs().size() - back].value));
    }
  }
  for (size_t i = 0; i < results.size(); ++i) {
    if (!node.Is("If") && std::exchange(results[i].carried, false))
      results[i].size = std::max(results[i].size, kUnbounded);
    Set(node.output(i), results[i]);
  }
}

// What was measured counts toward a result that was not measured itself.
Magnitude Magnitudes::Operand(const Node& node, size_t index) {
  if (node.input(index) == nullptr) return {.size = 0};
  Magnitude operand = Of(*node.input(index));
  if (operand.measured != nullptr && node.output() != nullptr && !ranges_->contains(node.output()->name()))
    operand.size = std::max(operand.size, operand.measured->largest / kMeasuredPerSize);
  return operand;
}

Magnitude Magnitudes::Joined(const Node& node) {
  std::optional<Magnitude> joined;
  for (size_t index = 0; index < node.inputs().size(); ++index) {
    if (node.input(index) == nullptr) continue;
    const ElementType type = shapes_->ElementTypeOf(*node.input(index));
    if (type != kFloat32 && type != kUndefined) continue;
    const Magnitude operand = Operand(node, index);
    joined = Join(joined.value_or(operand), operand);
  }
  return joined.value_or(Magnitude());
}

Magnitude Magnitudes::Estimate(const Node& node) {
  const Operator* row = OperatorOf(node);
  if (row == nullptr) return Joined(node);
  const std::string_view name = row->name;
  if (name == "Cast" || name == "CastLike") return OfCast(node);
  if (name == "Mul") return OfProduct(node);
  if (name == "Div") return OfQuotient(node);
  if (name == "Sqrt") return OfPower(node, 0.5);
  if (name == "Reciprocal") return OfPower(node, -1);
  if (name == "Clip") return OfClip(node);
  // It only scales by its stored variance, so a large input stays large unless that variance expects one.
  if (name == "BatchNormalization") {
    const Magnitude input = Operand(node, 0);
    return input.carried || (input.IsHuge() && Operand(node, 4).size <= kLargestSize) ? Scaled(input, 1) : Magnitude();
  }
  if (name == "Range") return {.size = std::max(Joined(node).size, kUnbounded), .whole = true};
  if (name == "DynamicQuantizeLinear") return OfSize(kSmallestNormalHalf / 2);
  if (const auto exponent = name == "Pow" ? ConstantOf(node.input(1)) : std::nullopt;
      exponent && exponent->element_count() == 1) {
    return OfPower(node, exponent->Doubles().front());
  }
  if (const Attribute* fill = node.attribute("value"); fill != nullptr && fill->tensors.size() == 1) {
    return fill->tensors[0].type() == kFloat32 ? OfSize(LargestIn(fill->tensors[0])) : Magnitude();
  }
  if (row->family == Family::kQuantization) return OfSize(std::max(1.0, Operand(node, 1).size * 128));
  if (HasTrait(node, trait::kWidens)) return OfSize(std::max(Joined(node).size, kUnbounded) * kLargestOrdinary);
  if (row->family == Family::kLayer) return OfLayer(node);
  // A container holds what was put in it.
  if (!HasTrait(node, trait::kPassesRange) && row->family != Family::kOther) return {};
  Magnitude result = Joined(node);
  if (const double attribute = LargestAttribute(node); attribute > kLargestOrdinary)
    result.size = std::max(result.size, attribute);
  result.size *= TermsOfSum(node);
  return result;
}

// How many elements add up in one of the result's; 1 if the node takes no sum.
double Magnitudes::TermsOfSum(const Node& node) {
  const std::string reduction = HasTrait(node, trait::kKeepsShape) ? node.String("reduction") : "";
  if (reduction == "add" || reduction == "mul") return kUnbounded;
  if (!node.Is("ReduceSum") && !node.Is("ReduceL1") && !node.Is("CumSum")) return 1;
  const std::optional<Dims> dims = node.input(0) != nullptr ? shapes_->DimsOf(*node.input(0)) : std::nullopt;
  const auto axes = dims ? MixedAxesOf(Operands(node), dims->size()) : std::nullopt;
  if (!axes) return kUnbounded;
  double terms = 1;
  for (const size_t axis : *axes) terms *= static_cast<double>((*dims)[axis].constant().value_or(kUnbounded));
  return std::min(terms, kUnbounded);
}

Magnitude Magnitudes::OfLayer(const Node& node) {
  const bool linear = HasTrait(node, trait::kConvolves | trait::kProduct | trait::kSlides | trait::kFromAxis);
  // A measured result replaces the guesses that led here.
  const bool measured = node.output() != nullptr && ranges_->contains(node.output()->name());
  if (measured || HasTrait(node, trait::kRetypes) || (!linear && !node.Is("Einsum"))) return {};
  double size = std::abs(node.Float("alpha", 1));
  const size_t factors = node.Is("Einsum") ? node.inputs().size() : 2;
  for (size_t index = 0; index < factors; ++index) {
    const Magnitude factor = Operand(node, index);
    size *= factor.constant ? GainOf(*ConstantOf(node.input(index)), factor.size) : factor.size;
  }
  for (size_t index = factors; index < node.inputs().size(); ++index) size = std::max(size, Operand(node, index).size);
  return size > kLargestOrdinary || size < kSmallestNormalHalf ? OfSize(size) : Magnitude();
}

Magnitude Magnitudes::OfCast(const Node& node) {
  const Value* source = node.input(0);
  const ElementType from = source != nullptr ? shapes_->ElementTypeOf(*source) : kUndefined;
  if (source == nullptr || from == kBool) return {};
  const std::optional<Tensor> constant = ConstantOf(source);
  if (constant && HasStatistics(from)) return OfConstant(*constant);
  if (!IsInteger(from)) {
    Magnitude same = Operand(node, 0);
    same.constant = false;
    return same;
  }
  Magnitude result = {.size = std::min(std::ldexp(1.0, TraitsOf(from).bits), kUnbounded), .whole = true};
  const std::optional<Dims> contents = shapes_->ContentsOf(*source);
  if (const auto numbers = contents ? ConstantsOf(*contents) : std::nullopt) {
    result.size = 1;
    for (const int64_t number : *numbers) result.size = std::max(result.size, std::abs(static_cast<double>(number)));
  }
  // The bias of a quantized layer may be added before its sums are cast.
  const Node* maker = source->producer();
  if (maker != nullptr && maker->Is("Add") && maker->input(0) != nullptr) maker = maker->input(0)->producer();
  result.levels = maker != nullptr && HasTrait(*maker, trait::kConvolves | trait::kProduct);
  result.whole = !result.levels;
  return result;
}

Magnitude Magnitudes::OfProduct(const Node& node) {
  if (node.input(0) == node.input(1)) return OfPower(node, 2);
  Magnitude left = Operand(node, 0);
  Magnitude right = Operand(node, 1);
  if (left.levels || right.levels) return {};
  if (left.constant) std::swap(left, right);
  if (right.constant) return Scaled(left, right.size);
  if (left.inverse != right.inverse) return {.carried = left.carried || right.carried};
  Magnitude product = Join(Scaled(left, right.size), Scaled(right, left.size));
  product.inverse = false;
  return product;
}

Magnitude Magnitudes::OfQuotient(const Node& node) {
  const Magnitude top = Operand(node, 0);
  const Magnitude bottom = Operand(node, 1);
  if (bottom.constant && bottom.size > 0) {
    Magnitude quotient = Scaled(top, 1 / bottom.size);
    quotient.size = top.size / SmallestDivisorIn(*ConstantOf(node.input(1)), bottom.size);
    return quotient;
  }
  if (top.constant) return Scaled(OfPower(node, -1), top.size);
  if (bottom.whole && !bottom.IsHuge()) return Scaled(top, 1);
  // Dividing by an activation normalizes. A mask or a position that is only scaled, as by a length, stays what it is.
  return top.IsHuge() && !bottom.IsHuge() && bottom.size <= 1 && bottom.floor >= 1 ? Scaled(top, 1) : Magnitude();
}

// Of the divisor, for a Div.
Magnitude Magnitudes::OfPower(const Node& node, double exponent) {
  const Magnitude base = Operand(node, node.Is("Div") ? 1 : 0);
  if (exponent < 0 && base.whole) return {};
  if (exponent < 0) return {.size = std::max(kUnbounded, std::pow(base.floor, exponent)), .inverse = true};
  Magnitude power = {.size = std::pow(base.size, exponent), .floor = std::pow(base.floor, exponent)};
  // An outlier of 256 is common, and its square overflows.
  if (exponent > 1 && !base.constant) power.size = std::max(power.size, kUnbounded);
  return power;
}

Magnitude Magnitudes::OfClip(const Node& node) {
  const Operands operands(node);
  const std::optional<double> low = operands.Number("min", -INFINITY);
  const std::optional<double> high = operands.Number("max", INFINITY);
  if (!low || !high) return Joined(node);
  Magnitude result = Scaled(Operand(node, 0), 1);
  const double least = std::max({*low, -*high, 0.0});
  result.size = std::max(std::min(result.size, std::max(-*low, *high)), least);
  if (least > 0) result.floor = std::min(least, 1.0);
  return result;
}

}  // namespace onnxsmith
