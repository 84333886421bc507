// Before: y = MatMul(x, w), with a constant w of shape [K, N].
// After: a 1x1 Conv with the weight [N, K, 1, 1], between the nodes that bring K to the channel axis and N back.
// Left alone: a weight that is not a constant matrix, and types that Conv does not take.
#include "edits/common/parameters.h"
#include "edits/rewrites/rewrite.h"
#include "tensor/transforms.h"

namespace onnxsmith {
namespace {

// Transposes and unit axes serve ranks 1 to 4: they need no sizes, and accelerators fold them into their own layout.
Value& ToChannelsSecond(NodeBuilder& builder, Value& data, size_t rank, int64_t depth) {
  if (rank == 1) return builder.Unsqueeze(data, {0, 2, 3});
  if (rank == 2) return builder.Unsqueeze(data, {2, 3});
  if (rank == 3) return builder.Unsqueeze(builder.Transpose(data, {0, 2, 1}), {2});
  if (rank == 4) return builder.Transpose(data, {0, 3, 1, 2});
  return builder.Reshape(data, {-1, depth, 1, 1});
}

Value& ToChannelsLast(NodeBuilder& builder, Value& result, size_t rank, Value& data, int64_t channels) {
  if (rank == 1) return builder.Squeeze(result, {0, 2, 3});
  if (rank == 2) return builder.Squeeze(result, {2, 3});
  if (rank == 3) return builder.Transpose(builder.Squeeze(result, {2}), {0, 2, 1});
  if (rank == 4) return builder.Transpose(result, {0, 2, 3, 1});
  Value& leading = builder.Slice(builder.Add("Shape", {&data}), 0, 0, -1);
  Value& last = builder.Constant("channels", Tensor::Int64List(std::span(&channels, 1)));
  return builder.ReshapeExactly(result, builder.Concat({&leading, &last}, 0));
}

Hindrance MatMulAsConv(Call& call, Node& node, ShapesInCalls& shapes, DerivedWeights& weights) {
  const std::optional<Tensor> matrix = WeightOf(node.input(1));
  if (!matrix) return "its second input is not a constant";
  if (matrix->rank() != 2 || matrix->element_count() == 0)
    return Text("its weight has the shape ", ListText(matrix->shape()));
  if (Hindrance obstacle = ConvTypeObstacle(call, node.graph(), matrix->type())) return obstacle;
  const int64_t depth = matrix->shape()[0];
  const int64_t channels = matrix->shape()[1];
  Value& data = *node.input(0);
  const bool bare = call.Boolean("dataIsNchw");
  // 0 stands for an unknown rank.
  const size_t rank = bare ? 4 : shapes.DimsOf(data).value_or(Dims()).size();
  if ((rank < 1 || rank > 4) && node.graph().Opset() < 5) return "below opset 5 the rank of its data must be 1 to 4";

  Value& weight = weights.Get(*node.input(1), node.graph(), "", [&](const Tensor& old) {
    return TransposeTensor(old, Shape{1, 0}).WithShape({channels, depth, 1, 1});
  });
  NodeBuilder builder(node);
  Value& image = bare ? data : ToChannelsSecond(builder, data, rank, depth);
  Value& product = builder.Add("Conv", {&image, &weight}, {IntsAttribute("kernel_shape", Shape{1, 1})});
  Node& conv = *product.producer();
  Value& output = *node.output();
  FinishRewrite(call, builder, node, bare ? product : ToChannelsLast(builder, product, rank, data, channels), conv);
  if (bare) output.MarkStale();
  return std::nullopt;
}

void RunMatMulToConv(Call& call) {
  ShapesInCalls shapes(call.model());
  DerivedWeights weights(call);
  RewriteNodes(call, "MatMul", [&](Node& node) { return MatMulAsConv(call, node, shapes, weights); });
  weights.Finish();
}

const Registration kMatMulToConv({
    .name = "matmulToConv",
    .group = "Rewrites",
    .help = "Turns each MatMul with a constant matrix into a 1x1 Conv.",
    .parameters = Concatenated({
        RewrittenNodesParameters(),
        {Optional("dataIsNchw", Kind::kBoolean, "Add no transposes: the data has its channels second already.",
                  "false")},
    }),
    .run = RunMatMulToConv,
    .result = "NewNodes",
    .details = "Results stay the same for data of any rank, with dynamic sizes too. With dataIsNchw the Conv stands "
               "alone, and the layout around it is your business. The result lists the Conv nodes.",
});

}  // namespace
}  // namespace onnxsmith
