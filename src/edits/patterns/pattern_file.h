// One graph of a user's rule, as a file of ONNX text or any other model file.
#pragma once

#include <onnx/onnx_pb.h>

#include <memory>
#include <string>
#include <string_view>

#include "operation/call.h"

namespace onnxsmith {

class PatternFile {
 public:
  PatternFile(const Call& call, std::string_view argument);

  // A new copy for each call.
  std::unique_ptr<Model> Open() const;
  // As it reads in this opset. A file that names no opset is taken as it is.
  onnx::GraphProto GraphAt(int64_t opset) const;
  // Refuses an operator that the opset lacks, other than ONNX Runtime's own.
  void RequireOperators(int64_t opset) const;

  // Refuses, naming the file and, if it is text, the line where `word` first stands, or where it is last defined.
  [[noreturn]] void FailAt(std::string_view word, Code code, std::string_view message, bool redefined = false) const;

 private:
  SourcePtr source_;
  std::string name_;
};

}  // namespace onnxsmith
