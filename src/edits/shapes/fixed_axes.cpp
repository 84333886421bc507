#include "edits/shapes/fixed_axes.h"

#include <algorithm>

#include "analysis/shapes.h"
#include "analysis/shapes/declarations.h"
#include "edits/model/inline_functions.h"
#include "edits/shapes/trace/search.h"

namespace onnxsmith {
namespace {

using tracing::InputAxis;
using tracing::Obstacle;
using tracing::SizeChange;

std::string DescribeChanges(const std::vector<SizeChange>& changes) {
  std::vector<std::string> parts;
  for (const SizeChange& change : changes) {
    if (change.to == change.from) continue;
    parts.push_back(Text("axis ", change.axes[0].axis, " of ", Quoted(change.axes[0].input), " from ", change.from,
                         " to ", Printable(change.to.ToString())));
  }
  return Join(parts, " and ");
}

bool IsOnFirstAxis(const SizeChange& change) {
  return std::any_of(change.axes.begin(), change.axes.end(), [](const InputAxis& place) { return place.axis == 0; });
}

// If one side of a square image changes, the other is traced too, so that its numbers are not taken for the first's.
std::vector<SizeChange> WithOtherSide(const Model& model, std::vector<SizeChange> extents) {
  if (extents.size() != 1 || (extents[0].name != "height" && extents[0].name != "width")) return extents;
  const bool is_height = extents[0].name == "height";
  SizeChange other = {extents[0].from, extents[0].from, {}, is_height ? "width" : "height"};
  for (const InputAxis& place : extents[0].axes) {
    const auto& shape = model.graph().Resolve(place.input)->DeclaredType()->tensor_type().shape();
    const size_t axis = is_height ? place.axis + 1 : place.axis - 1;
    if (NameOfAxis(shape, axis) == other.name && shape.dim(static_cast<int>(axis)).dim_value() == other.from)
      other.axes.push_back({place.input, axis});
  }
  if (!other.axes.empty()) extents.insert(is_height ? extents.end() : extents.begin(), other);
  return extents;
}

// An output as it was declared, with the traced sizes on the axes that vary.
struct ExpectedOutput {
  onnx::TypeProto type;
  std::vector<bool> varies;
};

std::vector<ExpectedOutput> ExpectOutputs(const Model& model, const tracing::Variables& sizes,
                                          const std::vector<tracing::Traced>& traced, tracing::Report& report) {
  std::vector<ExpectedOutput> outputs;
  for (const Port& port : model.graph().outputs()) {
    const tracing::Traced& output = traced[outputs.size()];
    ExpectedOutput& expected = outputs.emplace_back(ExpectedOutput{port.info->type()});
    if (!output.FirstVaryingAxis() || !output.fact.dims) continue;
    if (output.lifted) {
      report.warnings.push_back(
          Text("Output ", Quoted(port.value->name()), " had its batch axis squeezed away, and now has it in front."));
    }
    auto& shape = *expected.type.mutable_tensor_type()->mutable_shape();
    const bool same_rank = static_cast<size_t>(shape.dim_size()) == output.factors.size();
    if (!same_rank) shape.Clear();
    for (size_t axis = 0; axis < output.factors.size(); ++axis) {
      auto& dim = same_rank ? *shape.mutable_dim(static_cast<int>(axis)) : *shape.add_dim();
      expected.varies.push_back(!output.factors[axis].empty());
      if (!same_rank || expected.varies.back()) WriteDim(sizes.New((*output.fact.dims)[axis]), dim);
    }
  }
  return outputs;
}

// The patched graph is inferred afresh, and must give the sizes that the trace expected.
void DeclareOutputs(Model& model, const std::vector<ExpectedOutput>& outputs) {
  RefreshStaleShapes(model);
  DisputedSizes disputed(model);
  Graph& graph = model.graph();
  for (size_t i = 0; i < outputs.size(); ++i) {
    Value& value = *graph.outputs()[i].value;
    onnx::ValueInfoProto info = *graph.outputs()[i].info;
    const auto& expected = outputs[i].type.tensor_type().shape().dim();
    if (expected.empty() || info.type().tensor_type().shape().dim_size() != expected.size()) continue;
    for (int axis = 0; axis < expected.size(); ++axis) {
      auto& dim = *info.mutable_type()->mutable_tensor_type()->mutable_shape()->mutable_dim(axis);
      const bool varies = !outputs[i].varies.empty() && outputs[i].varies[axis];
      if (varies && dim.has_dim_value() &&
          (!expected[axis].has_dim_value() || dim.dim_value() != expected[axis].dim_value())) {
        Refuse(Code::kChangesResult, "Axis ", axis, " of output ", Quoted(value.name()), " did not follow the change.");
      }
      if (!dim.has_dim_value()) dim = expected[axis];
    }
    disputed.Blank(value, *info.mutable_type());
    graph.SetOutput(i, Port(value, std::move(info)));
  }
}

class FixedAxisChanger {
 public:
  FixedAxisChanger(Model& model, const TraceOptions& options, tracing::Report& report)
      : model_(model), options_(options), report_(report) {}

