#pragma once

#include <cstdint>

// docs/limits.md states these.
namespace onnxsmith::limits {

// Subgraphs within subgraphs. Protobuf's own readers stop at about this depth.
inline constexpr int kSubgraphDepth = 32;
inline constexpr int kJsonDepth = 256;
inline constexpr int kRank = 64;
inline constexpr uint64_t kNodes = 1'000'000;
// Everything in a model file but its large tensors.
inline constexpr uint64_t kGraphBytes = uint64_t{512} << 20;
// The most that is read into memory in one piece: a tensor, a text file.
inline constexpr uint64_t kHeldBytes = uint64_t{1} << 30;
// Protobuf's readers refuse a larger message.
inline constexpr uint64_t kOneFileBytes = (uint64_t{1} << 31) - 1;

}  // namespace onnxsmith::limits
