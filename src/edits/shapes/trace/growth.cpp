// A value that does not depend on the inputs may still have the old size: a class token, a first state, a mask, a table
// of positions. It can follow if it is the same along that axis, or counts along it.
#include <algorithm>
#include <set>
#include <tuple>
#include <unordered_set>

#include "edits/shapes/trace/visit.h"

namespace onnxsmith {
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

// 0, 1, 2, ... as exporters fold positions and grids; not a short row of weights that happens to rise.
bool IsRampOfPositions(const Narrowed& narrowed, int64_t count) {
  if (count < 3 || narrowed.first.type() == kBool || (IsFloat(narrowed.first.type()) && narrowed.first.rank() < 3))
    return false;
  const std::vector<double> first = narrowed.first.Doubles();
  for (size_t i = 0; i < first.size(); ++i) {
    const Dim& step = narrowed.step[i % narrowed.step.size()];
    if (step != 0 && (step != 1 || first[i] != 0)) return false;
  }
  return true;
}

std::optional<Narrowed> NarrowForTrace(const Trace& trace, const Tensor& tensor, size_t axis, const Dims& factors) {
  const int64_t size = tensor.shape().at(axis);
  if (!trace.is_batch()) {
    auto narrowed = NarrowConstant(tensor, axis, size, 1);
    return narrowed && (narrowed->step.empty() || (factors.size() == 1 && IsRampOfPositions(*narrowed, size)))
               ? narrowed
               : std::nullopt;
  }
  const auto inner = PlaceOfBatch(trace.sizes(), factors).inner.constant();
  auto narrowed = inner ? NarrowConstant(tensor, axis, trace.old_batch(), *inner) : std::nullopt;
  return narrowed && (narrowed->step.empty() || (factors.size() == 1 && IsInteger(tensor.type()))) ? narrowed
                                                                                                   : std::nullopt;
}

class Grower {
 public:
  Grower(Visit& visit, Dims factors) : visit_(visit), trace_(visit.trace), factors_(std::move(factors)) {}

  std::vector<Demand> Plan(size_t index, size_t axis) {
    Push(visit_.node, index, axis);
    while (!pending_.empty()) {
      const Demand next = std::move(pending_.back());
      pending_.pop_back();
      factors_ = next.factors;
      Follow(*next.node, next.slot, next.axis);
    }
    return demands_;
  }

 private:
  void Push(const Node& reader, size_t slot, size_t axis) {
    if (pushed_.emplace(reader.id(), slot, axis).second) pending_.push_back({&reader, slot, axis, factors_});
  }

  [[noreturn]] void StopAt(std::string_view kind, const Value& value, std::string_view advice = "") const {
    const Dim size = Product(factors_);
    throw Obstacle(
        Code::kShapeMismatch, visit_.node,
        Text(Describe(visit_.node), " needs a size of ", Printable(visit_.sizes.Old(size).ToString()), " to fit ", kind,
             Quoted(value.name()), ' ', DimsText(trace_.Original(value).dims.value_or(Dims())), ", and would get ",
             Printable(visit_.sizes.New(size).ToString()), advice));
  }

  void Follow(const Node& reader, size_t slot, size_t axis) {
    const Value& value = *reader.input(slot);
    const Traced traced = trace_.Of(&value);
    Node* producer = value.producer();
    if (!traced.factors.at(axis).empty()) return;
    const bool single_item = trace_.is_batch() && trace_.old_batch() == 1;
    if (producer != nullptr && (!single_item || value.SoleConsumer() != nullptr) && CanBeToldSize(*producer, axis)) {
      return demands_.push_back({producer, Demand::kOutput, axis, factors_});
    }
    if (const Node* loop = value.is_input() ? value.graph().owner() : nullptr; loop != nullptr && !single_item) {
      const std::vector<Value*> formals = value.graph().FedInputs();
      const auto index = static_cast<size_t>(std::find(formals.begin(), formals.end(), &value) - formals.begin());
      if (OriginalDims(loop->input(index)) == traced.fact.dims) return Push(*loop, index, axis);
    }
    if (single_item || (producer == nullptr && !traced.fact.constant)) {
      if (const Value* fed = FedSourceOf(value, false); fed != nullptr && !traced.FirstVaryingAxis()) {
        StopAt("input ", *fed, ". Change that input too, with setShapes if its axis is another");
      }
    }
    if (!single_item && !traced.fact.constant) {
      if (producer == nullptr || !PushSources(*producer, value, axis)) StopAt("", value);
      return;
    }
    if (!single_item && !NarrowForTrace(trace_, traced.fact.constant.value(), axis, factors_)) StopAt("", value);
    demands_.push_back({&reader, slot, axis, factors_});
  }

