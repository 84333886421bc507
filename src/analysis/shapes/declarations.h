// Writing what inference found into a model's outputs and value_info.
#pragma once

#include <onnx/onnx_pb.h>

#include <functional>

#include "analysis/shapes/fact.h"
#include "graph/model.h"

namespace onnxsmith {

// What to declare in place of `declared`. Its denotations stay, as do its symbols unless it is stale. If it is stale
// and the rank cannot be inferred, `needs_rank` keeps the old rank: a model's outputs must have one.
onnx::TypeProto RevisedType(const onnx::TypeProto& declared, const Fact& fact, bool needs_rank);

// Passes the type of each of the graph's inputs, outputs and value_info entries to `change`, and stores the ones that
// it altered. An entry whose type is cleared is dropped. Gives how many changed.
enum class Declaration { kInput, kOutput, kValueInfo };
size_t ChangeDeclarations(Graph& graph, const std::function<void(Value&, Declaration, onnx::TypeProto&)>& change);

// Brings existing declarations in line with inference: all of them, or only the stale. Clears the stale marks.
size_t ReviseDeclarations(Model& model, bool only_stale);

}  // namespace onnxsmith
