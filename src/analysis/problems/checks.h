// The parts of FindEveryProblem, one to a file.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "analysis/basics.h"
#include "analysis/problems.h"
#include "analysis/signature.h"

namespace onnxsmith {

// Where a problem lies and the ways out, as in Problem; any part may be left out.
struct Culprit {
  const Node* node = nullptr;
  const Value* value = nullptr;
  Json repair;
  std::string caution;
  std::string needs;
  Json choices;

  void Offer(const std::string& label, const Json& step);
};

class ProblemList {
 public:
  template <typename... Pieces>
  void Error(std::string_view code, Culprit culprit, const Pieces&... pieces) {
    Add(Severity::kError, code, std::move(culprit), {TextPiece(pieces)...});
  }
  template <typename... Pieces>
  Problem& Warning(std::string_view code, Culprit culprit, const Pieces&... pieces) {
    return Add(Severity::kWarning, code, std::move(culprit), {TextPiece(pieces)...});
  }
  // A warning of what only ONNX's checker minds.
  template <typename... Pieces>
  void Formality(std::string_view code, Culprit culprit, const Pieces&... pieces) {
    Warning(code, std::move(culprit), pieces..., " ONNX's checker refuses this, though ONNX Runtime does not.")
        .fails_checker = true;
  }

  // Errors first. Leaves the list empty.
  std::vector<Problem> Take();

 private:
  Problem& Add(Severity severity, std::string_view code, Culprit&& culprit, std::initializer_list<TextPiece> pieces);

  std::vector<Problem> problems_;
};

// A recipe step, and the same step with the argument `scope` if it needs one.
Json Step(std::string_view operation, std::initializer_list<std::pair<const char*, Json>> arguments = {});
Json InScopeOf(const Graph& graph, Json step);

// A message of ONNX's or of inference: printable, cut short if need be, and with a full stop.
std::string Sentence(std::string_view text);

using NodeSet = std::unordered_set<const Node*>;

void CheckHeader(const Model& model, ProblemList& problems);
void CheckText(const Model& model, ProblemList& problems);
void CheckTensorData(const Model& model, ProblemList& problems);
void CheckWiring(const Model& model, ProblemList& problems);
void CheckUse(const Model& model, ProblemList& problems);
// Gives the nodes that are too malformed for their inputs to be judged.
NodeSet CheckNodes(const Model& model, ProblemList& problems);
void CheckInputs(const Model& model, Shapes& shapes, const NodeSet& malformed, ProblemList& problems);
void CheckDeclarations(const Model& model, Shapes& shapes, ProblemList& problems);
void CheckTargetLimits(const Model& model, Shapes& shapes, const TargetLimits& limits, ProblemList& problems);

// What is wrong with a node's inputs.
struct Misfit {
  bool of_types = false;
  std::string reason;  // Empty if nothing is.
};

// For If, Loop and Scan: whether the node has as many slots as its subgraphs, and then whether their types agree.
std::string SubgraphPortFault(const Node& node);
Misfit SubgraphMisfit(const Node& node, Shapes& shapes);

}  // namespace onnxsmith