  // Extents go first and together, since a height and a width meet in the same nodes. Batches follow one by one.
  std::set<std::string> Change(const std::vector<SizeChange>& changes) {
    std::vector<SizeChange> batches;
    std::vector<SizeChange> extents;
    std::optional<Obstacle> batch_failure;
    for (const SizeChange& change : changes) {
      if (change.from != 1 && !IsOnFirstAxis(change)) {
        extents.push_back(change);
        continue;
      }
      const auto failure = Attempt({change}, Batch(), changes.size() == 1 ? Outcome::kApply : Outcome::kTry);
      if (!failure && changes.size() == 1) return answered_;
      (failure ? extents : batches).push_back(change);
      if (failure) batch_failure = failure;
      // At size 1 the exporter may have dropped masks and axes without a trace.
      if (failure && change.from == 1 && IsOnFirstAxis(change) && !options_.allow_mixing) Fail({change}, *failure);
    }
    if (!extents.empty()) ChangeExtents(extents, batch_failure);
    for (const SizeChange& change : batches) {
      if (const auto failure = Attempt({change}, Batch(), Outcome::kApply)) Fail({change}, *failure);
    }
    return answered_;
  }

 private:
  enum class Outcome : uint8_t { kTry, kApply, kApplyIfUnpatched };

  const tracing::Role& Batch() const { return tracing::BatchRole(options_.allow_mixing); }

  void ChangeExtents(std::vector<SizeChange> extents, const std::optional<Obstacle>& batch_failure) {
    const auto earlier = [](const SizeChange& a, const SizeChange& b) { return a.axes[0].axis < b.axes[0].axis; };
    std::stable_sort(extents.begin(), extents.end(), earlier);
    const auto was_one = [](const SizeChange& change) { return change.from == 1; };
    const bool cautious = !options_.allow_mixing && std::any_of(extents.begin(), extents.end(), was_one);
    const Outcome outcome = cautious ? Outcome::kApplyIfUnpatched : Outcome::kApply;
    const tracing::Role& role = tracing::ExtentRole();
    const std::vector<SizeChange> both_sides = cautious ? extents : WithOtherSide(model_, extents);
    if (both_sides.size() > extents.size() && !Attempt(both_sides, role, outcome)) return;
    if (const auto failure = Attempt(extents, role, outcome)) {
      // A batch need not lie on the first axis.
      if (!batch_failure && extents.size() == 1 && !Attempt(extents, Batch(), Outcome::kApply)) return;
      if (cautious || failure->code() == Code::kBadArgument || Attempt(extents, role, outcome, &*failure))
        Fail(extents, batch_failure && failure->code() != Code::kShapeMismatch ? *batch_failure : *failure);
    }
    if (batch_failure)
      report_.warnings.push_back(
          Text("The entries along the changed axis are not independent: ", batch_failure->what(), "."));
  }

  [[noreturn]] void Fail(const std::vector<SizeChange>& changes, const Obstacle& failure) const {
    const bool mixes = !options_.allow_mixing && failure.cause() == Obstacle::Cause::kMixing && changes[0].from == 1;
    Refuse(failure.code(), "Cannot change ", DescribeChanges(changes), ": ", failure.what(), ".",
           mixes ? " If that is meant, give `allowMixing`." : "");
  }

