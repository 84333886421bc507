// A value that does not depend on the inputs may still have the old number of items: a class token, a first state, a
// mask. It can follow if it is the same for every item, or counts them.
#include "edits/shapes/trace/growth.h"

#include <algorithm>

#include "edits/shapes/batch/batch.h"

namespace onnxsmith::tracing::batch {
namespace {

// Larger constants are weights, and are not read.
constexpr uint64_t kLargestGrownConstant = uint64_t{1} << 24;

struct Narrowed {
  Tensor first;  // With one entry where the constant had `count`.
  Dims step;     // Empty if all entries were the same.
};

// Sees `axis` as [outer, count, inner], and cuts the middle down to one entry if the others follow from it.
std::optional<Narrowed> NarrowConstant(const Tensor& tensor, size_t axis, int64_t count, int64_t inner) {
  const bool numeric = IsFloat(tensor.type()) || IsInteger(tensor.type()) || tensor.type() == kBool;
  if (!numeric || !tensor.readable() || tensor.element_count() > kLargestGrownConstant || tensor.element_count() == 0)
    return std::nullopt;
  Shape shape = tensor.shape();
  if (inner < 1 || shape[axis] % count != 0 || shape[axis] / count % inner != 0) return std::nullopt;
  const auto entry = static_cast<size_t>(ElementCount(std::span(shape).subspan(axis + 1)) * inner);
  const auto entries = static_cast<size_t>(count);
  const size_t columns = axis + 1 < shape.size() && shape.back() <= 8 ? static_cast<size_t>(shape.back()) : 1;
  const std::vector<double> numbers = tensor.Doubles();
  std::vector<double> steps(columns, 0);
  for (size_t column = 0; entries > 1 && column < columns; ++column) {
    if (numbers[entry + column] != numbers[column]) steps[column] = numbers[entry + column] - numbers[column];
    if (!(steps[column] >= 0 && steps[column] <= INT32_MAX) || steps[column] != static_cast<int32_t>(steps[column]))
      return std::nullopt;
  }
  std::vector<double> first;
  for (size_t i = 0; i < numbers.size(); ++i) {
    const size_t position = i / entry % entries;
    if (IsInteger(tensor.type()) && std::abs(numbers[i]) > 9e15) return std::nullopt;
    if (numbers[i] != numbers[i - position * entry] + static_cast<double>(position) * steps[i % columns])
      return std::nullopt;
    if (position == 0) first.push_back(numbers[i]);
  }
  shape[axis] /= count;
  Narrowed narrowed{Tensor::FromDoubles(tensor.type(), shape, first)};
  for (const double step : steps) narrowed.step.emplace_back(static_cast<int64_t>(step));
  if (std::count(narrowed.step.begin(), narrowed.step.end(), Dim(0)) == static_cast<int>(columns))
    narrowed.step.clear();
  return narrowed;
}

std::optional<Narrowed> NarrowToOneItem(const Visit& visit, const Tensor& tensor, size_t axis, const Dims& factors) {
  const auto inner = PlaceOfBatch(visit.sizes, factors).inner.constant();
  auto narrowed = inner ? NarrowConstant(tensor, axis, OldBatch(visit), *inner) : std::nullopt;
  const bool counts = factors.size() == 1 && IsInteger(tensor.type());
  return narrowed && (narrowed->step.empty() || counts) ? narrowed : std::nullopt;
}

class ItemGrower final : public Grower {
 public:
  using Grower::Grower;

