#pragma once

#include <onnx/onnx_pb.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "tensor/dim.h"
#include "tensor/tensor.h"

namespace onnxsmith {

// Tensors of more elements than this are data, not shapes.
inline constexpr size_t kMostTracedElements = 64;

// What is known of one value.
struct Fact {
  ElementType type = kUndefined;
  std::optional<Dims> dims;
  // Flat, and only beside constant `dims`. A float tensor has them if it holds whole numbers.
  std::optional<Dims> contents;
  std::optional<Tensor> constant;
  // The type of a sequence, map, optional or sparse tensor; the fields above are then empty.
  std::shared_ptr<const onnx::TypeProto> container;
  // An optional argument that the call of a function left out.
  bool absent = false;
  // It depends on a value that an edit marked, so its declared type may be wrong.
  bool stale = false;
};

Fact FactOfTensor(const Tensor& tensor);
// `read_symbol` may give the expression that a dim_param stands for.
Fact FactOfType(const onnx::TypeProto& type,
                const std::function<std::optional<Dim>(const std::string&)>& read_symbol = nullptr);
onnx::TypeProto TypeOfFact(const Fact& fact);

// What lies within sequences and optionals.
onnx::TypeProto& InnermostType(onnx::TypeProto& type);
// Leaves a size that is not expressible unset.
void WriteDim(const Dim& dim, onnx::TensorShapeProto::Dimension& out);

// What holds of a value that may be either.
Fact CommonFact(const Fact& left, const Fact& right);

// Takes from `declared` only what `fact` lacks.
void FillFromDeclaration(Fact& fact, const onnx::TypeProto& declared);

// False for an element of which nothing is known. It could be -1, which callers would take for a size.
inline bool IsTraced(const Dim& element) { return element.is_expressible() || element.HasFormOfSize(); }
// The element count, if the shape is constant and small enough for contents.
std::optional<size_t> TracedCount(const std::optional<Dims>& dims);

}  // namespace onnxsmith
