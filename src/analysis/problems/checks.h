// The parts of FindProblems, one to a file.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/basics.h"
#include "analysis/problems.h"

namespace onnxsmith {

// Where a problem lies and what repairs it; any part may be left out.
struct Culprit {
  const Node* node = nullptr;
  const Value* value = nullptr;
  Json repair;
};

class ProblemList {
 public:
  template <typename... Pieces>
  void Error(std::string_view code, Culprit culprit, const Pieces&... pieces) {
    Add(Severity::kError, code, std::move(culprit), {TextPiece(pieces)...});
  }
  template <typename... Pieces>
  void Warning(std::string_view code, Culprit culprit, const Pieces&... pieces) {
    Add(Severity::kWarning, code, std::move(culprit), {TextPiece(pieces)...});
  }

  std::vector<Problem> Take();

 private:
  void Add(Severity severity, std::string_view code, Culprit&& culprit, std::initializer_list<TextPiece> pieces);

  std::vector<Problem> problems_;
  std::map<std::pair<std::string_view, Severity>, size_t> counts_;
};

// A recipe step with no arguments yet.
Json Step(std::string_view operation);

// Describe, and then InScope.
std::string Locate(const Node& node);

// Ends the message of a formality.
inline constexpr std::string_view kOnlyTheCheckerMinds = " ONNX's checker refuses this, though ONNX Runtime does not.";

void CheckHeader(const Model& model, ProblemList& problems);
void CheckTensorData(const Model& model, ProblemList& problems);
void CheckWiring(const Model& model, ProblemList& problems);
void CheckUse(const Model& model, ProblemList& problems);
void CheckNodes(const Model& model, ProblemList& problems);
void CheckTypes(const Model& model, Shapes& shapes, ProblemList& problems);
void CheckTargetLimits(const Model& model, Shapes& shapes, const TargetLimits& limits, ProblemList& problems);

}  // namespace onnxsmith
