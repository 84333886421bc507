// Protobuf's JSON mapping and its text format, laid out as Python's protobuf writes them.
#pragma once

#include <span>
#include <string_view>

#include "io/text/field_tables.h"
#include "io/text/text_sink.h"
#include "tensor/tensor.h"

namespace onnxsmith {

// The arguments and the result are those of WalkMessage. An indent of 0 gives one line. Refuses a name or other string
// that is not UTF-8.
size_t WriteProtobufJson(std::string_view encoded, const MessageTable& table, std::span<const Tensor> marked,
                         size_t indent, TextSink& sink);

size_t WriteProtobufText(std::string_view encoded, const MessageTable& table, std::span<const Tensor> marked,
                         TextSink& sink);

}  // namespace onnxsmith