 private:
  void Follow(const Demand& wanted) override {
    const Value& value = *wanted.node->input(wanted.slot);
    const Traced traced = trace().Of(&value);
    const Node* producer = value.producer();
    const bool single_item = OldBatch(visit()) == 1;
    if (producer != nullptr && (!single_item || value.SoleConsumer() != nullptr) && CanBeToldSize(*producer, wanted) &&
        !(single_item && producer->Is("Range"))) {
      return Settle({producer, Demand::kOutput, wanted.axis, wanted.factors});
    }
    if (!single_item && PushIntoLoop(value, wanted)) return;
    if ((single_item || producer == nullptr) && !traced.FirstVaryingAxis()) StopIfFed(value, wanted);
    if (single_item) return Settle(wanted);
    if (traced.fact.constant) {
      if (!NarrowToOneItem(visit(), *traced.fact.constant, wanted.axis, wanted.factors)) StopAt(value, wanted);
      return Settle(wanted);
    }
    if (!PushSources(value, wanted)) StopAt(value, wanted);
  }
};

Value& WithOffsets(Builder& builder, Value& value, ElementType type, size_t rank, const Widening& widening) {
  Value* base = &value;
  if (widening.normalizes && !builder.node().Is("Gather")) {
    Dims keep;
    for (const Dim& column : widening.step) keep.emplace_back(column == 0 ? 1 : 0);
    base = &builder.Add("Mul", {base, &builder.List(keep)});
  } else if (widening.normalizes) {
    base = &builder.Add("Mod", {base, &builder.Typed(builder.List(widening.step), kInt64, type)});
  }
  Dims column(rank - widening.axis, 1);
  column[0] = -1;
  Value* offsets = &builder.Count(Product(widening.factors));
  if (column.size() > 1) offsets = &builder.Add("Reshape", {offsets, &builder.List(column)});
  if (widening.step != Dims{1}) offsets = &builder.Add("Mul", {offsets, &builder.List(widening.step)});
  return builder.Add("Add", {base, &builder.Typed(*offsets, kInt64, type)});
}

Value& Broadened(Builder& builder, Value& value, const Dims& dims, const Widening& widening) {
  const bool whole = Product(widening.view) == 1;
  const auto with_axis = [&](const Dims& middle) {
    Dims all = dims;
    all.insert(all.erase(all.begin() + static_cast<int>(widening.axis)), middle.begin(), middle.end());
    return all;
  };
  const Dims view = with_axis(whole ? Dims{1} : widening.view);
  const Dims result = with_axis({Product(widening.factors)});
  const Dims wide = whole ? result : with_axis(widening.factors);
  return builder.Reshaped(builder.Spread(builder.Reshaped(value, dims, view), view, wide), wide, result);
}

}  // namespace

std::vector<Demand> PlanGrowth(Visit& visit, size_t index, const FactorsByAxis& axes) {
  return ItemGrower(visit).Plan(index, axes);
}

void Widen(Visit& visit, size_t index, const Widening& widening, const std::optional<Tensor>& source) {
  Traced& input = visit.inputs[index];
  const Dims before = source ? Dims(source->shape().begin(), source->shape().end()) : visit.DimsIn(index);
  (*input.fact.dims)[widening.axis] = Product(widening.factors);
  input.factors[widening.axis] = widening.factors;
  if (!widening.step.empty()) input.step = widening.step;
  const std::string note =
      Text(widening.step.empty() ? "Broadcast " : "Extended the indices ", Quoted(visit.node.input(index)->name()),
           " to ", DimsText(visit.sizes.New(*input.fact.dims)), " for ", Describe(visit.node), ".");
  visit.ReplaceInput(index, note, [=, type = input.fact.type](Builder& builder, Value& old) -> Value& {
    Value& value = source ? builder.Constant(*source, old.name()) : old;
    return widening.step.empty() ? Broadened(builder, value, before, widening)
                                 : WithOffsets(builder, value, type, before.size(), widening);
  });
}

void MeetDemand(Visit& visit, size_t index, size_t axis, const Dims& factors) {
  const Traced& input = visit.inputs[index];
  Widening widening{.axis = axis, .factors = factors};
  const bool has_batch = !input.factors[axis].empty();
  for (const Dim& factor : factors) widening.view.push_back(visit.sizes.Varies(factor) == has_batch ? factor : Dim(1));
  if (OldBatch(visit) == 1) return Widen(visit, index, widening);
  const auto narrowed =
      input.fact.constant ? NarrowToOneItem(visit, *input.fact.constant, axis, factors) : std::nullopt;
  if (!narrowed) visit.StopUntraceable();
  widening.step = narrowed->step;
  Widen(visit, index, widening, narrowed->first);
}

}  // namespace onnxsmith::tracing::batch
