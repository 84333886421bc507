#include "edits/fuse/attention_bias.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "edits/fuse/head_layout.h"
#include "graph/constants.h"

namespace onnxsmith {
namespace {

using Kind = ScoreStep::Kind;

constexpr int kDeepestProof = 6;

// One way to lay out the scores.
struct View {
  Dims dims;
  Value* shape;
};

class BiasBuilder {
 public:
  BiasBuilder(Fusion& fusion, NodeBuilder& add, const AttentionBlock& block, const ScoreSizes& sizes)
      : shapes_(&fusion.shapes), add_(&add), block_(&block), sizes_(sizes) {}

  Value* Build() {
    Value& scores = *block_->scores->output();
    const Dims dims = shapes_->DimsOf(scores).value();
    Value& heads = List(*add_, {block_->heads});
    const View by_head = {
        {dims.size() > 2 ? *DivideExactly(Product(std::span(dims).first(dims.size() - 2)), block_->heads) : 1,
         block_->heads, dims[dims.size() - 2], dims.back()},
        &add_->Concat({sizes_.batch, &heads, sizes_.queries, sizes_.keys}, 0)};
    View view = {dims, dims.size() == 4 ? by_head.shape : &ShapeOfScores(dims)};
    AnswerShapeReaders(*add_, scores, *view.shape);
    for (const ScoreStep& step : block_->steps) {
      if (step.kind == Kind::kView) view = ViewAfter(*step.node, view, by_head);
      if (step.joins_bias()) MoveTo(view);
      if (step.joins_bias() || (step.kind == Kind::kScale && bias_ != nullptr)) Apply(step);
      AnswerShapeReaders(*add_, *step.node->output(), *view.shape);
    }
    MoveTo(by_head);
    return bias_ != nullptr ? &Stretched(*bias_, by_head.dims) : nullptr;
  }

 private:
  Value& Number(double number) {
    return add_->Constant("number", Tensor::Scalar(shapes_->ElementTypeOf(*block_->scores->output()), number));
  }

  Value& ShapeOfScores(const Dims& dims) {
    std::vector<Value*> sizes;
    if (dims.size() == 3) sizes = {&add_->Add("Mul", {sizes_.batch, &List(*add_, {block_->heads})})};
    if (dims.size() > 4)
      sizes = {sizes_.batch, &List(*add_, *ConstantsOf(std::span(dims).subspan(1, dims.size() - 3)))};
    sizes.insert(sizes.end(), {sizes_.queries, sizes_.keys});
    return add_->Concat(sizes, 0);
  }

  // The keys are the last axis of every view, and the leading axes then decide the one before it.
  static bool AreAlike(const Dims& left, const Dims& right) {
    return left.size() == right.size() && std::equal(left.begin(), left.end() - 2, right.begin());
  }

  View ViewAfter(const Node& reshape, const View& before, const View& by_head) {
    const Dims dims = shapes_->DimsOf(*reshape.output()).value();
    if (AreAlike(dims, by_head.dims)) return {dims, by_head.shape};
    // The simplifier finds this shape without the zeros, where it can.
    std::vector<Value*> inputs = reshape.inputs();
    inputs[0] = &add_->Add("Expand", {&Number(0), before.shape});
    return {dims, &add_->Add("Shape", {&add_->Add(reshape.op_type(), inputs, reshape.attributes())})};
  }

  void MoveTo(const View& view) {
    if (bias_ != nullptr && !AreAlike(view_.dims, view.dims)) {
      const Dims own = shapes_->DimsOf(*bias_).value_or(view_.dims);
      const size_t leading = own.size() - std::min<size_t>(own.size(), 2);
      if (view_.dims[view_.dims.size() - 2] == view.dims[view.dims.size() - 2] &&
          Product(std::span(own).first(leading)) == 1) {
        if (leading > 0) bias_ = &add_->Squeeze(*bias_, FirstAxes(leading));
      } else {
        bias_ = &add_->ReshapeExactly(add_->Add("Expand", {bias_, view_.shape}), *view.shape);
      }
    }
    view_ = view;
  }

  // The step is run on the bias so far, or on zero, in place of the scores.
  void Apply(const ScoreStep& step) {
    std::vector<Value*> inputs = step.node->inputs();
    if (bias_ == nullptr && step.node->Is("Add")) {
      bias_ = inputs[1 - step.index];
      return;
    }
    inputs[step.index] = bias_ != nullptr ? bias_ : &Number(0);
    if (step.kind == Kind::kMildMask) inputs[3 - step.index] = &Number(kAbsorbingNumber);
    bias_ = &add_->Add(step.node->op_type(), inputs);
  }

