#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "support/error.h"

namespace onnxsmith {

// The words, numbers and marks of ONNX's text syntax. Each call first skips space and comments.
class OnnxScanner {
 public:
  explicit OnnxScanner(std::string_view text) : text_(text) {}

  bool AtEnd();
  // The next character; NUL at the end.
  char Peek();
  bool Accept(std::string_view mark);
  void Expect(std::string_view mark);

  // Empty if no identifier follows.
  std::string_view PeekWord();
  std::string TakeWord(std::string_view what);
  std::string TakeString();
  bool NameFollows() { return Peek() == '"' || !PeekWord().empty(); }
  // An identifier or a string.
  std::string TakeName();

  bool IntegerFollows();
  int64_t TakeInteger();
  uint64_t TakeUnsigned();
  double TakeDouble();
  float TakeFloat();

  // The JSON of the annotation just before the next word or mark; empty if there is none.
  std::string_view TakeAnnotation();

  // Refuses, naming the line and column.
  [[noreturn]] void Fail(std::string_view complaint, Code code = Code::kBadModel) const;
  [[noreturn]] void FailExpecting(std::string_view what);

 private:
  void SkipSpace();
  void Advance(size_t count);
  std::string_view PeekNumber();
  template <typename Integer>
  Integer TakeWhole(std::string_view what);

  std::string_view text_;
  size_t at_ = 0;
  std::string_view annotation_;
};

}  // namespace onnxsmith
