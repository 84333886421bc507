// Making a value follow an extent though it does not depend on the inputs. Where the graph computes it, its nodes are
// told the new size. Where the exporter folded it, the table is rebuilt.
#include "edits/shapes/trace/growth.h"

#include <algorithm>

#include "edits/shapes/extent/extent.h"
#include "edits/shapes/extent/table.h"

namespace onnxsmith::tracing::extent {
namespace {

Rebuilds RebuildsOf(const Table& table, const Variables& sizes) {
  Rebuilds grid = AsGrid(table, sizes);
  return !grid.ways.empty() ? grid : AsMask(table, sizes);
}

class ExtentGrower final : public Grower {
 public:
  using Grower::Grower;

  // Each table must follow along all the axes that are wanted of it, now or earlier.
  void CheckTables(const std::vector<Demand>& demands) const {
    std::set<std::pair<const Node*, size_t>> checked;
    for (const Demand& wanted : demands) {
      if (wanted.slot == Demand::kOutput || !checked.emplace(wanted.node, wanted.slot).second) continue;
      std::vector<Demand> all = trace().DemandsOn(*wanted.node);
      all.insert(all.end(), demands.begin(), demands.end());
      FactorsByAxis axes;
      for (const Demand& other : all) {
        if (other.node == wanted.node && other.slot == wanted.slot) axes[other.axis] = other.factors;
      }
      const Value& value = *wanted.node->input(wanted.slot);
      const std::optional<Table> table = ReadTable(trace(), trace().OriginalConstant(&value).value(), axes);
      if (table && (!RebuildsOf(*table, visit().sizes).ways.empty() || MayInterpolate(*table))) continue;
      StopAt(value, wanted);
    }
  }

 private:
  // Only what is added to or multiplied with each position, and not the weights of a layer.
  bool MayInterpolate(const Table& table) const {
    const bool meets_pointwise =
        HasTrait(visit().node, trait::kPointwise) || OperatorOf(visit().node)->family == Family::kNormalization;
    const auto has_few_axes = [](const Block& block) { return block.ramps.size() <= 3; };
    return trace().daring() && IsFloat(table.type) && meets_pointwise &&
           std::all_of(table.blocks.begin(), table.blocks.end(), has_few_axes);
  }

  void Follow(const Demand& wanted) override {
    const Value& value = *wanted.node->input(wanted.slot);
    const Node* producer = value.producer();
    if (producer != nullptr && (CanBeToldSize(*producer, wanted) || ResizesOrCuts(*producer, wanted.axis)))
      return Settle({producer, Demand::kOutput, wanted.axis, wanted.factors});
    if (PushIntoLoop(value, wanted)) return;
    if (producer != nullptr && producer->Is("Gather")) CheckTableLength(*producer, wanted);
    if (producer != nullptr && (PushParts(*producer, wanted) || PushSources(value, wanted))) return;
    if (trace().OriginalConstant(&value) && !trace().IsAffected(&value)) return Settle(wanted);
    if (producer == nullptr) StopIfFed(value, wanted);
    StopAt(value, wanted);
  }

  // A table that the model itself resizes, or of which it takes some rows.
  bool ResizesOrCuts(const Node& node, size_t axis) const {
    if (IsOneOf(node, "Resize")) return !ContentsOf(node.input(3)).value_or(Dims()).empty();
    if (!IsOneOf(node, "Slice")) return false;
    const Dims input = DimsOf(node.input(0));
    const auto starts = ContentsOf(node.input(1));
    const auto at_start = [](const Dim& start) { return start.constant() >= 0 && start.constant() <= 2; };
    return starts && std::all_of(starts->begin(), starts->end(), at_start) && axis < input.size() &&
           !visit().sizes.Varies(input[axis]) && (input[axis] - DimsOf(node.output())[axis]).constant() > 2 &&
           ContentsOf(node.input(4)).value_or(Dims(starts->size(), 1)) == Dims(starts->size(), 1);
  }

