#include "support/base64.h"

#include <google/protobuf/stubs/strutil.h>

#include <algorithm>

#include "support/error.h"

namespace onnxsmith {

std::string EncodeBase64(std::string_view bytes) {
  std::string text;
  google::protobuf::Base64Escape({bytes.data(), bytes.size()}, &text);
  return text;
}

std::string DecodeBase64(std::string_view text) {
  std::string standard(text);
  std::replace(standard.begin(), standard.end(), '-', '+');
  std::replace(standard.begin(), standard.end(), '_', '/');
  std::string bytes;
  // Protobuf's decoder would take a dot as padding and a NUL as the end.
  if (text.find_first_of(std::string_view(".\0", 2)) != std::string_view::npos ||
      !google::protobuf::Base64Unescape(standard, &bytes)) {
    Refuse(Code::kBadValue, Quoted(text.substr(0, 60)), " is not valid Base64.");
  }
  return bytes;
}

}  // namespace onnxsmith
