// RMS normalization; and for ONNX Runtime, a normalization with the sum before it, and x * Sigmoid(x). The simplifier
// has already recognised LayerNormalization and Gelu.
#include "edits/fuse/fusion.h"
#include "graph/constants.h"
#include "operators/traits.h"
#include "rules/rule.h"

namespace onnxsmith {
namespace {

// Whether `list` is a constant with one number for each element of the last axis.
bool FitsLastAxis(const Value* list, const std::optional<Dims>& dims) {
  const std::optional<Tensor> tensor = ConstantOf(list);
  return tensor && tensor->rank() == 1 && DimAt(dims, -1) == Dim(tensor->shape().front());
}

bool IsLastAxis(int64_t axis, const std::optional<Dims>& dims) {
  return dims && (axis == -1 || axis + 1 == std::ssize(*dims));
}

bool IsWhole(const Value* term, const std::optional<Dims>& dims, Shapes& shapes) {
  return term != nullptr && !ConstantOf(term) && shapes.DimsOf(*term) == dims;
}

// Takes the biases of layers out of the terms of `sum`, and gives their total; null if there are none.
Value* TakeBiases(Node& sum, NodeBuilder& add, Shapes& shapes, int depth) {
  constexpr int kDeepestSum = 2;
  const std::optional<Dims> dims = shapes.DimsOf(*sum.output());
  Value* total = nullptr;
  for (const size_t index : {0U, 1U}) {
    Node* term = MadeBy(sum.input(index), "Add");
    if (term == nullptr || term->output()->SoleConsumer() == nullptr || &term->graph() != &sum.graph() ||
        shapes.DimsOf(*term->output()) != dims)
      continue;
    const size_t side = ConstantOf(term->input(0)) ? 0 : 1;
    Value* bias = nullptr;
    if (FitsLastAxis(term->input(side), dims) && IsWhole(term->input(1 - side), dims, shapes)) {
      bias = term->input(side);
      sum.SetInput(index, term->input(1 - side));
      term->Remove();
    } else if (depth + 1 < kDeepestSum) {
      bias = TakeBiases(*term, add, shapes, depth + 1);
    }
    if (bias != nullptr) total = total != nullptr ? &add.Add("Add", {total, bias}) : bias;
  }
  return total;
}

// Only its `find` is used, since what is put depends on the operators that were asked for.
const rules::Rule& RootMeanSquare() {
  static const rules::Rule rule = {
      .name = "rootMeanSquare",
      .find = R"(p = Pow(x, "2")  m = ReduceMean<axes = @axes>(p)  a = Add(m, "@epsilon")  r = Sqrt(a)  y = Div(x, r))",
      .put = "y = Identity(x)",
      .types = {kFloat32, kFloat16},
      .when = [](rules::Match& match) {
        const Shape axes = match.Ints("axes").value_or(Shape());
        const std::optional<Tensor> epsilon = match.ConstantOf("epsilon");
        return axes.size() == 1 && IsLastAxis(axes.front(), match.DimsOf("x")) && epsilon &&
               epsilon->element_count() == 1 && epsilon->rank() <= 1 && match.DimsOf("x")->back().constant() > 0;
      }};
  return rule;
}

}  // namespace

void FuseNormalization(Fusion& fusion, Node& node) {
  const auto match = rules::CanEndIn(RootMeanSquare(), node.op_type())
                         ? rules::Find(RootMeanSquare(), node, fusion.shapes)
                         : std::nullopt;
  if (!match) return;
  const std::optional<Dims> dims = match->DimsOf("x");
  Node* scaler = node.output()->SoleConsumer();
  Value* scale = scaler != nullptr && OperatorName(*scaler) == "Mul"
                     ? scaler->input(scaler->input(0) == node.output() ? 1 : 0)
                     : nullptr;
  const bool is_scaled = FitsLastAxis(scale, dims) && &scaler->graph() == &node.graph();
  Node& last = is_scaled ? *scaler : node;
  NodeBuilder add(last);
  const Shape width = {*dims->back().constant()};
  if (!is_scaled)
    scale = &add.Constant(
        "scale", Tensor::FromDoubles(match->TypeOf("x"), width, std::vector(static_cast<size_t>(width[0]), 1.0)));
  const auto epsilon = static_cast<float>(match->ConstantOf("epsilon")->Doubles().front());
  // Of ONNX Runtime's forms only that with a skip connection passes ONNX's checker, and it takes three axes.
  const bool reshapes = fusion.for_runtime && dims->size() != 3;
  Value& x = *match->ValueOf("x");
  Value* result =
      fusion
          .Add(
              add, fusion.for_runtime ? "SimplifiedLayerNormalization" : "RMSNormalization",
              {reshapes ? &add.Reshape(x, {dims->size() > 1 ? 0 : 1, dims->size() > 2 ? -1 : 1, width[0]}) : &x, scale},
              {IntAttribute("axis", -1), FloatAttribute("epsilon", epsilon)})
          .output();
  add.Replace(last, reshapes ? add.ReshapeExactly(*result, add.Add("Shape", {&x})) : *result);
}

void FuseSkipConnection(Fusion& fusion, Node& node) {
  const bool centres = OperatorName(node) == "LayerNormalization";
  if (!fusion.for_runtime || !(centres || OperatorName(node) == "SimplifiedLayerNormalization") ||
      node.outputs().size() != 1 || node.input(0) == nullptr) {
    return;
  }
  const std::optional<Dims> dims = fusion.shapes.DimsOf(*node.input(0));
  const ElementType type = fusion.shapes.ElementTypeOf(*node.input(0));
  if (!dims || dims->size() != 3 || !IsLastAxis(node.Int("axis", -1), dims) || (type != kFloat32 && type != kFloat16) ||
      !FitsLastAxis(node.input(1), dims) || (node.input(2) != nullptr && !FitsLastAxis(node.input(2), dims))) {
    return;
  }
  Node* sum = MadeBy(node.input(0), "Add");
  const bool skips = sum != nullptr && &sum->graph() == &node.graph() && IsWhole(sum->input(0), dims, fusion.shapes) &&
                     IsWhole(sum->input(1), dims, fusion.shapes);
  if (!skips && centres) return;
  NodeBuilder add(node.graph(), skips ? sum : &node, StemOf(node));
  Value* bias = skips ? TakeBiases(*sum, add, fusion.shapes, 0) : nullptr;
  // With nothing to add, the input is added to itself. Four times the epsilon makes that the same.
  std::vector<Value*> inputs = {skips ? sum->input(0) : node.input(0), skips ? sum->input(1) : node.input(0),
                                node.input(1), node.input(2), bias};
  if (!centres) inputs.erase(inputs.begin() + 3);
  Node& fused = fusion.Add(add, centres ? "ms:SkipLayerNormalization" : "ms:SkipSimplifiedLayerNormalization", inputs,
                           {FloatAttribute("epsilon", node.Float("epsilon", 1e-5F) * (skips ? 1.0F : 4.0F))});
  auto& counts = fusion.report->counts;
  if (const auto made = counts.find(node.op_type()); made != counts.end() && --made->second == 0) counts.erase(made);
  if (skips && sum->output()->SoleConsumer() == nullptr) {
    fused.SetOutput(3, sum->output());
    sum->Remove();
  }
  add.Replace(node, *fused.output());
}

void FuseSwish(Fusion& fusion, Node& node) {
  if (!fusion.for_runtime || OperatorName(node) != "Mul" || fusion.shapes.ElementTypeOf(*node.output()) != kFloat32)
    return;
  for (const size_t index : {0U, 1U}) {
    const Node* gate = MadeBy(node.input(index), "Sigmoid");
    // ONNX Runtime fuses the one after a convolution in a better way by itself.
    if (gate == nullptr || gate->input(0) != node.input(1 - index) || gate->output()->SoleConsumer() == nullptr ||
        MadeBy(gate->input(0), "Conv") != nullptr) {
      continue;
    }
    NodeBuilder add(node);
    return add.Replace(node, *fusion.Add(add, "ms:QuickGelu", {gate->input(0)}, {FloatAttribute("alpha", 1)}).output());
  }
}

}  // namespace onnxsmith