  Dims OriginalDims(const Value* value) const {
    return value != nullptr ? trace_.Of(value).fact.dims.value_or(Dims()) : Dims();
  }
  std::optional<Dims> ContentsOf(const Value* value) const { return trace_.Of(value).fact.contents; }

  bool CanBeToldSize(const Node& node, size_t axis) const {
    if (node.Is("ConstantOfShape")) return true;
    const Dims input = OriginalDims(node.input(0));
    const size_t rank = OriginalDims(node.output()).size();
    if (node.Is("Expand") || node.Is("Tile"))
      return input.size() <= rank && (axis + input.size() < rank || input[axis + input.size() - rank] == 1);
    if (node.Is("Range"))
      return factors_.size() == 1 && ContentsOf(node.input(2)) == Dims{1} && ContentsOf(node.input(0)) &&
             trace_.Of(node.output()).fact.type == kInt64 && !(trace_.is_batch() && trace_.old_batch() == 1);
    if (trace_.is_batch()) return false;
    if (node.Is("Resize")) return !ContentsOf(node.input(3)).value_or(Dims()).empty();
    // The first rows of a table that has more, such as position embeddings.
    const auto starts = ContentsOf(node.input(1));
    const bool from_start =
        starts && std::count(starts->begin(), starts->end(), Dim(0)) == static_cast<int>(starts->size());
    return node.Is("Slice") && from_start && axis < input.size() && !visit_.sizes.Varies(input[axis]) &&
           input[axis] != OriginalDims(node.output()).at(axis) &&
           ContentsOf(node.input(4)).value_or(Dims(starts->size(), 1)) == Dims(starts->size(), 1);
  }

  // The axis of a reshaped value's source that has the same size and the same elements before it.
  bool PushReshaped(const Node& node, const Dims& result, size_t axis) {
    const Dims input = OriginalDims(node.input(0));
    const auto before = [this](const Dims& dims, size_t end) {
      return visit_.sizes.Old(Product(std::span(dims).first(end)));
    };
    for (size_t source = 0; source < input.size(); ++source) {
      if (input[source] != result[axis] || before(input, source) != before(result, axis)) continue;
      Push(node, 0, source);
      return true;
    }
    // Or the batch had an axis of its own there, which the node merges.
    for (size_t source = 0; trace_.is_batch() && source < input.size(); ++source) {
      const Dim outer = PlaceOfBatch(visit_.sizes, factors_).outer;
      if (input[source] != trace_.old_batch() || before(input, source) != before(result, axis) * outer) continue;
      factors_ = {trace_.batch()};
      Push(node, 0, source);
      return true;
    }
    return false;
  }

  bool PushSources(Node& node, const Value& value, size_t axis) {
    const Dims result = OriginalDims(&value);
    if (node.Is("Reshape") || node.Is("Flatten") || node.Is("Squeeze") || node.Is("Unsqueeze"))
      return PushReshaped(node, result, axis);
    Visit source(trace_, node);
    source.inference.Run();
    const auto flow = AxisFlowOf(source.inference);
    const int label = flow ? flow->outputs.at(value.output_index()).at(axis) : AxisFlow::kMixed;
    if (!flow || label == AxisFlow::kMixed) return false;
    if (node.Is("Gather")) CheckTableLength(source);
    bool found = false;
    for (size_t i = 0; i < flow->inputs.size(); ++i) {
      for (size_t from = 0; from < flow->inputs[i].size(); ++from) {
        if (flow->inputs[i][from] != label || source.DimsIn(i)[from] != result[axis]) continue;
        Push(node, i, from);
        found = true;
      }
    }
    return found;
  }