  std::variant<tracing::Solution, Obstacle> Solve(const tracing::Variables& sizes, const tracing::Role& role,
                                                  bool daring) const {
    tracing::Trace trace(model_, sizes, role, options_.answers, daring);
    auto result = tracing::Solve(trace);
    if (std::holds_alternative<tracing::Solution>(result) || options_.answers.for_all.empty()) return result;
    // An answer for all steers the search, which may then miss the one solution that needs no answer.
    const tracing::Answers named = {"", options_.answers.by_id};
    tracing::Trace unsteered(model_, sizes, role, named, daring);
    auto second = tracing::Solve(unsteered);
    return std::holds_alternative<tracing::Solution>(second) ? second : result;
  }

  // `after` is why the plain readings failed. With it, the daring ones are tried too.
  std::optional<Obstacle> Attempt(const std::vector<SizeChange>& changes, const tracing::Role& role, Outcome outcome,
                                  const Obstacle* after = nullptr) {
    const tracing::Variables sizes(changes);
    const size_t own_nodes = model_.node_id_limit();
    std::optional<Transaction> inlining;
    auto result = Solve(sizes, role, after != nullptr);
    if (std::holds_alternative<Obstacle>(result) && !model_.functions().empty()) {
      inlining.emplace(model_.journal());
      InlineFunctions(model_);
      result = Solve(sizes, role, after != nullptr);
    }
    if (const auto* obstacle = std::get_if<Obstacle>(&result)) return *obstacle;
    const tracing::Solution& solution = std::get<tracing::Solution>(result);
    if (outcome == Outcome::kApplyIfUnpatched && !solution.patches.empty()) {
      const Node& node = *solution.patches[0].node;
      return Obstacle(Code::kChangesResult, node, Text(Describe(node), " was written for a size of 1"));
    }
    if (outcome == Outcome::kTry) return std::nullopt;
    if (!solution.questions.empty()) {
      tracing::AskQuestions(
          Text("Changing ", DescribeChanges(changes), " needs ", Counted(solution.questions.size(), "answer"),
               after != nullptr ? Text(", since ", after->what()) : "", "."),
          solution.questions, own_nodes);
    }
    const std::vector<ExpectedOutput> outputs = ExpectOutputs(model_, sizes, solution.outputs, report_);
    if (inlining && !solution.patches.empty()) {
      inlining->Commit();
      report_.notes.emplace_back("Inlined the local functions, to rewrite sizes within them.");
    }
    inlining.reset();
    for (const SizeChange& change : changes) {
      for (const InputAxis& place : change.axes) DeclareInputDim(model_, place, change.to, true);
    }
    tracing::ApplyPatches(model_, sizes, solution.patches, report_);
    report_.warnings.insert(report_.warnings.end(), solution.warnings.begin(), solution.warnings.end());
    answered_.insert(solution.answered.begin(), solution.answered.end());
    DeclareOutputs(model_, outputs);
    return std::nullopt;
  }

  Model& model_;
  const TraceOptions& options_;
  tracing::Report& report_;
  std::set<std::string> answered_;
};

}  // namespace

std::set<std::string> ChangeFixedAxes(Model& model, const std::vector<SizeChange>& changes, const TraceOptions& options,
                                      tracing::Report& report) {
  return FixedAxisChanger(model, options, report).Change(changes);
}

void DeclareInputDim(Model& model, const InputAxis& place, const Dim& dim, bool stale) {
  Graph& graph = model.graph();
  for (size_t i = 0; i < graph.inputs().size(); ++i) {
    Value& value = *graph.inputs()[i].value;
    if (value.name() != place.input) continue;
    onnx::ValueInfoProto info = *graph.inputs()[i].info;
    WriteDim(dim,
             *info.mutable_type()->mutable_tensor_type()->mutable_shape()->mutable_dim(static_cast<int>(place.axis)));
    if (value.recorded_info() != nullptr) value.RecordType(info.type());
    graph.SetInput(i, Port(value, std::move(info)));
    if (stale) value.MarkStale();
  }
}

std::string NameOfAxis(const onnx::TensorShapeProto& shape, size_t axis) {
  constexpr int64_t kMostColours = 4;
  const auto rank = static_cast<size_t>(shape.dim_size());
  if (rank < 4) return "length";
  const auto few = [&shape](int at) {
    return shape.dim(at).has_dim_value() && shape.dim(at).dim_value() <= kMostColours;
  };
  const size_t width = few(shape.dim_size() - 1) && !few(1) ? rank - 2 : rank - 1;
  return axis == width ? "width" : axis + 1 == width ? "height" : "length";
}

}  // namespace onnxsmith
