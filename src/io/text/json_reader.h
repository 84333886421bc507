#pragma once

#include <google/protobuf/message_lite.h>

#include <string_view>

#include "io/text/field_tables.h"

namespace onnxsmith {

// Merges JSON under protobuf's mapping into `message`, which `table` describes. Refuses with the path of the field at
// fault. Where `text` refers to a payload (see json_skim.h), the tensor gets a payload mark (see skeleton.h).
void MergeProtobufJson(std::string_view text, const MessageTable& table, size_t payload_count,
                       google::protobuf::MessageLite& message);

}  // namespace onnxsmith
