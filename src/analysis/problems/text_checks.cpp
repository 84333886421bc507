// Whether names and descriptions are UTF-8. Each is reported once, however often it occurs.
#include <set>

#include "analysis/model_text.h"
#include "analysis/problems/checks.h"

namespace onnxsmith {

void CheckText(const Model& model, ProblemList& problems) {
  std::set<std::string> reported;
  Culprit place;
  const TextVisitor visit = [&](const std::string& text, bool is_name) {
    if (text.empty() || IsUtf8(text) || !reported.insert(text).second) return;
    Culprit culprit = {place.node, place.value, Step("repairForm")};
    if (!is_name) return problems.Formality("BAD_TEXT", culprit, "The text ", Quoted(text), " is not UTF-8.");
    if (const Value* value = place.value; value != nullptr && value->name() == text && value->graph().is_main()) {
      if (value->is_input() || value->is_output()) culprit.caution = Text(Quoted(text), " gets another name.");
    }
    problems.Error("BAD_TEXT", culprit, "The name ", Quoted(text), " is not UTF-8.");
  };
  VisitText(model.header(), visit);
  for (const Graph* graph : model.AllGraphs()) {
    place = {};
    graph->is_function() ? VisitText(graph->function_header(), visit) : VisitText(graph->header(), visit);
    for (const Node* node = graph->first_node(); node != nullptr; node = node->next()) {
      place.node = node;
      VisitText(node->header(), visit);
      for (const Attribute& attribute : node->attributes()) VisitText(attribute.proto, visit);
    }
    place = {};
    for (const Value* value : graph->Values()) {
      place.value = value;
      visit(value->name(), true);
      if (value->recorded_info() != nullptr) VisitText(*value->recorded_info(), visit);
    }
    for (const std::vector<Port>* ports : {&graph->inputs(), &graph->outputs()}) {
      for (const Port& port : *ports) {
        place.value = port.value;
        VisitText(*port.info, visit);
      }
    }
  }
}

}  // namespace onnxsmith