  // Positions that count further must still find their rows.
  void CheckTableLength(const Visit& gather) const {
    const Fact& indices = gather.inputs.at(1).fact;
    std::optional<std::vector<int64_t>> numbers = indices.contents ? ConstantsOf(*indices.contents) : std::nullopt;
    if (indices.constant && indices.constant->readable()) numbers = indices.constant->Ints();
    if (trace_.is_batch() || !numbers || numbers->empty() || numbers->front() == numbers->back()) return;
    const Dim rows = gather.DimsIn(0)[NormalAxis(gather.inference.Int("axis", 0), gather.DimsIn(0).size())];
    const Dim size = Product(factors_);
    const Dim spare = rows - 1 - *std::max_element(numbers->begin(), numbers->end()) -
                      (visit_.sizes.New(size) - visit_.sizes.Old(size));
    if (spare.constant().value_or(0) < 0) gather.Stop("has a table of only ", rows.ToString(), " positions");
  }

  Visit& visit_;
  Trace& trace_;
  Dims factors_;  // Of the axis in hand.
  std::vector<Demand> pending_;
  std::set<std::tuple<Id, size_t, size_t>> pushed_;
  std::vector<Demand> demands_;
};

}  // namespace

void Grow(Visit& visit, size_t index, size_t axis, const Dims& factors) {
  visit.trace.Raise(Grower(visit, factors).Plan(index, axis));
  visit.StopUntraceable();
}

void MeetDemand(Visit& visit, const Demand& demand) {
  Traced& input = visit.inputs.at(demand.slot);
  if (demand.axis >= input.factors.size() || input.factors[demand.axis] == demand.factors) return;
  Widening widening{.axis = demand.axis, .factors = demand.factors};
  const bool has_batch = !input.factors[demand.axis].empty();
  for (const Dim& factor : demand.factors) {
    const bool kept = visit.trace.is_batch() && visit.sizes.Varies(factor) == has_batch;
    widening.view.push_back(kept ? factor : Dim(1));
  }
  if (visit.trace.is_batch() && visit.trace.old_batch() == 1) return visit.Widen(demand.slot, widening);
  const auto earlier = visit.patch.inputs.find(demand.slot);
  const std::optional<Tensor> constant =
      earlier != visit.patch.inputs.end() ? earlier->second.source : input.fact.constant;
  const auto narrowed = constant ? NarrowForTrace(visit.trace, *constant, demand.axis, demand.factors) : std::nullopt;
  if (!narrowed) visit.StopUntraceable();
  widening.step = narrowed->step;
  visit.Widen(demand.slot, widening);
  InputPatch& patch = visit.patch.inputs.at(demand.slot);
  patch.source = narrowed->first;
  patch.dims.assign(narrowed->first.shape().begin(), narrowed->first.shape().end());
}

const Value* FedSourceOf(const Value& value, bool sizes_count) {
  std::vector<const Value*> pending = {&value};
  std::unordered_set<const Value*> seen = {&value};
  while (!pending.empty()) {
    const Value* next = pending.back();
    pending.pop_back();
    if (next->is_input() && !next->is_initializer() && next->graph().is_main()) return next;
    const Node* node = next->producer();
    std::vector<Value*> reads = node != nullptr ? node->Reads() : std::vector<Value*>();
    if (node != nullptr && !sizes_count && (node->Is("Shape") || node->Is("Size"))) continue;
    // A loop's counter runs as far as its first input says.
    if (const Node* loop = next->graph().owner();
        loop != nullptr && next->is_input() && next->graph().inputs()[0].value == next)
      reads = {loop->input(0)};
    for (const Value* read : reads) {
      if (read != nullptr && seen.insert(read).second) pending.push_back(read);
    }
  }
  return nullptr;
}

}  // namespace onnxsmith
