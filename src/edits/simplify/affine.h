// y = x * scale + shift for each channel: what BatchNormalization, and arithmetic with a constant, have in common.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "edits/simplify/rewriter.h"

namespace onnxsmith::simplify {

struct Affine {
  std::vector<double> scale;
  std::vector<double> shift;

  bool scales() const;
  bool shifts() const;
};

// The input that a BatchNormalization in inference, or an Add, Sub, Mul or Div with a constant, transforms; else null.
Value* AffineInput(const Node& node);

// What the node does to data of this rank with `channels` along `axis`. Nothing if it does more, or is not finite.
std::optional<Affine> AffineOf(const Node& node, size_t rank, size_t axis, int64_t channels);

// A float constant of one number, or of one for each channel along its last axis. Zeros for an absent input.
std::optional<std::vector<double>> PerChannel(const Value* value, int64_t channels);

// Multiplies element i of the node's second input by `scale[channel_of(i)]`, as a derived tensor. False, with nothing
// changed, if that would overflow or take more room than is allowed.
bool ScaleWeight(Node& node, std::vector<double> scale, std::function<uint64_t(uint64_t)> channel_of,
                 Rewriter& rewriter);

// Makes a node whose inputs are data, weight and bias compute `affine` of its result. `bias` is what it adds now.
bool ApplyAffine(Node& node, const Affine& affine, std::vector<double> bias,
                 std::function<uint64_t(uint64_t)> channel_of, Rewriter& rewriter);

}  // namespace onnxsmith::simplify
