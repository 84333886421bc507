#include "compose/boundary.h"

#include <algorithm>
#include <unordered_set>

#include "compose/type_agreement.h"
#include "graph/proto_export.h"
#include "graph/types.h"

namespace onnxsmith {

Boundary::Boundary(const Model& model, GivenTypes given) : shapes_(model), given_(std::move(given)) {
  for (const Port& port : model.graph().inputs()) inputs_.emplace(port.value, &port);
  for (const Port& port : model.graph().outputs()) outputs_.emplace(port.value, &port);
}

onnx::ValueInfoProto Boundary::AsInput(const Value& value) { return Declare(value, inputs_); }

onnx::ValueInfoProto Boundary::AsOutput(const Value& value) { return Declare(value, outputs_); }

onnx::ValueInfoProto Boundary::Declare(const Value& value, const Ports& ports) {
  if (const auto port = ports.find(&value); port != ports.end()) return ExportPort(*port->second);
  onnx::ValueInfoProto info;
  if (value.recorded_info() != nullptr) info = *value.recorded_info();
  info.set_name(value.name());
  *info.mutable_type() = TypeOf(value);
  return info;
}

onnx::TypeProto Boundary::TypeOf(const Value& value) {
  onnx::TypeProto inferred = shapes_.TypeOf(value);
  const auto given = given_.find(value.name());
  if (given == given_.end()) return inferred;
  onnx::TypeProto type = given->second;
  if (const std::optional<Code> conflict = NarrowType(type, inferred)) {
    Refuse(*conflict, Quoted(value.name()), " is given as ", Printable(TypeText(given->second)),
           ", but the model makes it ", Printable(TypeText(inferred)), ".");
  }
  return type;
}

std::vector<Value*> Boundary::Untyped(const Region& region) {
  std::vector<Value*> untyped;
  for (Value* input : region.inputs) {
    if (!inputs_.contains(input) && !IsCompleteType(TypeOf(*input))) untyped.push_back(input);
  }
  std::unordered_set<const Value*> seen(untyped.begin(), untyped.end());
  for (Value* output : region.outputs) {
    if (outputs_.contains(output) || inputs_.contains(output) || IsCompleteType(TypeOf(*output))) continue;
    if (seen.insert(output).second) untyped.push_back(output);
  }
  return untyped;
}

void Boundary::RequireTypes(const Region& region) {
  const std::vector<Value*> untyped = Untyped(region);
  if (untyped.empty()) return;
  const Value& first = *untyped.front();
  const ElementType element = ElementTypeOf(TypeOf(first));
  std::string message = Text("The ", element == kUndefined ? "type" : "rank", " of ", Quoted(first.name()));
  if (first.producer() != nullptr) message += Text(", from ", Describe(*first.producer()), ",");
  message += " cannot be inferred";
  if (untyped.size() > 1) message += Text(", nor that of ", QuotedList(NamesOfValues(std::span(untyped).subspan(1))));
  Refuse(Code::kUnsupported, message, ". Cut elsewhere, or give it in 'types', in the form ", Printable(first.name()),
         "=", NameOf(element == kUndefined ? kFloat32 : element), "[N,?,?].");
}

}  // namespace onnxsmith
