// Before: the queries, keys and values of a fused attention are picked from products of one input, by reshapes,
// transposes and cuts. After: one product, with its weights' columns in that order, and one Split.
// Three plain products are joined too where a rotary embedding follows, which saves calls for each token of a decoder.
#include <algorithm>
#include <set>

#include "edits/fuse/columns.h"
#include "edits/fuse/fusion.h"
#include "graph/constants.h"
#include "graph/rewiring.h"
#include "tensor/transforms.h"

namespace onnxsmith {
namespace {

// An operand as some columns of input * weights + bias.
struct Projection {
  Value* operand;
  const Node* product;
  Tensor weights;
  std::optional<Tensor> bias;
  std::vector<size_t> rows;
  Shape columns;
};

// Weights that something else reads would then be stored twice.
std::optional<Tensor> OwnConstant(const Value* value, size_t rank) {
  const std::optional<Tensor> tensor = ConstantOf(value);
  return tensor && tensor->rank() == rank && tensor->readable() && !value->is_input() &&
                 (rank == 1 || value->SoleConsumer() != nullptr)
             ? tensor
             : std::nullopt;
}

std::optional<Projection> ProjectionOf(Value& operand, Shapes& shapes) {
  const std::vector<Column> columns = TraceColumns(operand, shapes);
  if (columns.empty() || shapes.DimsOf(operand)->size() != 3) return std::nullopt;
  Value* source = columns.front().source;
  std::optional<Tensor> bias;
  if (const Node* sum = MadeBy(source, "Add")) {
    const size_t side = ConstantOf(sum->input(0)) ? 0 : 1;
    bias = OwnConstant(sum->input(side), 1);
    source = bias ? sum->input(1 - side) : nullptr;
  }
  const Node* product = MadeBy(source, "MatMul");
  const std::optional<Tensor> weights = product != nullptr ? OwnConstant(product->input(1), 2) : std::nullopt;
  if (!weights || &product->graph() != &operand.graph() || (bias && bias->shape()[0] != weights->shape()[1]))
    return std::nullopt;
  Projection projection = {&operand, product, *weights, bias, columns.front().rows};
  // The product's rows must be the operand's two first axes, in either order.
  Dims wanted = *shapes.DimsOf(operand);
  wanted.back() = weights->shape()[1];
  const std::optional<Dims> made = shapes.DimsOf(*source);
  if (projection.rows.size() < 2 && made != wanted) projection.rows = {1, 0};
  if (projection.rows == std::vector<size_t>{1, 0}) std::swap(wanted[0], wanted[1]);
  if (made != wanted) return std::nullopt;
  for (const Column& column : columns) {
    if (column.negated || column.source != columns.front().source || column.rows != columns.front().rows)
      return std::nullopt;
    projection.columns.push_back(column.index);
  }
  return projection;
}

// How many nodes the projections take; nothing if one of them is needed for more than these operands.
std::optional<size_t> NodesOf(const std::vector<Projection>& projections) {
  std::set<const Node*> nodes;
  for (const Projection& projection : projections) nodes.insert(projection.product);
  for (std::vector pending(nodes.begin(), nodes.end()); !pending.empty();) {
    const Node* node = pending.back();
    pending.pop_back();
    for (const Value* result : node->outputs()) {
      if (result == nullptr || std::ranges::count(projections, result, &Projection::operand) > 0) continue;
      if (result->is_output()) return std::nullopt;
      for (const Node* reader : result->Consumers()) {
        if (!MovesColumns(*reader) && !(node->Is("MatMul") && reader->Is("Add"))) return std::nullopt;
        if (nodes.insert(reader).second) pending.push_back(reader);
      }
    }
  }
  return nodes.size();
}

// The chosen columns of the weights, or of the biases, side by side. It reads whole rows, a few at a time.
Tensor Joined(const std::vector<Projection>& projections, bool biases) {
  struct Part {
    std::optional<Tensor> source;
    Shape columns;
  };
  std::vector<Part> parts;
  uint64_t width = 0;
  for (const Projection& projection : projections) {
    parts.push_back({biases ? projection.bias : projection.weights, projection.columns});
    width += projection.columns.size();
  }
  const Tensor& model = projections.front().weights;
  const auto size = static_cast<size_t>(TraitsOf(model.type()).bits / 8);
  Shape shape = {model.shape()[0], static_cast<int64_t>(width)};
  if (biases) shape.erase(shape.begin());
  const auto produce = [=](uint64_t first, size_t count) {
    const uint64_t top = first / width;
    const auto rows = static_cast<size_t>((first + count + width - 1) / width - top);
    std::string piece(rows * static_cast<size_t>(width) * size, '\0');
    size_t left = 0;
    for (const auto& [source, columns] : parts) {
      const auto length = source ? static_cast<size_t>(source->shape().back()) : 0;
      std::string read(rows * length * size, '\0');
      if (source) source->Data().Read(top * length * size, read);
      for (size_t row = 0; source && row < rows; ++row) {
        char* to = &piece[(row * static_cast<size_t>(width) + left) * size];
        for (const int64_t column : columns)
          to = std::copy_n(&read[(row * length + static_cast<size_t>(column)) * size], size, to);
      }
      left += columns.size();
    }
    return piece.substr(static_cast<size_t>(first % width) * size, count * size);
  };
  const Tensor joined = DeriveTensor(model.type(), shape, produce);
  return biases ? joined : joined.Replacing(model);
}

// The queries before `fuse` stacked those that share a key.
Value* BeforeStacking(Value& query, const Node& attention) {
  const Node* merge = attention.op_type() == "MultiHeadAttention" ? MadeBy(&query, "Reshape") : nullptr;
  const Node* move = merge != nullptr ? MadeBy(merge->input(0), "Transpose") : nullptr;
  const Node* split =
      move != nullptr && move->Ints("perm") == Shape{0, 3, 1, 2, 4} ? MadeBy(move->input(0), "Reshape") : nullptr;
  return split != nullptr ? split->input(0) : &query;
}

void Join(const std::vector<Projection>& projections, bool has_bias) {
  const auto earliest = std::ranges::min_element(projections, [](const Projection& left, const Projection& right) {
    return left.product->IsBefore(*right.product);
  });
  NodeBuilder add(*earliest->product->output()->producer());
  Value* input = earliest->product->input(0);
  if (earliest->rows == std::vector<size_t>{1, 0}) input = &add.Transpose(*input, {1, 0, 2});
  Value* all = &add.Add("MatMul", {input, &add.Constant("weights", Joined(projections, false))});
  if (has_bias) all = &add.Add("Add", {all, &add.Constant("bias", Joined(projections, true))});
  Shape widths;
  for (const Projection& projection : projections) widths.push_back(std::ssize(projection.columns));
  Node& split = *add.Add("Split", {all, &List(add, widths)}, {IntAttribute("axis", -1)}).producer();
  for (size_t index = 1; index < projections.size(); ++index)
    split.SetOutput(index, &add.graph().NewValue(split.name() + "_output"));
  std::vector<Value*> operands;
  for (const Projection& projection : projections) {
    projection.operand->RedirectUses(*split.output(operands.size()));
    operands.push_back(projection.operand);
  }
  RemoveIfUnread(operands);
}

}  // namespace

void JoinProjections(Fusion& fusion, Node& node) {
  if (!IsOneOf(node, "Attention ms:MultiHeadAttention ms:GroupQueryAttention")) return;
  std::vector<Projection> projections;
  bool rotates = false;
  for (Value* operand : {node.input(0), node.input(1), node.input(2)}) {
    if (operand == nullptr) return;
    if (operand == node.input(0)) operand = BeforeStacking(*operand, node);
    const Node* rotary = MadeBy(operand, "RotaryEmbedding ms:RotaryEmbedding");
    rotates = rotates || rotary != nullptr;
    if (rotary != nullptr) operand = rotary->input(0);
    const std::optional<Projection> projection = ProjectionOf(*operand, fusion.shapes);
    if (projection && !operand->is_output() && std::ranges::count(projections, operand, &Projection::operand) == 0)
      projections.push_back(*projection);
  }
  if (projections.empty()) return;
  // In cross-attention, the keys and the values may still belong together.
  const Projection last = projections.back();
  std::erase_if(projections, [&last](const Projection& other) {
    return other.product->input(0) != last.product->input(0) || other.rows != last.rows;
  });
  const auto has_bias = [](const Projection& projection) { return projection.bias.has_value(); };
  const bool is_biased = std::ranges::any_of(projections, has_bias);
  const bool are_apart = std::ranges::all_of(projections, [](const Projection& projection) {
    const Node* maker = projection.operand->producer();
    return maker == projection.product || maker->Is("Add");
  });
  const std::optional<size_t> nodes = NodesOf(projections);
  if (projections.size() > 1 && nodes > (is_biased ? 3U : 2U) && (rotates || !are_apart)) Join(projections, is_biased);
}

}  // namespace onnxsmith
