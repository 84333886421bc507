// What the passes know of each operator. table.cpp has the rows.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "graph/node.h"

namespace onnxsmith {

// What a picture colours by.
enum class Family : uint8_t {
  kLayer,
  kActivation,
  kNormalization,
  kPooling,
  kArithmetic,
  kLayout,
  kIndexing,
  kQuantization,
  kControl,
  kOther,
};

namespace trait {

using Set = uint32_t;

// Which input elements a result's element depends on.
inline constexpr Set kUnary = 1 << 0;       // That of input 0 at its place. Other inputs are scalars, or give a type.
inline constexpr Set kBroadcasts = 1 << 1;  // Those of all inputs at its place, after broadcasting.
inline constexpr Set kAlongAxis = 1 << 2;   // Those along the attribute `axis`.
inline constexpr Set kFromAxis = 1 << 3;    // Those along `axis` and every later axis.
inline constexpr Set kReduces = 1 << 4;     // Those along `axes`, or `axis`, which stay only with `keepdims`.
inline constexpr Set kPerSample = 1 << 5;   // Those of input 0 in its own batch entry; no other input has a batch axis.
inline constexpr Set kPointwise = kUnary | kBroadcasts;

// The form of the first result.
inline constexpr Set kKeepsShape = 1 << 6;  // That of input 0. kUnary implies it.
inline constexpr Set kGivesBool = 1 << 7;
inline constexpr Set kRetypes = 1 << 8;  // Its element type may be other than input 0's, and than bool.

// What it computes.
inline constexpr Set kMoves = 1 << 9;       // Copies elements of input 0, and perhaps of others, unchanged.
inline constexpr Set kReshapes = 1 << 10;   // Keeps input 0's elements, and their order too.
inline constexpr Set kSlides = 1 << 11;     // Has a kernel, strides, dilations and pads: see WindowOf.
inline constexpr Set kConvolves = 1 << 12;  // With the weights of WeightsIndex.
inline constexpr Set kMatMul = 1 << 13;     // Multiplies as NumPy's matmul does, perhaps transposing: see ProductOf.
inline constexpr Set kGemm = 1 << 14;       // Multiplies by one matrix and adds a bias: see ProductOf.
inline constexpr Set kRecurrent = 1 << 15;
inline constexpr Set kQLinear = 1 << 16;  // A scale and a zero point follow each operand.
inline constexpr Set kRandom = 1 << 17;   // On every run. Dropout draws only in training, and does not count.
inline constexpr Set kProduct = kMatMul | kGemm;

// Algebra.
inline constexpr Set kCommutative = 1 << 18;
inline constexpr Set kIdempotent = 1 << 19;  // f(f(x)) is f(x).
inline constexpr Set kInvolution = 1 << 20;  // f(f(x)) is x.

// Precision.
inline constexpr Set kSensitive = 1 << 21;    // It sums many numbers, is steep, makes coordinates or ranks scores.
inline constexpr Set kPassesRange = 1 << 22;  // A huge operand may give a huge result. kMoves implies it.
inline constexpr Set kWidens = 1 << 23;       // Ordinary operands may give a huge result.
// For operators that ONNX has no schema for: its float inputs and first result share a type, which may be float16.
inline constexpr Set kTakesFloat16 = 1 << 24;

// Its results.
inline constexpr Set kReadsShape = 1 << 25;   // They depend on input 0's shape, and not on its elements.
inline constexpr Set kDataShaped = 1 << 26;   // Their shapes depend on the elements of its data.
inline constexpr Set kGivesPlaces = 1 << 27;  // The last one holds places along `axis` of input 0.
inline constexpr Set kRunsBodies = 1 << 28;   // They are its subgraphs' outputs, of which there may be any number.

// Besides layers, ONNX Runtime runs it on integers when it lies between a DequantizeLinear and a QuantizeLinear.
inline constexpr Set kIntegerKernel = 1 << 29;
// The tests run ONNX's function body for it. Others are wrong (AffineGrid) or lose precision (LayerNormalization).
inline constexpr Set kTestedBody = 1 << 30;

}  // namespace trait

struct Operator {
  // "Relu", "ms:Gelu" for com.microsoft, "ml:Scaler" for ai.onnx.ml, or "DOMAIN:Name".
  std::string_view name;
  // The newest version of its schema that the row, and every pass that names the operator, was checked against. 0 if
  // ONNX has no schema for it.
  uint8_t reviewed;
  Family family;
  trait::Set traits = 0;
  // The names of its inputs after the first, where they are arguments and not data: "starts ends axes steps".
  const char* operands = "";
  // Before this opset those were attributes of the same names; 0 if they never were.
  uint8_t operands_since = 0;
  // The default of the attribute `axis`.
  int8_t axis = 0;
  // The legal values of its string attributes: "mode=edge|wrap>=19|old<13 direction=LEFT|RIGHT".
  const char* choices = "";
};

std::span<const Operator> AllOperators();

// The row of that name whatever the opset; null if there is none.
const Operator* FindOperator(std::string_view op_type, std::string_view domain = "");

// Null if the node is opaque: it has no row, calls a local function, or follows a schema newer than its row. A pass may
// assume nothing of an opaque node.
const Operator* OperatorOf(const Node& node);
// The name of that row; empty if the node is opaque. Tables of rules and kernels are looked up by it.
std::string_view OperatorName(const Node& node);

// Whether it has any of these. An opaque node has none.
bool HasTrait(const Node& node, trait::Set traits);

// What the string attribute may be at the node's opset; empty if the row sets no limit.
std::vector<std::string_view> ChoicesOf(const Node& node, std::string_view attribute);

// The input that holds the second factor of a convolution or a product.
inline size_t WeightsIndex(const Node& node) { return HasTrait(node, trait::kQLinear) ? 3 : 1; }

// The items of a list such as those in a row.
std::vector<std::string_view> Words(std::string_view list, char separator = ' ');

}  // namespace onnxsmith
