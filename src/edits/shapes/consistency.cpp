#include "edits/shapes/consistency.h"

#include <functional>

#include "analysis/shapes.h"
#include "support/error.h"

namespace onnxsmith {
namespace {

using ConflictVisitor = std::function<void(const Node& node, const std::string& conflict)>;

// A branch that may not be taken is often written for other sizes, so only one that must be taken counts.
void VisitConflicts(const Graph& graph, Shapes& shapes, const ConflictVisitor& visit) {
  for (const Node* node = graph.first_node(); node != nullptr; node = node->next()) {
    if (const std::string conflict = shapes.ConflictOf(*node); !conflict.empty()) visit(*node, conflict);
    std::string_view taken = "body";
    if (node->Is("If") && node->input(0) != nullptr) {
      const auto condition = shapes.ContentsOf(*node->input(0));
      taken = condition == Dims{1} ? "then_branch" : condition == Dims{0} ? "else_branch" : "";
    }
    const Attribute* body = node->attribute(taken);
    if (body != nullptr && !body->graphs.empty()) VisitConflicts(*body->graphs.front(), shapes, visit);
  }
}

}  // namespace

ConsistencyCheck::ConsistencyCheck(const Model& model) : model_(&model) {
  Shapes shapes(model, Shapes::Trust::kElementTypes);
  VisitConflicts(model.graph(), shapes,
                 [this](const Node& node, const std::string&) { broken_before_.insert(Describe(node)); });
}

void ConsistencyCheck::Confirm(std::string_view advice) const {
  Shapes shapes(*model_, Shapes::Trust::kElementTypes);
  VisitConflicts(model_->graph(), shapes, [&](const Node& node, const std::string& conflict) {
    if (broken_before_.contains(Describe(node))) return;
    Refuse(Code::kShapeMismatch, "At the new sizes ", Describe(node), " could not run: ", conflict, ".", advice);
  });
}

}  // namespace onnxsmith
