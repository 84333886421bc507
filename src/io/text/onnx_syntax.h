// What the reader and the writer of ONNX's text syntax share.
//
// The syntax has no place for doc strings, metadata and some names. They travel in a comment before the thing that they
// describe: `#@`, then its further fields as protobuf JSON. ONNX's own parser skips these, and reads a model that gives
// the same results.
#pragma once

#include <onnx/onnx_pb.h>

#include <string>
#include <string_view>

#include "tensor/element_type.h"

namespace onnxsmith {

inline constexpr std::string_view kAnnotationMark = "#@";

bool IsIdentifierPart(char character);
bool IsIdentifier(std::string_view text);

// "float", "float8e4m3fn"; kUndefined for any other word.
ElementType ElementTypeForWord(std::string_view word);
bool IsTypeWord(std::string_view word);

std::string StringSyntax(std::string_view text);
// Quoted unless it is an identifier that cannot be taken for a type.
std::string NameSyntax(std::string_view name);
// "float[N,3]", "seq(int64[])"; empty if the syntax cannot say it.
std::string TypeSyntax(const onnx::TypeProto& type);

}  // namespace onnxsmith