  static Shape FirstAxes(size_t count) {
    Shape axes(count);
    std::iota(axes.begin(), axes.end(), 0);
    return axes;
  }

  // Runtimes want four axes, and broadcast only the first two.
  Value& Stretched(Value& bias, const Dims& scores) {
    const std::optional<Dims> dims = shapes_->DimsOf(bias);
    // A size that is not plainly the keys' may turn out to be 1.
    const bool has_keys = DimAt(dims, -1) == scores[3];
    if (DimAt(dims, -2) == scores[2] && has_keys)
      return dims->size() == 4 ? bias : add_->Unsqueeze(bias, FirstAxes(4 - dims->size()));
    return add_->Add("Expand", {&bias, &add_->Concat({&List(*add_, {1, 1}), sizes_.queries, sizes_.keys}, 0)});
  }

  Shapes* shapes_;
  NodeBuilder* add_;
  const AttentionBlock* block_;
  ScoreSizes sizes_;
  Value* bias_ = nullptr;
  // The one against which the bias broadcasts.
  View view_;
};

// The first and the end of the positions that a Range, perhaps unsqueezed, lays along `axis` from the back.
std::optional<std::pair<Dim, Dim>> PositionsAlong(const Value* value, size_t axis, Shapes& shapes) {
  const Dims dims = value != nullptr ? shapes.DimsOf(*value).value_or(Dims()) : Dims();
  if (dims.size() < axis || Product(dims) != dims[dims.size() - axis]) return std::nullopt;
  while (value != nullptr && value->producer() != nullptr && HasTrait(*value->producer(), trait::kReshapes))
    value = value->producer()->input(0);
  const Node* range = MadeBy(value, "Range");
  if (range == nullptr || range->inputs().size() != 3 || shapes.ContentsOf(*range->input(2)) != Dims{1})
    return std::nullopt;
  const std::optional<Dims> first = shapes.ContentsOf(*range->input(0));
  const std::optional<Dims> end = shapes.ContentsOf(*range->input(1));
  return first && end ? std::optional(std::pair(first->front(), end->front())) : std::nullopt;
}

bool ImpliesCausality(const Value* allowed, const Dim& queries, const Dim& keys, Shapes& shapes, int depth) {
  const Node* maker = allowed != nullptr && depth < kDeepestProof ? allowed->producer() : nullptr;
  if (maker == nullptr) return false;
  const auto implied_by = [&](size_t index) {
    return ImpliesCausality(maker->input(index), queries, keys, shapes, depth + 1);
  };
  if (maker->Is("And")) return implied_by(0) || implied_by(1);
  if (maker->Is("Expand")) return implied_by(0);
  if (!maker->Is("LessOrEqual") && !maker->Is("GreaterOrEqual")) return false;
  const size_t key_side = maker->Is("LessOrEqual") ? 0 : 1;
  return PositionsAlong(maker->input(key_side), 1, shapes) == std::pair(Dim(0), keys) &&
         PositionsAlong(maker->input(1 - key_side), 2, shapes) == std::pair(keys - queries, keys);
}

}  // namespace

Value* BuildBias(Fusion& fusion, NodeBuilder& add, const AttentionBlock& block, const ScoreSizes& sizes) {
  return BiasBuilder(fusion, add, block, sizes).Build();
}

bool IsProvablyCausal(const AttentionBlock& block, Shapes& shapes) {
  if (block.steps.empty() || !block.zeroes_dead_rows) return false;
  const auto [node, index, kind] = block.steps.back();
  const Node* choice = node->Is("Add") ? MadeBy(node->input(1 - index), "Where") : nullptr;
  const Dims scores = shapes.DimsOf(*block.scores->output()).value();
  return choice != nullptr && ScalarOf(choice->input(2)) == -INFINITY &&
         std::ranges::count(block.steps, Kind::kView, &ScoreStep::kind) == 0 &&
         ImpliesCausality(choice->input(0), scores[scores.size() - 2], scores.back(), shapes, 0);
}

bool MayBeInfinite(const Value& bias) {
  const Value* value = &bias;
  while (const Node* maker = MadeBy(value, "Expand Unsqueeze Slice")) value = maker->input(0);
  const Node* choice = MadeBy(value, "Where");
  return choice == nullptr || !std::isfinite(ScalarOf(choice->input(1)).value_or(NAN)) ||
         !std::isfinite(ScalarOf(choice->input(2)).value_or(NAN));
}

}  // namespace onnxsmith
