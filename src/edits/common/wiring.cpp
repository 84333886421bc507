#include "edits/common/wiring.h"

#include <algorithm>
#include "support/error.h"

namespace onnxsmith {

Value& ClaimName(Graph& graph, std::string_view name) {
  if (name.empty()) Refuse(Code::kBadArgument, "A value's name cannot be empty.");
  Value* known = graph.Resolve(name);
  if (known != nullptr && !known->is_defined() && &known->graph() == &graph) return *known;
  for (const Value* other : graph.model().ValuesNamed(name)) {
    if (graph.Encloses(other->graph()) || other->graph().Encloses(graph)) {
      Refuse(Code::kNameTaken, "There is already a value named ", Quoted(name), " in ", Describe(other->graph()), ".");
    }
  }
  Value& value = graph.NewValue(name);
  if (value.name() != name) value.Rename(name);
  return value;
}

void RequireUnread(const Value& value) {
  if (!value.uses().empty()) {
    Refuse(Code::kValueInUse, Quoted(value.name()), " is still read by ", Describe(*value.uses().begin()->node), ".");
  }
  if (value.is_output()) Refuse(Code::kValueInUse, Quoted(value.name()), " is still an output.");
}

void RequireVisible(const Value& value, const Graph& graph) {
  if (value.graph().Encloses(graph)) return;
  Refuse(Code::kBadArgument, Quoted(value.name()), " lies in ", Describe(value.graph()), ", so it cannot be read in ",
         Describe(graph), ".");
}

Value& Interpose(Value& value, const std::function<Value&(Value& source, Node* position)>& build) {
  Node* producer = value.producer();
  Node* position = producer != nullptr ? producer->next() : value.graph().first_node();
  if (!value.is_output()) {
    const std::set<Use> readers = value.uses();
    Value& result = build(value, position);
    for (const Use& use : readers) use.node->SetInput(use.index, &result);
    return result;
  }
  if (producer == nullptr) {
    Refuse(Code::kUnsupported, Quoted(value.name()), " is an output that no node makes, so a node cannot come between ",
           "the two without a change of name.");
  }
  Value& source = value.graph().NewValue(value.name() + "_inner");
  producer->SetOutput(value.output_index(), &source);
  HandOver(build(source, position), value);
  return value;
}

void HandOver(Value& result, Value& value) { result.producer()->SetOutput(result.output_index(), &value); }

std::vector<size_t> SlotsBetween(const Node& producer, const Node& reader) {
  std::vector<size_t> slots;
  for (size_t index = 0; index < reader.inputs().size(); ++index) {
    if (reader.input(index) == nullptr || reader.input(index)->producer() != &producer) continue;
    slots.push_back(index);
    if (reader.input(index) != reader.input(slots[0])) {
      Refuse(Code::kAmbiguous, Describe(reader), " reads several results of ", Describe(producer), ".");
    }
  }
  if (slots.empty()) Refuse(Code::kNotFound, Describe(reader), " reads no result of ", Describe(producer), ".");
  return slots;
}

bool ImportDomain(Graph& graph, const std::string& domain, int64_t version) {
  Graph& root = graph.Root();
  const auto is_that = [&domain](const onnx::OperatorSetIdProto& opset) {
    return opset.domain() == domain || (domain.empty() && IsDefaultDomain(opset.domain()));
  };
  if (root.is_function() ? std::any_of(root.function_header().opset_import().begin(),
                                       root.function_header().opset_import().end(), is_that)
                         : root.Opset(domain) > 0)
    return false;
  if (root.model().graph().Opset(domain) == 0) root.model().SetOpset(domain, version);
  if (root.is_function()) {
    onnx::FunctionProto header = root.function_header();
    onnx::OperatorSetIdProto& opset = *header.add_opset_import();
    opset.set_domain(domain);
    opset.set_version(version);
    root.SetFunctionHeader(std::move(header));
  }
  return true;
}

std::vector<Node*> CallsOf(const Graph& function) {
  std::vector<Node*> calls = function.model().AllNodes();
  std::erase_if(calls, [&function](const Node* node) {
    return node->op_type() != function.name() || function.model().FunctionCalledBy(*node) != &function;
  });
  return calls;
}

}  // namespace onnxsmith
