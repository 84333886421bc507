#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <utility>

namespace onnxsmith {

using TextOutput = std::function<void(std::string_view bytes)>;

// Gathers small pieces of text into large writes. Call Flush at the end.
class TextSink {
 public:
  explicit TextSink(TextOutput output) : output_(std::move(output)) {}

  TextSink& operator<<(std::string_view text);
  void NewLine(size_t indent);
  void Flush();

 private:
  TextOutput output_;
  std::string pending_;
};

}  // namespace onnxsmith
