// Operators that combine many elements into one. They compute in doubles, and decline integers that would not be exact.
#include <algorithm>
#include <cmath>
#include <limits>

#include "analysis/evaluate/kernel.h"
#include "tensor/transforms.h"

namespace onnxsmith::evaluation {
namespace {

constexpr int64_t kMostMultiplications = int64_t{1} << 26;

void RequireExact(ElementType type, const std::vector<double>& numbers) {
  Require(IsFloat(type) || std::all_of(numbers.begin(), numbers.end(), [](double n) { return std::abs(n) < 0x1p53; }));
}

std::vector<double> AllNumbers(const Tensor& tensor) {
  Require(IsComputable(tensor.type()) && tensor.element_count() > 0 && tensor.element_count() <= kHeldElements);
  std::vector<double> numbers = tensor.Doubles();
  RequireExact(tensor.type(), numbers);
  return numbers;
}

Results ExactResult(ElementType type, const Shape& shape, const std::vector<double>& numbers) {
  RequireExact(type, numbers);
  return {Tensor::FromDoubles(type, shape, numbers)};
}

struct Reducer {
  std::string_view op_type;
  double start;
  double (*add)(double total, double number);
  double (*finish)(double total, double count) = nullptr;
};

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr Reducer kReducers[] = {
    {"ReduceL1", 0, [](double total, double x) { return total + std::abs(x); }},
    {"ReduceL2", 0, [](double total, double x) { return total + x * x; },
     [](double total, double) { return std::sqrt(total); }},
    {"ReduceMax", -kInfinity, [](double total, double x) { return x > total || std::isnan(x) ? x : total; }},
    {"ReduceMean", 0, [](double total, double x) { return total + x; },
     [](double total, double count) { return total / count; }},
    {"ReduceMin", kInfinity, [](double total, double x) { return x < total || std::isnan(x) ? x : total; }},
    {"ReduceProd", 1, [](double total, double x) { return total * x; }},
    {"ReduceSum", 0, [](double total, double x) { return total + x; }},
    {"ReduceSumSquare", 0, [](double total, double x) { return total + x * x; }},
};

struct ReducedShapes {
  Shape kept;  // With 1 for each reduced axis.
  Shape result;
};

ReducedShapes PlanReduction(const Operands& in) {
  const Reduction reduction = Known(ReductionOf(in, in[0].rank()));
  ReducedShapes plan;
  for (size_t axis = 0; axis < in[0].rank(); ++axis) {
    const bool reduced = std::find(reduction.axes.begin(), reduction.axes.end(), axis) != reduction.axes.end();
    plan.kept.push_back(reduced ? 1 : in[0].shape()[axis]);
    if (!reduced || reduction.keep) plan.result.push_back(plan.kept.back());
  }
  return plan;
}

Results Reduce(const Operands& in) {
  const Reducer& reducer = *std::find_if(std::begin(kReducers), std::end(kReducers),
                                         [&](const Reducer& each) { return in.node().Is(each.op_type); });
  const ReducedShapes plan = PlanReduction(in);
  const std::vector<double> numbers = AllNumbers(in[0]);
  const StridedView view = BroadcastView(plan.kept, in[0].shape());
  std::vector<double> totals(static_cast<size_t>(ElementCount(plan.kept)), reducer.start);
  for (size_t i = 0; i < numbers.size(); ++i) {
    double& total = totals[static_cast<size_t>(view(static_cast<int64_t>(i)))];
    total = reducer.add(total, numbers[i]);
  }
  const double count = static_cast<double>(numbers.size()) / static_cast<double>(totals.size());
  if (reducer.finish != nullptr) {
    for (double& total : totals) total = reducer.finish(total, count);
  }
  return ExactResult(in[0].type(), plan.result, totals);
}

// Calls `visit(first, stride)` for each line of elements along `axis`.
void ForEachLine(const Shape& shape, size_t axis, const std::function<void(size_t, size_t)>& visit) {
  const auto stride = static_cast<size_t>(SizeOfAxes(shape, axis + 1, shape.size()));
  const auto block = static_cast<size_t>(SizeOfAxes(shape, axis, shape.size()));
  for (size_t base = 0, count = static_cast<size_t>(ElementCount(shape)); base < count; base += block) {
    for (size_t first = base; first < base + stride; ++first) visit(first, stride);
  }
}

Results ArgExtreme(const Operands& in) {
  const size_t axis = in.AxisOf(in[0]);
  const std::vector<double> numbers = AllNumbers(in[0]);
  const double sign = in.node().Is("ArgMax") ? 1 : -1;
  const bool last = in.node().Int("select_last_index", 0) != 0;
  std::vector<int64_t> found;
  ForEachLine(in[0].shape(), axis, [&](size_t first, size_t stride) {
    size_t best = 0;
    for (size_t i = 0; i < static_cast<size_t>(in[0].shape()[axis]); ++i) {
      const double number = sign * numbers[first + i * stride];
      const double record = sign * numbers[first + best * stride];
      Require(!std::isnan(number));
      if (number > record || (last && number == record)) best = i;
    }
    found.push_back(static_cast<int64_t>(best));
  });
  return {Tensor::FromInts(kInt64, PlanReduction(in).result, found)};
}

Results CumSum(const Operands& in) {
  const Shape& shape = in[0].shape();
  const size_t axis = in.AxisOf(in[0]);
  const bool exclusive = in.node().Int("exclusive", 0) != 0;
  const bool reverse = in.node().Int("reverse", 0) != 0;
  std::vector<double> numbers = AllNumbers(in[0]);
  ForEachLine(shape, axis, [&](size_t first, size_t stride) {
    double total = 0;
    for (size_t i = 0, length = static_cast<size_t>(shape[axis]); i < length; ++i) {
      double& number = numbers[first + (reverse ? length - 1 - i : i) * stride];
      const double before = std::exchange(total, total + number);
      number = exclusive ? before : total;
    }
  });
  return ExactResult(in[0].type(), shape, numbers);
}

Results MatrixProduct(const Operands& in, const Tensor& first, const Tensor& second) {
  Shape left = first.shape();
  Shape right = second.shape();
  Require(!left.empty() && !right.empty() && first.type() == second.type());
  if (left.size() == 1) left.insert(left.begin(), 1);
  if (right.size() == 1) right.push_back(1);
  const int64_t rows = left[left.size() - 2];
  const int64_t depth = left.back();
  const int64_t columns = right.back();
  Require(right[right.size() - 2] == depth);
  left.resize(left.size() - 2);
  right.resize(right.size() - 2);
  Shape shape = BroadcastShape(left, right);
  const StridedView left_batch = BroadcastView(left, shape);
  const StridedView right_batch = BroadcastView(right, shape);
  if (first.rank() > 1) shape.push_back(rows);
  if (second.rank() > 1) shape.push_back(columns);
  in.Admit(first.type(), shape);
  const int64_t count = SizeOfAxes(shape, 0, shape.size());
  Require(ElementCount(shape) <= kHeldElements && depth > 0 && count <= kMostMultiplications / depth);
  const std::vector<double> a = AllNumbers(first);
  const std::vector<double> b = AllNumbers(second);
  std::vector<double> product(static_cast<size_t>(count));
  for (int64_t row = 0; row < count / columns; ++row) {
    const double* x = a.data() + (left_batch(row / rows) * rows + row % rows) * depth;
    const double* y = b.data() + right_batch(row / rows) * depth * columns;
    double* out = product.data() + row * columns;
    for (int64_t k = 0; k < depth; ++k) {
      for (int64_t column = 0; column < columns; ++column) out[column] += x[k] * y[k * columns + column];
    }
  }
  return ExactResult(first.type(), shape, product);
}

Results MatMul(const Operands& in) { return MatrixProduct(in, in[0], in[1]); }

// The elements of an optional input, broadcast to `shape`; all `fallback` if it is absent.
std::vector<double> SpreadNumbers(const Operands& in, size_t index, const Shape& shape, double fallback) {
  std::vector<double> spread(static_cast<size_t>(ElementCount(shape)), fallback);
  if (!in.Has(index)) return spread;
  Require(BroadcastShape(in[index].shape(), shape) == shape);
  return AllNumbers(Broadcast(in, in[index], shape));
}

Results Gemm(const Operands& in) {
  const Node& node = in.node();
  const auto factor = [&](size_t index, std::string_view flag) {
    Require(in[index].rank() == 2 && IsFloat(in[index].type()));
    return node.Int(flag, 0) != 0 ? TransposeTensor(in[index], Shape{1, 0}) : in[index];
  };
  const Tensor product = MatrixProduct(in, factor(0, "transA"), factor(1, "transB"))[0];
  std::vector<double> numbers = product.Doubles();
  const std::vector<double> bias = SpreadNumbers(in, 2, product.shape(), 0);
  const double alpha = node.Float("alpha", 1);
  const double beta = node.Float("beta", 1);
  for (size_t i = 0; i < numbers.size(); ++i) numbers[i] = alpha * numbers[i] + (beta != 0 ? beta * bias[i] : 0);
  return ExactResult(product.type(), product.shape(), numbers);
}

Results Softmax(const Operands& in) {
  Require(IsFloat(in[0].type()));
  const std::vector<size_t> mixed = Known(MixedAxesOf(in, in[0].rank()));
  Require(!mixed.empty());
  const Shape& shape = in[0].shape();
  const size_t axis = 1;
  const Shape lines = {SizeOfAxes(shape, 0, mixed.front()), SizeOfAxes(shape, mixed.front(), mixed.back() + 1),
                       SizeOfAxes(shape, mixed.back() + 1, shape.size())};
  std::vector<double> numbers = AllNumbers(in[0]);
  ForEachLine(lines, axis, [&](size_t first, size_t stride) {
    const size_t end = first + stride * static_cast<size_t>(lines[axis]);
    double largest = -kInfinity;
    double total = 0;
    for (size_t i = first; i < end; i += stride) largest = std::max(largest, numbers[i]);
    for (size_t i = first; i < end; i += stride) total += numbers[i] = std::exp(numbers[i] - largest);
    for (size_t i = first; i < end; i += stride) numbers[i] /= total;
  });
  return ExactResult(in[0].type(), in[0].shape(), numbers);
}

Results LayerNormalization(const Operands& in) {
  const Shape& shape = in[0].shape();
  Require(IsFloat(in[0].type()) && in.Has(1));
  std::vector<double> numbers = AllNumbers(in[0]);
  const std::vector<double> scale = SpreadNumbers(in, 1, shape, 1);
  const std::vector<double> bias = SpreadNumbers(in, 2, shape, 0);
  const size_t axis = in.AxisOf(in[0]);
  const auto length = static_cast<size_t>(SizeOfAxes(shape, axis, shape.size()));
  std::vector<double> means;
  std::vector<double> inverse_deviations;
  for (size_t first = 0; first < numbers.size(); first += length) {
    double mean = 0;
    double variance = in.node().Float("epsilon", 1e-5F);
    for (size_t i = first; i < first + length; ++i) mean += numbers[i] / static_cast<double>(length);
    for (size_t i = first; i < first + length; ++i)
      variance += (numbers[i] - mean) * (numbers[i] - mean) / static_cast<double>(length);
    const double inverse = 1 / std::sqrt(variance);
    for (size_t i = first; i < first + length; ++i) numbers[i] = (numbers[i] - mean) * inverse * scale[i] + bias[i];
    means.push_back(mean);
    inverse_deviations.push_back(inverse);
  }
  Shape kept = shape;
  std::fill(kept.begin() + static_cast<ptrdiff_t>(axis), kept.end(), 1);
  const size_t outputs = in.node().outputs().size();
  Require(outputs == 1 || in.node().Int("stash_type", kFloat32) == kFloat32);
  Results results = {Tensor::FromDoubles(in[0].type(), shape, numbers)};
  if (outputs > 1) results.push_back(Tensor::FromDoubles(kFloat32, kept, means));
  if (outputs > 2) results.push_back(Tensor::FromDoubles(kFloat32, kept, inverse_deviations));
  return results;
}

}  // namespace

KernelList ReductionKernels() {
  KernelList kernels = {{"ArgMax", ArgExtreme},
                        {"ArgMin", ArgExtreme},
                        {"CumSum", CumSum},
                        {"Gemm", Gemm},
                        {"LayerNormalization", LayerNormalization},
                        {"MatMul", MatMul},
                        {"Softmax", Softmax}};
  for (const Reducer& reducer : kReducers) kernels.emplace_back(reducer.op_type, Reduce);
  return kernels;
}

}  // namespace onnxsmith::evaluation
