#include "graph/rewiring.h"

#include <unordered_set>
#include <utility>

#include "graph/constants.h"
#include "graph/port_lists.h"
#include "support/error.h"

namespace onnxsmith {
namespace {

constexpr size_t kFewInputs = 64;

// Leaves `value` undefined. Its producer gets a spare output, so it stays well-formed if the caller keeps it.
void ReleaseDefinition(Value& value) {
  if (Node* producer = value.producer()) {
    producer->SetOutput(value.output_index(), &value.graph().NewValue(value.name() + "_unused"));
  } else if (value.is_initializer()) {
    RemoveConstant(value);
  }
  if (value.is_input()) {
    Refuse(Code::kUnsupported, Quoted(value.name()),
           " is both an input and an output, so the output cannot keep its name.");
  }
}

bool HasReadOutput(const Node& node) {
  for (const Value* output : node.outputs()) {
    if (output != nullptr && output->is_read()) return true;
  }
  return false;
}

Port Retyped(const Port& port, const onnx::TypeProto& type) {
  onnx::ValueInfoProto info = *port.info;
  *info.mutable_type() = type;
  return {*port.value, std::move(info)};
}

}  // namespace

bool BypassNeedsIdentity(const Value& from, const Value& to) {
  return &from != &to && from.is_output() &&
         (to.producer() == nullptr || to.is_output() || &to.graph() != &from.graph());
}

Value& Bypass(Value& from, Value& to) {
  if (&from == &to) return to;
  if (!from.is_output()) {
    from.RedirectUses(to);
    return to;
  }
  Node* old_producer = from.producer();
  ReleaseDefinition(from);
  if (BypassNeedsIdentity(from, to)) {
    from.RedirectUses(to);
    Node* before = old_producer != nullptr ? old_producer->next() : nullptr;
    from.graph().AddNode({.op_type = "Identity", .inputs = {&to}, .output_count = 0}, before).SetOutput(0, &from);
    return to;
  }
  to.producer()->SetOutput(to.output_index(), &from);
  to.RedirectUses(from);
  return from;
}

size_t RemoveIfUnread(std::vector<Value*> values) {
  size_t removed = 0;
  std::vector<Value*> listed;
  while (!values.empty()) {
    Value* value = values.back();
    values.pop_back();
    if (value == nullptr || value->is_read()) continue;
    Node* producer = value->producer();
    if (producer == nullptr) {
      if (!value->is_initializer()) continue;
      value->is_input() && value->graph().is_main() ? listed.push_back(value) : RemoveConstant(*value);
    } else if (!HasReadOutput(*producer)) {
      for (Value* read : producer->Reads()) values.push_back(read);
      producer->Remove();
      ++removed;
    }
  }
  if (listed.size() > kFewInputs) {
    const std::unordered_set<const Value*> going(listed.begin(), listed.end());
    RemoveInputsIf(listed[0]->graph(), [&going](const Value& input) { return going.contains(&input); });
  }
  for (Value* value : listed) RemoveConstant(*value);
  return removed;
}

void RemoveWithUnreadInputs(Node& node) {
  std::vector<Value*> reads = node.Reads();
  node.Remove();
  RemoveIfUnread(std::move(reads));
}

void UpdateDeclaredTypes(Value& value, const onnx::TypeProto& type) {
  Graph& graph = value.graph();
  // Only initializers come by the ten thousand, and only a broken model lists an input twice.
  const bool is_default = value.is_input() && value.is_initializer();
  const size_t first = is_default ? PlaceOfInput(value) : 0;
  for (size_t index = first; value.is_input() && index < (is_default ? first + 1 : graph.inputs().size()); ++index) {
    if (graph.inputs()[index].value == &value) graph.SetInput(index, Retyped(graph.inputs()[index], type));
  }
  for (Graph* reader : std::vector(value.output_of())) {
    for (size_t index = 0; index < reader->outputs().size(); ++index) {
      if (reader->outputs()[index].value == &value) reader->SetOutput(index, Retyped(reader->outputs()[index], type));
    }
  }
  // Either way, stray entries about it are dropped.
  value.recorded_info() != nullptr ? value.RecordType(type) : value.SetRecordedInfo(std::nullopt);
}

}  // namespace onnxsmith
