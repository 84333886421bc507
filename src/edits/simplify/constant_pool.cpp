#include "edits/simplify/constant_pool.h"

#include <algorithm>
#include <string_view>

#include "graph/constants.h"
#include "operators/traits.h"
#include "tensor/compare.h"

namespace onnxsmith {
namespace {

// Past this many different tensors with one fingerprint, such as masks, hashing them whole beats comparing each pair.
constexpr size_t kMostLookalikes = 4;

size_t HashOfAllData(const Tensor& tensor) {
  size_t hash = 0;
  const auto add = [&](std::string_view piece) { hash = hash * 31 + std::hash<std::string_view>()(piece); };
  if (tensor.type() == kString) {
    for (const std::string& text : tensor.Strings()) add(text);
  } else {
    tensor.Data().ForEachPiece(add);
  }
  return hash;
}

// ONNX's inference sees the data of a subgraph's own constants only, and fails on some nodes without it.
bool MayTellAShape(const Value& constant, const Tensor& tensor) {
  return tensor.rank() <= 1 && tensor.byte_size() <= kSmallTensorBytes &&
         std::ranges::any_of(constant.uses(), [](const Use& use) {
           return !HasTrait(*use.node, trait::kPointwise | trait::kProduct | trait::kConvolves);
         });
}

// Asked to keep int8 products from saturating, ONNX Runtime cannot load a graph in which two share their zero points.
bool HoldsSignedZeroPoints(const Value& constant, const Tensor& tensor) {
  return tensor.type() == kInt8 && tensor.rank() == 1 && tensor.element_count() > 1 &&
         std::ranges::any_of(constant.uses(), [](const Use& use) {
           return use.index >= 2 &&
                  (use.node->Is("DequantizeLinear") || HasTrait(*use.node, trait::kMatMul | trait::kQLinear));
         });
}

}  // namespace

const Graph* SharingParent(const Graph& graph) {
  const Node* owner = graph.owner();
  return owner != nullptr && IsDefaultDomain(owner->domain()) && OperatorOf(*owner) != nullptr ? graph.parent()
                                                                                               : nullptr;
}

Value* ConstantPool::Find(const Value& constant, const Tensor& tensor, bool thorough, size_t hash,
                          size_t& misses) const {
  const bool stays = SharingParent(constant.graph()) == nullptr || MayTellAShape(constant, tensor);
  for (const Graph* graph = &constant.graph(); graph != nullptr; graph = stays ? nullptr : SharingParent(*graph)) {
    const auto bucket = seen_.find({graph->id(), thorough, hash});
    if (bucket == seen_.end()) continue;
    for (Value* candidate : bucket->second) {
      const auto other = ConstantOf(candidate);
      if (other && candidate != &constant && HaveSameContent(tensor, *other)) return candidate;
      ++misses;
    }
  }
  return nullptr;
}

Value* ConstantPool::Intern(Value& constant) {
  const auto tensor = ConstantOf(&constant);
  // A subgraph's input takes its value from the node that runs the subgraph.
  if (!tensor || !tensor->readable() || (constant.is_input() && !constant.graph().is_main())) return nullptr;
  if (HoldsSignedZeroPoints(constant, *tensor)) return nullptr;
  Key key = {constant.graph().id(), false, ContentFingerprint(*tensor)};
  std::erase_if(seen_[key], [](const Value* value) { return !value->is_defined(); });
  size_t misses = 0;
  if (Value* found = Find(constant, *tensor, false, std::get<2>(key), misses)) return found;
  if (misses >= kMostLookalikes) {
    key = {constant.graph().id(), true, std::get<2>(key) + HashOfAllData(*tensor)};
    if (Value* found = Find(constant, *tensor, true, std::get<2>(key), misses)) return found;
  }
  seen_[key].push_back(&constant);
  return nullptr;
}

}  // namespace onnxsmith
