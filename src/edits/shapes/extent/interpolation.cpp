// A learned table has no rule to follow. It can be resampled, as vision transformers do with their position embeddings.
#include <algorithm>

#include "edits/shapes/extent/table.h"
#include "edits/shapes/extent/terms.h"

namespace onnxsmith::tracing::extent {
namespace {

// Bicubic over two axes, as PyTorch does it, and linear over one or three.
Value& Resampled(Builder& builder, const Block& block, const Tensor& numbers) {
  Value& table = builder.Constant(numbers, "learned");
  if (block.ramps.empty()) return table;
  if (builder.opset() < 11) builder.RefuseOldOpset("a Resize node that is given sizes");
  std::vector<int64_t> perm;
  Dims before;
  Dims after;
  for (const bool varying : {false, true}) {
    for (size_t axis = 0; axis < block.view.size(); ++axis) {
      if ((std::count(block.ramps.begin(), block.ramps.end(), axis) > 0) != varying) continue;
      perm.push_back(static_cast<int64_t>(axis));
      before.emplace_back(block.old_view[axis]);
      after.push_back(block.view[axis]);
    }
  }
  const auto as_image = [&block](const Dims& dims) {
    Dims image = {1, static_cast<int64_t>(ElementCount(block.fixed))};
    if (block.ramps.size() == 1) image.emplace_back(1);
    image.insert(image.end(), dims.end() - std::ssize(block.ramps), dims.end());
    return image;
  };
  Value& image = builder.Folded(builder.Reshaped(builder.Transposed(table, perm), before, as_image(before)));
  Value* none = builder.opset() < 13 ? &builder.Constant(Tensor::FromBytes(kFloat32, {0}, ""), "none") : nullptr;
  Value& resized = builder.Add("Resize", {&image, none, none, &builder.List(as_image(after))},
                               {StringAttribute("mode", block.ramps.size() == 2 ? "cubic" : "linear")});
  std::vector<int64_t> back(perm.size());
  for (size_t i = 0; i < perm.size(); ++i) back[static_cast<size_t>(perm[i])] = static_cast<int64_t>(i);
  return builder.Transposed(builder.Reshaped(resized, as_image(after), after), back);
}

}  // namespace

Rebuild Interpolated(const Table& table) {
  std::vector<std::pair<Block, Tensor>> blocks;
  for (Block block : table.blocks) {
    const Tensor numbers = Tensor::FromDoubles(kFloat32, block.old_view, block.numbers);
    block.numbers = {};
    blocks.emplace_back(std::move(block), numbers);
  }
  return {{"a resampled table", "the model was not trained with it", false, true, true},
          [blocks, type = table.type](Builder& builder, size_t block) -> Value& {
            return builder.Typed(Resampled(builder, blocks[block].first, blocks[block].second), kFloat32, type);
          }};
}

}  // namespace onnxsmith::tracing::extent
