#pragma once

#include <string_view>

#include "support/error.h"

namespace onnxsmith {

// For bindings: the host could not read or write, and gave this code and message.
[[noreturn]] inline void RefuseForHost(std::string_view code, std::string_view message) {
  Refuse(code == CodeName(Code::kSourceChanged) ? Code::kSourceChanged : Code::kIo, message);
}

}  // namespace onnxsmith
