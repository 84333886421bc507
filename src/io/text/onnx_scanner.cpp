#include "io/text/onnx_scanner.h"

#include <algorithm>
#include <utility>

#include "io/text/float_text.h"
#include "io/text/onnx_syntax.h"
#include "support/digits.h"

namespace onnxsmith {

void OnnxScanner::SkipSpace() {
  while (at_ < text_.size()) {
    const char character = text_[at_];
    if (character == ' ' || (character >= '\t' && character <= '\r')) {
      ++at_;
    } else if (character == '#') {
      const std::string_view comment = text_.substr(at_, text_.find('\n', at_) - at_);
      if (comment.starts_with(kAnnotationMark)) annotation_ = comment.substr(kAnnotationMark.size());
      at_ += comment.size();
    } else {
      return;
    }
  }
}

void OnnxScanner::Advance(size_t count) {
  at_ += count;
  annotation_ = {};
}

bool OnnxScanner::AtEnd() {
  SkipSpace();
  return at_ == text_.size();
}

char OnnxScanner::Peek() { return AtEnd() ? '\0' : text_[at_]; }

bool OnnxScanner::Accept(std::string_view mark) {
  SkipSpace();
  if (!text_.substr(at_).starts_with(mark)) return false;
  Advance(mark.size());
  return true;
}

void OnnxScanner::Expect(std::string_view mark) {
  if (!Accept(mark)) FailExpecting(Quoted(mark));
}

std::string_view OnnxScanner::PeekWord() {
  if (Peek() <= '9') return {};
  size_t end = at_;
  while (end < text_.size() && IsIdentifierPart(text_[end])) ++end;
  return text_.substr(at_, end - at_);
}

std::string OnnxScanner::TakeWord(std::string_view what) {
  const std::string_view word = PeekWord();
  if (word.empty()) FailExpecting(what);
  Advance(word.size());
  return std::string(word);
}

std::string OnnxScanner::TakeString() {
  if (Peek() != '"') FailExpecting("a string in double quotes");
  std::string value;
  for (size_t end = at_ + 1; end < text_.size(); ++end) {
    if (text_[end] == '"') {
      Advance(end + 1 - at_);
      return value;
    }
    if (text_[end] == '\\' && end + 1 < text_.size()) ++end;
    value += text_[end];
  }
  Fail("this string has no closing quote; the file may be truncated");
}

std::string OnnxScanner::TakeName() { return Peek() == '"' ? TakeString() : TakeWord("a name"); }

std::string_view OnnxScanner::PeekNumber() {
  SkipSpace();
  size_t end = at_;
  for (; end < text_.size(); ++end) {
    const char character = text_[end];
    const bool is_sign = character == '-' || character == '+';
    const bool may_be_sign = end == at_ || text_[end - 1] == 'e' || text_[end - 1] == 'E';
    if (!IsIdentifierPart(character) && character != '.' && !(is_sign && may_be_sign)) break;
  }
  return text_.substr(at_, end - at_);
}

bool OnnxScanner::IntegerFollows() {
  const std::string_view number = PeekNumber();
  return !number.empty() && number.find_first_not_of("-0123456789") == std::string_view::npos;
}

template <typename Integer>
Integer OnnxScanner::TakeWhole(std::string_view what) {
  const std::string_view digits = PeekNumber();
  const std::optional<Integer> number = ParseDigits<Integer>(digits);
  if (!number) FailExpecting(what);
  Advance(digits.size());
  return *number;
}

int64_t OnnxScanner::TakeInteger() { return TakeWhole<int64_t>("a 64-bit integer"); }
uint64_t OnnxScanner::TakeUnsigned() { return TakeWhole<uint64_t>("an unsigned 64-bit integer"); }

double OnnxScanner::TakeDouble() {
  const std::string_view digits = PeekNumber();
  const std::optional<double> number = ParseFloatText(digits);
  if (!number) FailExpecting("a number");
  Advance(digits.size());
  return *number;
}

float OnnxScanner::TakeFloat() {
  const std::optional<float> number = NarrowToFloat(TakeDouble());
  if (!number) Fail("this number is too large for float32");
  return *number;
}

std::string_view OnnxScanner::TakeAnnotation() {
  SkipSpace();
  return std::exchange(annotation_, {});
}

void OnnxScanner::Fail(std::string_view complaint, Code code) const {
  const std::string_view before = text_.substr(0, at_);
  const size_t column = at_ - (before.rfind('\n') + 1) + 1;
  Refuse(code, "Cannot read the ONNX text at line ", std::count(before.begin(), before.end(), '\n') + 1, ", column ",
         column, ": ", complaint, ".");
}

void OnnxScanner::FailExpecting(std::string_view what) {
  if (AtEnd()) Fail(Text("expected ", what, ", but the text ends; the file may be truncated"));
  const std::string_view ahead = text_.substr(at_, 30);
  Fail(Text("expected ", what, ", but found ", Quoted(ahead.substr(0, ahead.find_first_of("\r\n")))));
}

}  // namespace onnxsmith