  // A Concat whose inputs are the parts of the joined axis that it must match.
  bool PushParts(const Node& node, const Demand& wanted) {
    const Variables& sizes = visit().sizes;
    if (!IsOneOf(node, "Concat") || wanted.factors.size() != 1 ||
        Operands(node).Axis(DimsOf(node.output()).size()) != wanted.axis)
      return false;
    const std::vector<Dims> parts = trace().PartsOf(wanted.factors[0]);
    if (parts.size() != node.inputs().size()) return false;
    for (size_t i = 0; i < parts.size(); ++i) {
      const auto size = DimAt(DimsOf(node.input(i)), static_cast<int64_t>(wanted.axis));
      if (!size || sizes.Old(*size) != sizes.Old(Product(parts[i]))) return false;
    }
    for (size_t i = 0; i < parts.size(); ++i) {
      if (sizes.AnyVaries(parts[i])) Push(node, i, wanted.axis, parts[i]);
    }
    return true;
  }

  // Positions that count further must still find their rows.
  void CheckTableLength(const Node& gather, const Demand& wanted) const {
    const Variables& sizes = visit().sizes;
    const Dims data = DimsOf(gather.input(0));
    const auto axis = Operands(gather).Axis(data.size());
    const std::optional<Tensor> indices = trace().OriginalConstant(gather.input(1));
    if (!axis || !indices || !IsInteger(indices->type()) || indices->element_count() == 0) return;
    if (wanted.axis < *axis || wanted.axis >= *axis + indices->rank()) return;
    const std::vector<int64_t> numbers = indices->Ints();
    const auto [low, high] = std::minmax_element(numbers.begin(), numbers.end());
    const Dim size = Product(wanted.factors);
    const Dim longest = data[*axis] - 1 - *high + sizes.Old(size);
    const bool counts = sizes.Old(size) == *high - *low + 1;
    if (!counts || (longest - sizes.New(size)).constant().value_or(0) >= 0) return;
    throw Obstacle(Code::kShapeMismatch, gather,
                   Text(Describe(gather), " has positions for a size of ", longest.ToString(), ", and would get ",
                        sizes.New(size).ToString()));
  }
};

}  // namespace

std::vector<Demand> PlanGrowth(Visit& visit, size_t index, const FactorsByAxis& axes) {
  ExtentGrower grower(visit);
  std::vector<Demand> demands = grower.Plan(index, axes);
  grower.CheckTables(demands);
  return demands;
}

bool IsGridOfPositions(const Visit& visit, const Tensor& tensor, const FactorsByAxis& axes) {
  const std::optional<Table> table = ReadTable(visit.trace, tensor, axes);
  const Rebuilds grid = table ? AsGrid(*table, visit.sizes) : Rebuilds();
  return !grid.ways.empty() && !grid.ways[0].ties.factors.empty();
}

void RebuildInput(Visit& visit, size_t index, const FactorsByAxis& axes) {
  const Value& value = *visit.node.input(index);
  const std::optional<Tensor> tensor = visit.trace.OriginalConstant(&value);
  std::optional<Table> table = tensor ? ReadTable(visit.trace, *tensor, axes) : std::nullopt;
  if (!table) visit.StopUntraceable();
  Rebuilds rebuilds = RebuildsOf(*table, visit.sizes);
  const bool learned = rebuilds.ways.empty();
  if (learned && (!visit.trace.daring() || !IsFloat(table->type))) visit.StopUntraceable();
  if (learned) rebuilds = {Doubt::kAsk, {Interpolated(*table)}};
  Traced& input = visit.inputs[index];
  for (const auto& [axis, factors] : axes) {
    (*input.fact.dims)[axis] = Product(factors);
    input.factors[axis] = factors;
  }
  const std::string name = Text(Quoted(value.name()), ' ', ListText(tensor->shape()));
  const std::string shape = DimsText(visit.sizes.New(*input.fact.dims));
  Choice choice{Text("table-", index), ListText(tensor->shape()), "", rebuilds.doubt, false};
  choice.subject = Text("reads the ", learned ? "learned table " : "table ", name, ", which must become ", shape);
  for (const Rebuild& way : rebuilds.ways) choice.readings.push_back(way.reading);
  const Rebuild& rebuild = rebuilds.ways[visit.trace.Choose(visit.node, choice)];
  visit.ties[index] = rebuild.ties;
  if (learned)
    visit.trace.Warn(
        Text(Describe(visit.node), " now reads an interpolated copy of ", name, ", which changes the results."));
  for (Block& block : table->blocks) block.numbers = {};
  visit.ReplaceInput(
      index, Text("Rebuilt ", name, " as ", shape, " for ", Describe(visit.node), "."),
      [layout = *table, rebuild](Builder& builder, Value&) -> Value& { return BuildTable(builder, layout, rebuild); });
}

// A sum, a mean or a running sum that is written as a product with a constant.
void FollowProduct(Visit& visit) {
  const size_t second = WeightsIndex(visit.node);
  const Dims* left = visit.inference.DimsIn(0);
  const Dims* right = visit.inference.DimsIn(second);
  if (left == nullptr || right == nullptr || left->empty() || right->empty()) return;
  const Factors factors = ProductOf(visit.inference, left->size(), right->size());
  const std::pair<size_t, size_t> sides[] = {{0, factors.left.back()},
                                             {second, factors.right[right->size() > 1 ? right->size() - 2 : 0]}};
  for (const size_t side : {0U, 1U}) {
    const auto [index, axis] = sides[side];
    const Dims& wanted = visit.inputs[sides[1 - side].first].factors[sides[1 - side].second];
    const Dims& dims = visit.DimsIn(index);
    // One row of weights shows no rule that more rows could follow.
    const auto was_one = [&visit](const Dim& factor) { return visit.sizes.Old(factor) == 1; };
    if (wanted.empty() || dims[axis] != visit.sizes.Old(Product(wanted)) ||
        std::any_of(wanted.begin(), wanted.end(), was_one))
      continue;
    FactorsByAxis axes = {{axis, wanted}};
    const bool square = dims.size() > 1 && dims[dims.size() - 2] == dims.back() &&
                        visit.trace.OriginalConstant(visit.node.input(index));
    if (square) axes[dims.size() - 2] = axes[dims.size() - 1] = wanted;
    visit.Grow(index, axes);
  }
}

// A normalization over the whole map has a scale and a bias for each position.
void FollowNormalization(Visit& visit) {
  const Dims& input = visit.DimsIn(0);
  for (size_t index = 1; index < visit.inputs.size(); ++index) {
    const Dims dims = visit.inputs[index].fact.dims.value_or(Dims());
    FactorsByAxis axes;
    for (size_t axis = 0; dims.size() <= input.size() && axis < dims.size(); ++axis) {
      const Dims& factors = visit.inputs[0].factors[axis + input.size() - dims.size()];
      if (!factors.empty() && dims[axis] != 1 && dims[axis] == visit.sizes.Old(Product(factors))) axes[axis] = factors;
    }
    if (!axes.empty()) visit.Grow(index, axes);
  }
}

// A grid that was as large as the image may have been made from its size, or may be meant as it is.
void FollowSamplingGrid(Visit& visit) {
  const Dims& image = visit.DimsIn(0);
  if (visit.DimsIn(1).size() != image.size()) return;
  const Dims grid = visit.trace.Original(*visit.node.input(1)).dims.value_or(Dims());
  FactorsByAxis axes;
  Dims followed = grid;
  bool varies = false;
  bool complete = true;
  for (size_t axis = 2; axis < image.size() && grid.size() == image.size(); ++axis) {
    if (!visit.sizes.Varies(image[axis]) || grid[axis - 1] != visit.sizes.Old(image[axis])) continue;
    axes[axis - 1] = {image[axis]};
    followed[axis - 1] = image[axis];
    varies = varies || visit.sizes.Varies(visit.DimsIn(1)[axis - 1]);
    complete = complete && visit.sizes.Varies(visit.DimsIn(1)[axis - 1]);
  }
  // An AffineGrid has been asked already.
  const Node* source = visit.node.input(1)->producer();
  if (axes.empty() || (source != nullptr && source->Is("AffineGrid"))) return;
  Readings readings(visit, "grid", grid, Text("samples at a grid of ", DimsText(grid), ", as large as its image"));
  readings.Follow(followed);
  readings.Keep();
  const bool follows = readings.Pick(Doubt::kAsk) != grid;
  if (follows && !complete) visit.Grow(1, axes);
  if (!follows && varies) visit.Stop("has a grid that follows the size");
}

}  // namespace onnxsmith::tracing::extent
